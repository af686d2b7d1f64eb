#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace weir {

/// A connection that carries frames, in order. A frame is a Protobuf header and a raw body.
class Link {
 public:
  virtual ~Link() = default;

  /// Thread-safe. It queues without limit: credits bound what tasks send. Frames to a closed link are dropped.
  virtual void Send(std::string header, std::string body) = 0;

  /// On the control thread. No event follows, and frames that are already queued may still be sent.
  virtual void Close() = 0;
};

/// These are called on the control thread, and must not throw.
struct LinkEvents {
  std::function<void(const std::string& header, std::string_view body)> frame;
  std::function<void(const std::string& reason)> closed;
};

/// Takes a link whose caller has proved the cluster's secret, and says where its events go.
using LinkAcceptor = std::function<LinkEvents(std::shared_ptr<Link>)>;

/// How processes reach each other. Call it on the control thread.
class Network {
 public:
  virtual ~Network() = default;

  /// The link can be used at once. If it never connects, it closes.
  virtual std::shared_ptr<Link> Connect(const std::string& address, LinkEvents events) = 0;
};

}  // namespace weir
