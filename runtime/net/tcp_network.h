#pragma once

#include <memory>

#include "runtime/base/descriptor.h"
#include "runtime/exec/event_loop.h"
#include "runtime/net/link.h"

namespace weir {

/// Links over TCP. After the Handshake, a frame is the sizes of its header and body, 4 bytes each, and then both.
class TcpNetwork final : public Network {
 public:
  /// Takes a connection that is not a link, with none of its bytes read.
  using OtherAcceptor = std::function<void(Descriptor)>;

  TcpNetwork(EventLoop& loop, std::string secret) : loop_(loop), secret_(std::move(secret)) {}

  std::shared_ptr<Link> Connect(const std::string& address, LinkEvents events) override;
  std::string Listen(const std::string& address, LinkAcceptor accept) override;

  /// Serves links and another protocol on one listening socket, for as long as the loop runs.
  void Serve(Descriptor listener, LinkAcceptor accept, OtherAcceptor accept_other);

 private:
  EventLoop& loop_;
  std::string secret_;
};

}  // namespace weir
