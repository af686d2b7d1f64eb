#pragma once

#include "runtime/config/setting.h"

namespace weir {

/// A value for a flag that the command line leaves out.
struct FlagDefault {
  /// Without its dashes.
  std::string flag;
  Words values;
  /// Where it stands, for an error.
  std::string place;
};

/// For each of `flags`, as `--tls-dir`: the variable WEIR_TLS_DIR, or else the key `tls-dir` or `tls_dir` of the YAML
/// file `config`, which may be "". A variable has the values of one of `lists` with commas.
/// Throws an invalid-input error if the file has any other key.
std::vector<FlagDefault> FlagDefaults(const Words& flags, const Words& lists, const std::string& config);

}  // namespace weir
