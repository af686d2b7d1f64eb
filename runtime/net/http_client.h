#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "runtime/base/error.h"
#include "runtime/time/time.h"

namespace weir {

/// By their names in lower case.
using HttpHeaders = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  HttpHeaders headers;
  std::string_view body;
  Duration timeout = std::chrono::seconds(60);
  /// For basic authentication.
  std::string user;
  std::string password;
  /// In place of the system's certificate authorities.
  std::string ca_file;
  /// For a server that asks for a certificate.
  std::string cert_file;
  std::string key_file;
  Duration connect_timeout = std::chrono::seconds(5);
  /// Whether to pass over any proxy that the environment names.
  bool direct = false;
  /// If set, it is called every few milliseconds until the answer is there.
  std::function<void()> while_waiting;
};

struct HttpResponse {
  int status = 0;
  HttpHeaders headers;
  std::string body;

  bool ok() const { return status / 100 == 2; }
  /// Whether the same request may well succeed later.
  bool IsBusy() const { return status == 408 || status == 429 || (status >= 500 && status != 501); }
  /// "404 ..." with the start of the body.
  std::string Describe() const;
};

/// The server was reached, and did not answer in time.
class TimedOut : public Error {
 public:
  explicit TimedOut(const std::string& message) : Error(Fault::kOutage, message) {}
};

/// No connection was made, so the server has not seen the request.
class NotSent : public Error {
 public:
  explicit NotSent(const std::string& message) : Error(Fault::kOutage, message) {}
};

/// The server's certificate could not be verified.
class Untrusted : public Error {
 public:
  explicit Untrusted(const std::string& message) : Error(Fault::kPermanent, message) {}
};

constexpr std::size_t kMaxResponseBytes = 64 << 20;

/// Blocks, and keeps the connection for later. It follows no redirect. With no answer it throws an outage error,
/// unless a retry cannot help. Thread-safe.
HttpResponse Send(const HttpRequest& request);

/// Percent-encodes all but letters, digits, `-._~` and any of `kept`.
std::string UrlEncode(std::string_view text, std::string_view kept = "");

/// Up to the path, and without any user and password: what a message may show.
std::string OriginOf(std::string_view url);

/// Throws an invalid-input error unless it is an http or https URL. One that refers to a secret passes.
void CheckUrl(const std::string& url);

}  // namespace weir
