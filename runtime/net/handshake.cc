#include "runtime/net/handshake.h"

#include <openssl/crypto.h>

#include "runtime/base/digest.h"
#include "runtime/base/hash.h"

namespace weir {

Handshake::Handshake(std::string secret, bool calling)
    : secret_(std::move(secret)), calling_(calling), greeting_(std::string(kLinkMagic) + RandomHex(16)) {}

std::optional<std::string> Handshake::Answer(std::string_view their_greeting) {
  if (!their_greeting.starts_with(kLinkMagic)) return std::nullopt;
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
