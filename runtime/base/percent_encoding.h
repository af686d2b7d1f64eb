#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "runtime/base/text.h"

namespace weir {

/// Writes each byte as %XX, but for letters, digits and those that `keeps` accepts.
template <typename Predicate>
std::string PercentEncode(std::string_view text, Predicate keeps) {
  std::string encoded;
  for (const char c : text) {
    if (IsLetter(c) || IsDigit(c) || keeps(c)) {
      encoded.push_back(c);
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace weir
