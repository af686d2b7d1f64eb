#pragma once

#include <string>
#include <string_view>

#include "runtime/base/descriptor.h"

namespace weir {

struct Address {
  std::string host;
  std::string port;

  /// Reads `host:port`, `[::1]:port` or `http://host:port/`. Throws an invalid-input error.
  static Address Parse(std::string_view text);
  std::string ToString() const;
};

/// A listening TCP socket. Port 0 is any free one.
Descriptor ListenOn(const Address& address);

/// Where a socket listens.
Address AddressOf(const Descriptor& socket);

}  // namespace weir
