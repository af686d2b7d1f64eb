#pragma once

#include <algorithm>

#include "runtime/config/setting.h"

namespace weir {

// For settings that a program makes, or changes in a user's job.

inline Setting TextSetting(const std::string& text) { return {.shape = Setting::Shape::kText, .text = text}; }

/// Adds the key if it is not there.
inline Setting& Entry(Setting& map, const std::string& key) {
  const auto found = std::ranges::find(map.children, key, &Setting::key);
  return found != map.children.end() ? *found
                                     : map.children.emplace_back(Setting{.shape = Setting::Shape::kMap, .key = key});
}

inline void Put(Setting& map, const std::string& key, Setting value) {
  value.key = key;
  Entry(map, key) = std::move(value);
}

inline void KeepOnly(Setting& map, const Words& keys) {
  std::erase_if(map.children, [&](const Setting& entry) { return std::ranges::find(keys, entry.key) == keys.end(); });
}

}  // namespace weir
