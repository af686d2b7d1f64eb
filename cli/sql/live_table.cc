#include "cli/sql/live_table.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fstream>
#include <sstream>

#include "cli/output.h"
#include "operators/formats/encoder.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {

bool LiveTable::Update() {
  bool changed = false;
  for (const std::string& name : LocalStorage()->List(folder_)) {
    if (!name.starts_with("part-")) continue;
    std::ifstream file(folder_ + "/" + name);
    for (std::string line; std::getline(file, line);) Apply(std::move(line));
    LocalStorage()->Remove(folder_ + "/" + name);
    changed = true;
  }
  return changed;
}

void LiveTable::Apply(std::string line) {
  const std::string kind = changelog_ ? TakeKind(line) : "+I";
  if (kind[0] == '-') {
    const auto found = places_.find(line);
    if (found == places_.end()) return;
    const auto place = found->second;
    places_.erase(found);
    updated_ = rows_.erase(place);
    return;
  }
  const auto place = rows_.insert(kind == "+U" ? updated_ : rows_.end(), std::move(line));
  if (changelog_) places_.emplace(*place, place);
  if (rows_.size() <= kMaxRows) return;
  if (!scrolls_)
    Throw(Fault::kPermanent,
          "the result has more than the {} rows that can be shown; add LIMIT, or INSERT it into a table",
          WithCommas(kMaxRows));
  rows_.pop_front();
}

std::string LiveTable::Draw(const Schema& columns, std::size_t most, std::size_t width) const {
  std::vector<Words> cells{FieldNames(columns)};
  for (auto row = std::prev(rows_.end(), static_cast<std::ptrdiff_t>(std::min(most, rows_.size()))); row != rows_.end();
       ++row) {
    Words& line = cells.emplace_back();
    const boost::json::value fields = boost::json::parse(*row);
    for (const auto& field : fields.as_object())
      line.push_back(field.value().is_string() ? ReplaceAll(std::string(field.value().as_string()), "\n", " ")
                     : field.value().is_null() ? "NULL"
                                               : boost::json::serialize(field.value()));
  }
  std::string text;
  std::istringstream lines(FormatTable(cells, columns.size()));
  for (std::string line; std::getline(lines, line);) text.append(CutTo(line, width)).push_back('\n');
  return text;
}

std::string LiveTable::ToJson() const { return "[" + Join({rows_.begin(), rows_.end()}, ",\n") + "]"; }

}  // namespace weir
