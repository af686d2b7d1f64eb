// A library as a later Weir's headers might build it.

#include <cstddef>
#include <cstdlib>

extern "C" int weir_api_version() { return 2; }

extern "C" const char* weir_call(const char* /*request*/, std::size_t /*size*/, std::size_t* /*answer_size*/) {
  std::abort();
}
