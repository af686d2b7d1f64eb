#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/descriptor.h"

namespace weir {

struct Address {
  std::string host;
  std::string port;

  /// Reads `host:port`, `[::1]:port` or an `http` or `https` URL with a port. Throws an invalid-input error.
  static Address Parse(std::string_view text);
  std::string ToString() const;

  /// These go by the text, so they are for what AddressOf gives.
  bool IsLoopback() const { return host.starts_with("127.") || host.starts_with("::ffff:127.") || host == "::1"; }
  bool IsWildcard() const { return host == "0.0.0.0" || host == "::"; }
};

/// A listening TCP socket. Port 0 is any free one.
Descriptor ListenOn(const Address& address);

/// Where a socket listens.
Address AddressOf(const Descriptor& socket);

/// What to tell others of a socket that listens at `bound`. `advertised` is empty, a host, or a host and a port.
/// Without it, a socket that listens on all addresses goes by this machine's name.
Address Advertise(const Address& bound, const std::string& advertised);

/// The items of a list with commas.
std::vector<std::string> SplitAtCommas(std::string_view list);

}  // namespace weir
