#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// How the two ends of a link show each other that they know the cluster's secret, without sending it.
///
/// Each sends a greeting: kLinkMagic, its protocol, a line's end, whether it uses TLS, and a fresh nonce. So much
/// stays the same in every version. Each then sends, inside TLS if both use it, an HMAC-SHA256 of its role and both
/// greetings, and checks the other's.
class Handshake {
 public:
  /// It starts as no HTTP request does.
  static constexpr std::string_view kLinkMagic = "\x01WEIR/";
  static constexpr std::size_t kGreetingBytes = 40;
  static constexpr std::size_t kProofBytes = 32;

  Handshake(std::string secret, bool calling, bool tls);

  const std::string& greeting() const { return greeting_; }

  /// Why the two cannot work together, if they cannot.
  std::optional<std::string> Objection(std::string_view their_greeting) const;
  /// Our proof.
  std::string Answer(std::string_view their_greeting);
  bool Verify(std::string_view their_proof) const;

 private:
  std::string Proof(bool of_caller) const;

  std::string secret_;
  bool calling_;
  std::string greeting_;
  std::string both_greetings_;
};

/// Compares in a time that tells nothing of where they differ.
bool SecretsMatch(std::string_view a, std::string_view b);

}  // namespace weir
