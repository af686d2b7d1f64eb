#pragma once

#include <memory>

#include "runtime/base/descriptor.h"
#include "runtime/exec/event_loop.h"
#include "runtime/net/link.h"
#include "runtime/net/tls.h"

namespace weir {

/// Links over TCP. They begin with the Handshake, and close once the other host has been out of reach for 6 s.
class TcpNetwork final : public Network {
 public:
  /// Takes a connection that is not a link, with none of its bytes read.
  using OtherAcceptor = std::function<void(Descriptor)>;

  /// `tls` may be null.
  TcpNetwork(EventLoop& loop, std::string secret, std::shared_ptr<Tls> tls = nullptr)
      : loop_(loop), secret_(std::move(secret)), tls_(std::move(tls)) {}

  std::shared_ptr<Link> Connect(const std::string& address, LinkEvents events) override;

  /// Serves links and another protocol on one listening socket, for as long as the loop runs.
  void Serve(Descriptor listener, LinkAcceptor accept, OtherAcceptor accept_other);

 private:
  EventLoop& loop_;
  std::string secret_;
  std::shared_ptr<Tls> tls_;
};

}  // namespace weir
