#pragma once

#include <string_view>

namespace weir {

/// Stands for the meaning of all messages and plans. Processes work together only if theirs are the same, so it
/// changes whenever one would misread another's.
constexpr std::string_view kProtocol = "2";

/// The command line names its protocol in this header.
constexpr const char* kProtocolHeader = "weir-protocol";

}  // namespace weir
