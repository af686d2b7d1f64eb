#pragma once

#include <list>
#include <memory>

#include "coordinator/http/messages.h"
#include "runtime/base/descriptor.h"
#include "runtime/exec/event_loop.h"
#include "runtime/net/tls.h"

namespace weir {

class ApiHandler {
 public:
  struct Admission {
    /// If set, the body is not read.
    std::optional<ApiResponse> refusal;
    /// Whether the caller has the token.
    bool trusted = false;
  };

  virtual ~ApiHandler() = default;

  /// Comes first, with a request that has no body yet.
  virtual Admission Admit(const ApiRequest& request) const = 0;
  virtual void Handle(const ApiRequest& request, const Respond& respond) = 0;
};

/// Serves one request on each connection, on the control thread.
///
/// A header is at most 32 KiB, and a body 64 MiB, or 4 KiB without the token. A client has 30 s to send a request,
/// and as long to take the answer. Of more than 256 connections, the oldest one without the token is closed, so that
/// strangers cannot shut others out; if there is none such, the new one is refused.
class HttpServer {
 public:
  /// The first two must outlive it, and it its connections. With `tls`, a plain request is refused.
  HttpServer(EventLoop& loop, ApiHandler& handler, std::shared_ptr<Tls> tls = nullptr)
      : loop_(loop), handler_(handler), tls_(std::move(tls)) {}

  /// Its first byte has come.
  void Serve(Descriptor connection);

 private:
  class Exchange;

  bool MakeRoom();

  EventLoop& loop_;
  ApiHandler& handler_;
  std::shared_ptr<Tls> tls_;
  std::list<std::weak_ptr<Exchange>> open_;
};

}  // namespace weir
