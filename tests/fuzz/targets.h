#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weir {

/// Gives any bytes to a parser, and to what takes its result. Returns whether they were accepted. A clear refusal is
/// caught, so anything that comes out of it, or stops the process, is a fault.
using FuzzTarget = bool (*)(std::string_view input);

/// By the name of their folders in tests/fuzz/seeds.
const std::map<std::string, FuzzTarget>& FuzzTargets();

}  // namespace weir
