#pragma once

#include <algorithm>
#include <string>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {

constexpr std::size_t kMaxJobNameBytes = 100;

constexpr bool IsJobNameCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '_' || c == '-' || c == '.'; }

/// A job's name goes into paths and URLs as it is. Throws an invalid-input error for one that could not.
inline void CheckJobName(const std::string& name) {
  if (name.empty() || name.size() > kMaxJobNameBytes || name[0] == '.' || name[0] == '-' ||
      !std::ranges::all_of(name, IsJobNameCharacter)) {
    Throw(Fault::kInvalid,
          "{} cannot be a name; use up to {} ASCII letters, digits, _ - and ., and start with neither - nor .",
          Quote(name), kMaxJobNameBytes);
  }
}

}  // namespace weir
