#include "runtime/net/handshake.h"

#include <fmt/core.h>
#include <openssl/crypto.h>

#include "runtime/base/digest.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/net/protocol.h"

namespace weir {

Handshake::Handshake(std::string secret, bool calling, bool tls)
    : secret_(std::move(secret)),
      calling_(calling),
      greeting_(fmt::format("{}{}\n{}{}", kLinkMagic, kProtocol, tls ? 't' : 'p', RandomHex(kGreetingBytes))) {
  greeting_.resize(kGreetingBytes);
}

std::optional<std::string> Handshake::Objection(std::string_view their_greeting) const {
  const std::size_t end = their_greeting.find('\n');
  if (!their_greeting.starts_with(kLinkMagic) || end >= their_greeting.size() - 1) return "the other end is not Weir";
  const std::string_view protocol = their_greeting.substr(kLinkMagic.size(), end - kLinkMagic.size());
  if (protocol != kProtocol) {
    return fmt::format(
        "the other end is a version of Weir with the protocol {}, and this one has {}; run one version on all hosts",
        Quote(protocol), Quote(kProtocol));
  }
  if (their_greeting[end + 1] == greeting_[end + 1]) return std::nullopt;
  return fmt::format("{}; give every process --tls-dir, or none",
                     greeting_[end + 1] == 't' ? "the other end has no certificate" : "the other end needs TLS");
}

std::string Handshake::Answer(std::string_view their_greeting) {
  both_greetings_ = calling_ ? greeting_ + std::string(their_greeting) : std::string(their_greeting) + greeting_;
  return Proof(calling_);
}

bool Handshake::Verify(std::string_view their_proof) const { return SecretsMatch(their_proof, Proof(!calling_)); }

std::string Handshake::Proof(bool of_caller) const {
  return HmacSha256(secret_, (of_caller ? "caller" : "listener") + both_greetings_);
}

bool SecretsMatch(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace weir
