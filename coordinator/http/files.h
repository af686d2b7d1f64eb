#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "coordinator/http/messages.h"

namespace weir {

/// A file that the build has put into the program. cmake/Embed.cmake defines this.
std::optional<std::string_view> EmbeddedFile(std::string_view name);

/// False for a program that was built without npm.
bool HasDashboard();

/// A file of the dashboard, by its path in the dashboard's build. The folder $WEIR_DASHBOARD_DIR, if that is set,
/// stands in for the embedded files, so that work on the dashboard needs no C++ build.
ApiResponse DashboardFile(const std::string& name);

}  // namespace weir
