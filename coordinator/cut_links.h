#pragma once

#include <map>
#include <set>
#include <string>

#include "runtime/time/time.h"

namespace weir {

/// Finds workers that reach the coordinator but not each other, since a job that has both can never run.
/// They are named by their incarnations.
class CutLinks {
 public:
  /// One has lost the other, though both are joined. Returns whether that has just been found to last.
  bool Report(const std::string& one, const std::string& other, Instant now);
  void Forget(const std::string& worker);

  /// A few workers without which the rest reach each other. A link gets another chance after five minutes.
  std::set<std::string> ToLeaveOut(Instant now) const;

 private:
  using Pair = std::pair<std::string, std::string>;

  struct Reports {
    Instant first;
    Instant last;

    bool IsCut() const;
  };

  std::map<Pair, Reports> links_;
};

}  // namespace weir
