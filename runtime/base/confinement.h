#pragma once

#include <string>
#include <vector>

namespace weir {

/// What a coordinator lets jobs use. It holds for the whole process, which plans the jobs itself if anything is
/// restricted. See docs/security.md.
struct Confinement {
  /// Folders and `s3://bucket/prefix`. Either list, if it is not empty, confines both paths and secrets.
  std::vector<std::string> paths;
  /// Patterns for the names of environment variables, and the absolute paths of files or folders.
  std::vector<std::string> secrets;
  bool forbids_code = false;

  bool confines() const { return !paths.empty() || !secrets.empty(); }
  bool restricts() const { return confines() || forbids_code; }

  /// Symbolic links are followed. Paths are absolute.
  bool AllowsPath(const std::string& path) const;
  /// `reference` is `env:NAME` or `file:PATH`.
  bool AllowsSecret(const std::string& reference) const;
};

/// Call it before other threads start.
void Confine(Confinement confinement);
const Confinement& CurrentConfinement();

/// These throw an invalid-input error that says what is allowed.
void CheckPathIsAllowed(const std::string& path);
void CheckSecretIsAllowed(const std::string& reference);
void CheckCodeIsAllowed();

}  // namespace weir
