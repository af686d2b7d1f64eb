#include "runtime/base/digest.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "runtime/base/error.h"

namespace weir {
namespace {

const unsigned char* Unsigned(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

}  // namespace

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  WEIR_CHECK(SHA256(Unsigned(bytes), bytes.size(), reinterpret_cast<unsigned char*>(digest.data())) != nullptr);
  return digest;
}

std::string HmacSha256(std::string_view key, std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  WEIR_CHECK(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Unsigned(text), text.size(),
                  reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr);
  return digest;
}

}  // namespace weir
