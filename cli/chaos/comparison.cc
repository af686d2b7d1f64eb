#include "cli/chaos/comparison.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <fstream>
#include <unordered_map>

#include "operators/connectors/file/file_listing.h"
#include "operators/formats/encoder.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr double kTolerance = 1e-9;

json::object Parse(const std::string& row) {
  constexpr std::size_t kDeeperThanAnyType = 256;
  json::parse_options options;
  options.max_depth = kDeeperThanAnyType;
  return json::parse(row, {}, options).as_object();
}

template <typename Table>
void CheckSize(const Table& table, const ChaosJob::Sink& sink) {
  if (table.size() > SinkComparison::kMaxRows)
    Throw(Fault::kPermanent, "{} has more than the {} rows that can be compared; try less input", sink.name,
          WithCommas(SinkComparison::kMaxRows));
}

// Gives each row of the table with 1. A retraction takes an earlier one back with -1.
void ReadTable(const ChaosJob::Sink& sink, const std::string& folder,
               const std::function<void(std::string, int)>& add) {
  std::unordered_map<std::string, std::string> by_key;
  const std::string prefix = folder + "/" + sink.folder + "/";
  for (const std::string& name : LocalStorage()->List(prefix)) {
    if (IsHiddenName(name)) continue;
    std::ifstream file(prefix + name);
    for (std::string row; std::getline(file, row);) {
      const bool retracts = sink.changelog && TakeKind(row)[0] == '-';
      if (!sink.changelog || sink.key.empty()) {
        add(std::move(row), retracts ? -1 : 1);
        continue;
      }
      json::object fields = Parse(row);
      std::string key;
      for (const std::string& column : sink.key) key += json::serialize(fields[column]) + ",";
      retracts ? void(by_key.erase(key)) : void(by_key[key] = std::move(row));
      CheckSize(by_key, sink);
    }
    if (!file.eof()) ThrowErrno("read", prefix + name);
  }
  for (auto& entry : by_key) add(std::move(entry.second), 1);
}

struct NearRow {
  NearRow(const std::string& row, const Schema& double_columns) : text(&row) {
    json::object fields = Parse(row);
    for (const Field& column : double_columns) TakeDoubles(fields[column.name], column.type);
    rest = json::serialize(fields);
  }

  void TakeDoubles(json::value& value, const Type& type) {
    if (type == TypeKind::kDouble && value.is_number()) doubles.push_back(std::exchange(value, 0).to_number<double>());
    if (json::array* elements = value.if_array()) {
      for (json::value& element : *elements) TakeDoubles(element, type.children()[0].type);
    } else if (json::object* members = value.if_object()) {
      std::size_t place = 0;
      for (auto& member : *members)
        TakeDoubles(member.value(), type.children()[type.kind() == TypeKind::kMap ? 1 : place++].type);
    }
  }

  bool operator<(const NearRow& other) const { return std::tie(rest, doubles) < std::tie(other.rest, other.doubles); }
  bool IsNear(const NearRow& other) const {
    return rest == other.rest && std::ranges::equal(doubles, other.doubles, [](double a, double b) {
             return std::abs(a - b) <= kTolerance * std::max({std::abs(a), std::abs(b), 1.0});
           });
  }

  const std::string* text;
  std::string rest;
  std::vector<double> doubles;
};

void ForgiveLastBits(const Schema& double_columns, SinkComparison& comparison) {
  const auto sorted = [&](const Words& rows) {
    std::vector<NearRow> parsed;
    for (const std::string& row : rows) parsed.emplace_back(row, double_columns);
    std::sort(parsed.begin(), parsed.end());
    return parsed;
  };
  const std::vector<NearRow> missing = sorted(comparison.missing);
  const std::vector<NearRow> extra = sorted(comparison.extra);
  SinkComparison left{comparison.rows};
  for (auto a = missing.begin(), b = extra.begin(); a != missing.end() || b != extra.end();) {
    if (a != missing.end() && b != extra.end() && a->IsNear(*b)) {
      ++a;
      ++b;
    } else if (b == extra.end() || (a != missing.end() && *a < *b)) {
      left.missing.push_back(*(a++)->text);
    } else {
      left.extra.push_back(*(b++)->text);
    }
  }
  comparison = std::move(left);
}

}  // namespace

SinkComparison SinkComparison::Of(const ChaosJob::Sink& sink, const std::string& calm_folder,
                                  const std::string& chaos_folder) {
  SinkComparison comparison;
  std::unordered_map<std::string, std::int64_t> surplus;
  const auto add = [&](std::string row, int copies) {
    const auto entry = surplus.try_emplace(std::move(row)).first;
    entry->second += copies;
    if (entry->second == 0) surplus.erase(entry);
    CheckSize(surplus, sink);
  };
  ReadTable(sink, calm_folder, [&](std::string row, int copies) {
    comparison.rows += copies;
    add(std::move(row), -copies);
  });
  ReadTable(sink, chaos_folder, add);
  for (const auto& [row, copies] : surplus) {
    Words& side = copies < 0 ? comparison.missing : comparison.extra;
    side.insert(side.end(), std::abs(copies), row);
  }
  if (!sink.doubles.empty()) ForgiveLastBits(sink.doubles, comparison);
  std::ranges::sort(comparison.missing);
  std::ranges::sort(comparison.extra);
  return comparison;
}

}  // namespace weir
