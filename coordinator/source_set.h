#pragma once

#include <map>
#include <memory>

#include "operators/source/split_lister.h"

namespace weir {

/// The splits of each source, by its name.
using Listing = std::map<std::string, std::vector<proto::Split>>;

std::vector<proto::Split> SplitsOf(const proto::Checkpoint& checkpoint, const std::string& source);

/// Finds the splits of all of a plan's sources. Calls block.
class SourceSet {
 public:
  SourceSet() = default;
  /// A source that does not find more is listed once, here, unless `resumed` has the splits that it began with.
  SourceSet(const proto::Plan& plan, const proto::Checkpoint* resumed);

  /// A hash of what was listed, or 0 if that does not tell the rows.
  std::uint64_t fingerprint() const { return fingerprint_; }

  Listing ListWatched() const;
  Listing ListAll() const;

  void Completed(const proto::Checkpoint& checkpoint) const;

 private:
  Listing fixed_;
  std::map<std::string, std::shared_ptr<SplitLister>> listers_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace weir
