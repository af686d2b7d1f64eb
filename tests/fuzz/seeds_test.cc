#include <gtest/gtest.h>

#include "runtime/storage/storage.h"
#include "tests/fuzz/targets.h"

namespace weir {
namespace {

// Those that are named refused-* have found a fault, and now get a clear error.
TEST(FuzzSeedsTest, EachIsAcceptedOrRefusedAsItsNameSays) {
  for (const auto& [name, target] : FuzzTargets()) {
    const std::string folder = WEIR_FUZZ_SEEDS "/" + name + "/";
    const std::vector<std::string> seeds = LocalStorage()->List(folder);
    EXPECT_FALSE(seeds.empty()) << name;
    for (const std::string& seed : seeds)
      EXPECT_EQ(target(LocalStorage()->Read(folder + seed)), !seed.starts_with("refused-")) << folder << seed;
  }
}

}  // namespace
}  // namespace weir
