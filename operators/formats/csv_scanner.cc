#include "operators/formats/csv_scanner.h"

#include <algorithm>

#include "runtime/base/text.h"

namespace weir {

bool CsvScanner::Next() {
  if (at_ == text_.size()) return false;
  const std::size_t start = at_;
  cells_.clear();
  unescaped_.clear();
  flaw_ = {};
  for (;; ++at_) {
    std::size_t first = at_;
    while (first < text_.size() && text_[first] == ' ' && delimiter_ != ' ') ++first;
    const bool quoted = first < text_.size() && text_[first] == '"';
    if (quoted) at_ = first + 1;
    if (!quoted && padded_ && !cells_.empty()) at_ = first;
    cells_.push_back(quoted ? QuotedCell() : PlainCell());
    if (at_ == text_.size() || text_[at_] == '\n') break;
  }
  record_ = text_.substr(start, at_ - start);
  if (record_.ends_with('\r')) record_.remove_suffix(1);
  terminated_ = at_ < text_.size();
  if (terminated_) ++at_;
  ++lines_;
  return true;
}

bool CsvScanner::IsBlank() const {
  return flaw_.empty() && std::ranges::all_of(cells_, [](std::string_view cell) { return Trim(cell).empty(); });
}

std::string_view CsvScanner::PlainCell() {
  const std::size_t start = at_;
  while (at_ < text_.size() && text_[at_] != delimiter_ && text_[at_] != '\n') ++at_;
  std::string_view cell = text_.substr(start, at_ - start);
  // Python on Windows ends lines with two.
  while ((at_ == text_.size() || text_[at_] == '\n') && cell.ends_with('\r')) cell.remove_suffix(1);
  return cell;
}

std::string_view CsvScanner::QuotedCell() {
  const std::size_t start = at_;
  bool escapes = false;
  for (; (at_ = text_.find('"', at_)) != std::string_view::npos && text_.substr(at_, 2) == "\"\""; at_ += 2)
    escapes = true;
  const std::string_view cell = text_.substr(start, at_ - start);
  lines_ += std::ranges::count(cell, '\n');
  if (at_ == std::string_view::npos) {
    at_ = text_.size();
    flaw_ = "a quote is never closed, so the rest of the file is in its cell";
    return cell;
  }
  ++at_;
  if (!Trim(PlainCell()).empty()) flaw_ = "text follows a closing quote; inside quotes, write a quote twice";
  return escapes ? unescaped_.emplace_back(ReplaceAll(cell, "\"\"", "\"")) : cell;
}

std::string_view TrimHeader(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  for (cell = Trim(cell); cell.starts_with(kNoBreakSpace);) cell = Trim(cell.substr(2));
  while (cell.ends_with(kNoBreakSpace)) cell = Trim(cell.substr(0, cell.size() - 2));
  return cell;
}

}  // namespace weir
