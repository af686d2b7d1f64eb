#include "runtime/base/confinement.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// Never destroyed, as other threads may plan while the process exits.
Confinement& Current() {
  static auto* const current = new Confinement;
  return *current;
}

// With a slash at its end. Empty if it cannot be told where the path leads.
std::string RealPath(const std::string& path) {
  std::string real = path + "/";
  // Where the dots lead depends on links and folders that may come later, and on the S3 server.
  if (real.find("/../") != std::string::npos) return "";
  if (path.starts_with('/')) {
    std::error_code unknown;
    real = std::filesystem::weakly_canonical(path, unknown).string() + "/";
    if (unknown) return "";
  } else if (!path.starts_with("s3://")) {
    return "";
  }
  while (real.ends_with("//")) real.pop_back();
  return real;
}

bool IsUnder(const std::vector<std::string>& roots, const std::string& path) {
  return std::ranges::any_of(roots, [real = RealPath(path)](const std::string& root) {
    const std::string real_root = RealPath(root);
    return !real_root.empty() && real.starts_with(real_root);
  });
}

std::string Listed(const std::vector<std::string>& allowed) { return allowed.empty() ? "none" : Join(allowed); }

}  // namespace

bool Confinement::AllowsPath(const std::string& path) const { return !confines() || IsUnder(paths, path); }

bool Confinement::AllowsSecret(const std::string& reference) const {
  const std::string name = reference.substr(reference.find(':') + 1);
  if (reference.starts_with("file:")) return AllowsPath(name) || IsUnder(secrets, name);
  return !confines() || std::ranges::any_of(secrets, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

void Confine(Confinement confinement) { Current() = std::move(confinement); }

const Confinement& CurrentConfinement() { return Current(); }

void CheckPathIsAllowed(const std::string& path) {
  if (!Current().AllowsPath(path))
    Throw(Fault::kInvalid, "{} is outside the paths that this cluster allows: {}", path, Listed(Current().paths));
}

void CheckSecretIsAllowed(const std::string& reference) {
  if (!Current().AllowsSecret(reference))
    Throw(Fault::kInvalid, "${{{}}} is not among the secrets that this cluster allows: {}", reference,
          Listed(Current().secrets));
}

void CheckCodeIsAllowed() {
  if (Current().forbids_code) throw Error(Fault::kInvalid, "this cluster runs no code of users");
}

}  // namespace weir
