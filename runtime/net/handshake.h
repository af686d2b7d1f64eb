#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// How the two ends of a link show each other that they know the cluster's secret, without sending it.
///
/// Each sends a greeting: kLinkMagic and a fresh nonce. Each then sends an HMAC-SHA256 of its role and both
/// greetings, and checks the other's.
class Handshake {
 public:
  /// It holds the protocol's version, and starts as no HTTP request does.
  static constexpr std::string_view kLinkMagic = "\x01WEIR/1\n";
  static constexpr std::size_t kGreetingBytes = kLinkMagic.size() + 32;
  static constexpr std::size_t kProofBytes = 32;

  Handshake(std::string secret, bool calling);

  const std::string& greeting() const { return greeting_; }

  /// Our proof, or nothing if the other end does not speak this protocol.
  std::optional<std::string> Answer(std::string_view their_greeting);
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
