#pragma once

#include <functional>
#include <string>

#include "runtime/base/descriptor.h"
#include "runtime/exec/event_loop.h"

namespace weir {

struct HttpRequest {
  std::string method;
  /// Without any query.
  std::string path;
  std::string body;
};

struct HttpResponse {
  unsigned status = 200;
  /// JSON.
  std::string body;
};

/// Calls `respond` once, now or later.
using HttpHandler = std::function<void(const HttpRequest&, std::function<void(HttpResponse)> respond)>;

/// Serves one request on a connection, on the control thread. One without `Authorization: Bearer <token>` is refused
/// before its body is read. A body is at most 64 MiB, and a client has 30 s to send or to take one.
void ServeHttp(EventLoop& loop, Descriptor connection, const std::string& token, const HttpHandler& handler);

}  // namespace weir
