#include "runtime/net/address.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {

Address Address::Parse(std::string_view text) {
  std::string_view rest = text;
  if (rest.starts_with("http://") || rest.starts_with("https://")) rest.remove_prefix(rest.find("//") + 2);
  if (rest.ends_with('/')) rest.remove_suffix(1);
  const std::size_t colon = rest.rfind(':');
  std::string_view host = rest.substr(0, colon);
  const std::string port(colon == std::string_view::npos ? "" : rest.substr(colon + 1));
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  if (in_brackets) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of(in_brackets ? "/, @" : "/, @:") != std::string_view::npos || port.empty() ||
      port.size() > 5 || !std::ranges::all_of(port, IsDigit) || std::stoi(port) > 65'535) {
    Throw(Fault::kInvalid, "{} is not an address; write one such as 127.0.0.1:8081 or [::1]:8081", Quote(text));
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
  const int off = 0;
  // So that [::] takes IPv4 too, whatever the machine's default.
  if (found->ai_family == AF_INET6) setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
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

Address Advertise(const Address& bound, const std::string& advertised) {
  if (advertised.empty()) {
    std::array<char, NI_MAXHOST> name{};
    if (bound.IsWildcard() && gethostname(name.data(), name.size() - 1) != 0) ThrowErrno("find", "this host's name");
    return bound.IsWildcard() ? Address{name.data(), bound.port} : bound;
  }
  if (advertised.starts_with('['))
    return Address::Parse(advertised.ends_with(']') ? advertised + ":" + bound.port : advertised);
  const bool has_port = std::ranges::count(advertised, ':') == 1 || advertised.find('/') != std::string::npos;
  return Address::Parse(has_port ? advertised : Address{advertised, bound.port}.ToString());
}

std::vector<std::string> SplitAtCommas(std::string_view list) {
  std::vector<std::string> items;
  for (const auto part : std::views::split(list, ',')) items.emplace_back(Trim({part.begin(), part.end()}));
  return items;
}

}  // namespace weir
