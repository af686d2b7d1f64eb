#include "coordinator/http/files.h"

#include <cstdlib>

#include "runtime/base/base64.h"
#include "runtime/base/digest.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

std::optional<std::string> ReadDashboardFile(const std::string& name) {
  const char* folder = std::getenv("WEIR_DASHBOARD_DIR");
  if (folder == nullptr) return std::optional<std::string>(EmbeddedFile("dashboard/" + name));
  const std::string path = fmt::format("{}/{}", folder, name);
  if (name.find("..") != std::string::npos || !LocalStorage()->Exists(path)) return std::nullopt;
  return LocalStorage()->Read(path);
}

// The login page can load no file, so it has its script inside, which is allowed by its hash.
std::string AllowedScripts(std::string_view page) {
  constexpr std::string_view kOpening = "<script>";
  const std::size_t start = page.find(kOpening);
  if (start == std::string_view::npos) return "'self'";
  page.remove_prefix(start + kOpening.size());
  return fmt::format("'sha256-{}'", ToBase64(Sha256(page.substr(0, page.find("</script>")))));
}

}  // namespace

bool HasDashboard() { return ReadDashboardFile("index.html").has_value(); }

ApiResponse DashboardFile(const std::string& name) {
  std::optional<std::string> content = ReadDashboardFile(name);
  if (!content) {
    return Refusal(404, HasDashboard() ? fmt::format("the dashboard has no file {}", Quote(name))
                                       : "this Weir was built without the dashboard; install npm, and build it again");
  }
  ApiResponse response{.body = std::move(*content),
                       .content_type = name.ends_with(".html")  ? "text/html; charset=utf-8"
                                       : name.ends_with(".js")  ? "text/javascript; charset=utf-8"
                                       : name.ends_with(".css") ? "text/css; charset=utf-8"
                                       : name.ends_with(".svg") ? "image/svg+xml"
                                                                : "application/octet-stream"};
  if (name.ends_with(".html")) {
    response.headers["Content-Security-Policy"] = fmt::format(
        "default-src 'none'; script-src {}; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        AllowedScripts(response.body));
  }
  return response;
}

}  // namespace weir
