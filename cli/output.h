#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <string>
#include <vector>

#include "runtime/config/setting.h"

namespace weir {

/// Text goes out with its control characters replaced, so that no user's data can steer a terminal.
void Print(std::string_view text);
void PrintAside(std::string_view text);
void PrintJson(const boost::json::value& document);

/// To standard error, and with `json` also to standard output as {"error": ...}.
void PrintError(std::string_view message, bool json);
void PrintWarnings(const Words& warnings);

/// A width is a number of characters.
std::size_t WidthOf(std::string_view text);
std::string_view CutTo(std::string_view text, std::size_t width);

/// Rows in aligned columns, of which the first `left_aligned` are text and the others numbers.
std::string FormatTable(const std::vector<Words>& rows, std::size_t left_aligned);

boost::json::array ToJsonArray(const Words& words);

/// These read a field, and give "" or 0 if it is not there.
std::string TextOf(const boost::json::object& object, std::string_view field);
std::int64_t NumberOf(const boost::json::object& object, std::string_view field);

}  // namespace weir
