#include "runtime/base/secret.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>

#include "runtime/base/confinement.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::size_t kMaxSecretBytes = 64 << 10;
constexpr std::size_t kLeastHiddenBytes = 4;
// Tokens are renewed, so the oldest are forgotten.
constexpr std::size_t kMaxKnownSecrets = 1000;
constexpr std::string_view kFile = "file:";

struct KnownSecrets {
  std::mutex mutex;
  std::deque<std::string> values;
};

// Never destroyed, as other threads may fail while the process exits.
KnownSecrets& Known() {
  static auto* const known = new KnownSecrets;
  return *known;
}

std::string EditReferences(std::string_view text, const std::function<std::string(const std::string&)>& edit) {
  std::string edited;
  for (bool inside = false; !text.empty(); inside = !inside) {
    const std::string part(text.substr(0, text.find(kSecretMark)));
    edited += inside ? edit(part) : part;
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return edited;
}

std::string ReadSecretFile(const std::string& path) {
  const Descriptor file = Descriptor::Open(path, O_RDONLY);
  std::string value(kMaxSecretBytes + 1, '\0');
  std::size_t size = 0;
  while (const std::size_t count = file.Read(&value[size], value.size() - size)) size += count;
  if (size > kMaxSecretBytes) Throw(Fault::kPermanent, "{} is over the limit of 64 KiB", path);
  value.resize(size);
  while (value.ends_with('\n') || value.ends_with('\r')) value.pop_back();
  return value;
}

std::string LookUp(const std::string& reference) try {
  const std::string name = reference.substr(reference.find(':') + 1);
  if (reference.starts_with(kFile)) return ReadSecretFile(name);
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) Throw(Fault::kPermanent, "set {} in the environment of the coordinator and the workers", name);
  return value;
} catch (const Error& error) {
  Throw(Fault::kPermanent, "the secret ${{{}}} is not there: {}", reference, error.what());
}

}  // namespace

std::string ShowSecretText(std::string_view text) {
  return EditReferences(text, [](const std::string& reference) { return "${" + reference + "}"; });
}

std::string AnchorSecretText(std::string_view text, const std::string& folder) {
  return EditReferences(text, [&](std::string reference) {
    if (reference.starts_with(kFile))
      reference = std::string(kFile) +
                  (std::filesystem::path(folder) / reference.substr(kFile.size())).lexically_normal().string();
    CheckSecretIsAllowed(reference);
    return kSecretMark + reference + kSecretMark;
  });
}

std::string Reveal(std::string_view text) {
  return EditReferences(text, [](const std::string& reference) {
    std::string value = LookUp(reference);
    KeepSecret(value);
    return value;
  });
}

void KeepSecret(std::string_view value) {
  if (value.size() < kLeastHiddenBytes) return;
  const std::scoped_lock lock(Known().mutex);
  std::deque<std::string>& values = Known().values;
  if (std::ranges::find(values, value) != values.end()) return;
  if (values.size() == kMaxKnownSecrets) values.pop_front();
  values.emplace_back(value);
}

std::string WithoutSecrets(std::string_view message) {
  std::vector<bool> hidden(message.size());
  const std::scoped_lock lock(Known().mutex);
  // All are marked first, since one secret may overlap another.
  for (const std::string& value : Known().values) {
    for (std::size_t at = 0; (at = message.find(value, at)) != std::string_view::npos; ++at)
      std::fill_n(hidden.begin() + static_cast<std::ptrdiff_t>(at), value.size(), true);
  }
  std::string shown;
  for (std::size_t at = 0; at < message.size(); ++at) {
    if (!hidden[at]) shown.push_back(message[at]);
    if (hidden[at] && (at == 0 || !hidden[at - 1])) shown += "***";
  }
  return shown;
}

}  // namespace weir
