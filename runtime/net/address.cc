#include "runtime/net/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {

Address Address::Parse(std::string_view text) {
  std::string_view rest = text;
  if (rest.starts_with("http://")) rest.remove_prefix(7);
  if (rest.ends_with('/')) rest.remove_suffix(1);
  const std::size_t colon = rest.rfind(':');
  std::string_view host = rest.substr(0, colon);
  const std::string port(colon == std::string_view::npos ? "" : rest.substr(colon + 1));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find('/') != std::string_view::npos || port.empty() || port.size() > 5 ||
      !std::ranges::all_of(port, IsDigit) || std::stoi(port) > 65'535) {
    Throw(Fault::kInvalid, "{} is not an address; write one such as 127.0.0.1:8081", Quote(text));
  }
  return {std::string(host), port};
}

std::string Address::ToString() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + port;
}

Descriptor ListenOn(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), address.port.c_str(), &hints, &found)) {
    Throw(Fault::kTransient, "cannot listen on {}: {}", address.ToString(), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Descriptor listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), address.ToString());
  const int on = 1;
  if (listener.get() < 0 || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    ThrowErrno("listen on", address.ToString());
  }
  return listener;
}

Address AddressOf(const Descriptor& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* bound = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getsockname(socket.get(), bound, &size) != 0 || getnameinfo(bound, size, host.data(), host.size(), port.data(),
                                                                  port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    ThrowErrno("find the address of", socket.name());
  }
  return {host.data(), port.data()};
}

}  // namespace weir
