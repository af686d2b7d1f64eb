#include "runtime/net/handshake.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "runtime/base/error.h"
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
  const std::string signed_text = (of_caller ? "caller" : "listener") + both_greetings_;
  std::string proof(kProofBytes, '\0');
  WEIR_CHECK(HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()),
                  reinterpret_cast<const unsigned char*>(signed_text.data()), signed_text.size(),
                  reinterpret_cast<unsigned char*>(proof.data()), nullptr) != nullptr);
  return proof;
}

bool SecretsMatch(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace weir
