#pragma once

#include <string>

namespace weir {

/// The end of a command's --help. `command` is as it is typed, such as "cluster start", or empty for weir itself.
std::string HelpExamples(const std::string& command);

}  // namespace weir
