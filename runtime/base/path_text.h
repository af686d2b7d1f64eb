#pragma once

#include <filesystem>
#include <string>

namespace weir {

/// For a URL or a key that more is appended to.
inline std::string WithoutLastSlashes(std::string text) {
  while (text.ends_with('/')) text.pop_back();
  return text;
}

/// Without `.` and `..`, and with no slash at its end unless it is the root.
inline std::string NormalPath(const std::filesystem::path& path) {
  const std::string normal = path.lexically_normal();
  return normal == "/" ? normal : WithoutLastSlashes(normal);
}

}  // namespace weir
