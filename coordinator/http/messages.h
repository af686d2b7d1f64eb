#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "runtime/config/setting.h"

namespace weir {

constexpr const char* kForwardedHeader = "weir-forwarded";

struct ApiRequest {
  std::string method;
  /// These two are not decoded.
  std::string path;
  std::string query;
  std::string authorization;
  std::string cookies;
  std::string content_type;
  std::string body;
  /// That of the command line which sent it, if one did.
  std::string protocol;
  /// A standby has passed it on.
  bool forwarded = false;

  /// Empty if the query lacks it.
  std::string Parameter(const std::string& name) const;
};

struct ApiResponse {
  unsigned status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers;
};

/// To be called once, now or later.
using Respond = std::function<void(ApiResponse)>;

ApiResponse JsonResponse(const boost::json::value& document);
ApiResponse Refusal(unsigned status, std::string_view message);
ApiResponse Refusal(const Error& error);
/// For /healthz and /readyz.
ApiResponse AllIsWell();

/// The JSON object in a request's body. An empty body is an empty one. All calls throw invalid-input errors.
class BodyFields {
 public:
  BodyFields(const std::string& body, const Words& allowed);

  void Require(const std::string& name) const;

  /// A field that is not there is empty, false or 0.
  std::string Text(const std::string& name) const;
  std::string Path(const std::string& name) const;
  /// One that the coordinator will read or write.
  std::string AllowedPath(const std::string& name) const;
  bool Flag(const std::string& name) const;
  std::uint32_t Parallelism() const;
  Words Texts(const std::string& name) const;
  std::map<std::string, std::string> TextsByName(const std::string& name) const;

 private:
  boost::json::object fields_;
};

}  // namespace weir
