#include "coordinator/election/lease.h"

#include <boost/json/parse.hpp>
#include <filesystem>

namespace weir {

HttpRequest LeaseRequest(const LeaseSettings& settings, std::string method, std::string url) {
  const auto if_there = [&](const char* name) {
    std::error_code missing;
    const std::string path = settings.folder + "/" + name;
    return !settings.folder.empty() && std::filesystem::exists(path, missing) ? path : "";
  };
  return {.method = std::move(method),
          .url = std::move(url),
          .headers = {{"content-type", "application/json"}},
          .timeout = settings.step(),
          .ca_file = if_there("ca.crt"),
          .cert_file = if_there("tls.crt"),
          .key_file = if_there("tls.key"),
          .connect_timeout = settings.step(),
          .direct = true};
}

boost::json::object LeaseAnswer(const HttpRequest& request, const HttpResponse& response) {
  boost::system::error_code malformed;
  boost::json::value answer = boost::json::parse(response.body, malformed);
  if (!response.ok() || !answer.is_object())
    Throw(Fault::kOutage, "{} answers {}", OriginOf(request.url), response.Describe());
  return std::move(answer.as_object());
}

}  // namespace weir
