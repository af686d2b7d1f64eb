// libFuzzer's way in. WEIR_FUZZ_TARGET names the target.

#include <google/protobuf/stubs/logging.h>

#include <cstdint>
#include <cstdlib>

#include "runtime/base/confinement.h"
#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const weir::FuzzTarget target = [] {
    google::protobuf::SetLogHandler(nullptr);
    // A made-up job must read no file and run no code.
    weir::Confine({.paths = {"/nowhere", "s3://lake"}, .secrets = {"*"}, .forbids_code = true});
    const char* name = std::getenv("WEIR_FUZZ_TARGET");
    return weir::FuzzTargets().at(name != nullptr ? name : "");
  }();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
