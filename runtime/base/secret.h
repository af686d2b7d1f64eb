#pragma once

#include <string>
#include <string_view>

namespace weir {

// A text can refer to secrets, which are looked up only where they are used. A reference stands between two of these
// marks, as `env:NAME` or `file:PATH`. UTF-8 has no such byte, so no user's text can pass for one.
constexpr char kSecretMark = '\xff';

constexpr bool HasSecret(std::string_view text) { return text.find(kSecretMark) != std::string_view::npos; }

/// With its references spelled as in a job file.
std::string ShowSecretText(std::string_view text);

/// With the paths of its references made absolute. Throws an invalid-input error if one is not allowed.
std::string AnchorSecretText(std::string_view text, const std::string& folder);

/// With the secrets put in. Throws a permanent error if one is not there.
std::string Reveal(std::string_view text);

/// From now on, WithoutSecrets hides this value too. Thread-safe.
void KeepSecret(std::string_view value);

/// With `***` for each secret that this process knows. Values under four bytes stay, as they would match by chance.
std::string WithoutSecrets(std::string_view message);

}  // namespace weir
