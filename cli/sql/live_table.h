#pragma once

#include <list>
#include <unordered_map>

#include "runtime/data/type.h"

namespace weir {

/// The current rows of a query, from the files that its sink publishes. It removes each file that it has read.
class LiveTable {
 public:
  static constexpr std::size_t kMaxRows = 1'000'000;

  /// The lines of a `changelog` start with their kind. More than kMaxRows are an error, unless it `scrolls`
  /// and is no changelog: it then loses its oldest rows.
  LiveTable(std::string folder, bool changelog, bool scrolls)
      : folder_(std::move(folder)), changelog_(changelog), scrolls_(scrolls && !changelog) {}

  /// Returns whether anything has changed.
  bool Update();

  std::size_t size() const { return rows_.size(); }

  /// The last `most` rows, under a heading. Lines are cut at `width`.
  std::string Draw(const Schema& columns, std::size_t most, std::size_t width) const;
  std::string ToJson() const;

 private:
  void Apply(std::string line);

  std::string folder_;
  bool changelog_;
  bool scrolls_;
  /// As JSON, in the order in which they came. An update keeps its row's place.
  std::list<std::string> rows_;
  std::unordered_multimap<std::string_view, std::list<std::string>::iterator> places_;
  std::list<std::string>::iterator updated_ = rows_.end();
};

}  // namespace weir
