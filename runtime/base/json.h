#pragma once

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {

// For what services answer, in which any part may be missing.

/// Throws a permanent error that names `origin` if it is not JSON.
inline boost::json::value ParseJson(std::string_view text, std::string_view origin) {
  boost::json::error_code error;
  boost::json::value value = boost::json::parse(text, error, {}, {.max_depth = 200});
  if (error) Throw(Fault::kPermanent, "{} is not JSON: {}", origin, Quote(text));
  return value;
}

/// Null unless `value` is an object that has the key.
inline const boost::json::value& Member(const boost::json::value& value, std::string_view key) {
  static const boost::json::value nothing;
  const boost::json::value* found = value.is_object() ? value.get_object().if_contains(key) : nullptr;
  return found != nullptr ? *found : nothing;
}

/// Empty unless it is a string.
inline std::string StringIn(const boost::json::value& value, std::string_view key) {
  const boost::json::string* text = Member(value, key).if_string();
  return text != nullptr ? std::string(*text) : "";
}

/// Empty unless it is an array.
inline const boost::json::array& ArrayIn(const boost::json::value& value, std::string_view key) {
  static const boost::json::array none;
  const boost::json::array* items = Member(value, key).if_array();
  return items != nullptr ? *items : none;
}

/// 0 unless it is a number.
inline double NumberIn(const boost::json::value& value, std::string_view key) {
  return Member(value, key).is_number() ? Member(value, key).to_number<double>() : 0;
}

}  // namespace weir
