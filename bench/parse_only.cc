// Reads three fields of each bid with simdjson, a thread to a file, and does nothing else.

#include <fcntl.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <cstring>
#include <future>
#include <string_view>
#include <vector>

#include "runtime/base/descriptor.h"

namespace {

constexpr std::size_t kBlockBytes = std::size_t{256} * 1024;

/// A sum of what was read, so that the compiler must read it.
std::uint64_t Parse(const char* path) {
  const auto file = weir::Descriptor::Open(path, O_RDONLY);
  std::vector<char> block(kBlockBytes + simdjson::SIMDJSON_PADDING);
  simdjson::ondemand::parser parser;
  std::uint64_t sum = 0;
  std::size_t held = 0;
  while (const std::size_t read = file.Read(block.data() + held, kBlockBytes - held)) {
    held += read;
    const std::size_t whole = std::string_view(block.data(), held).rfind('\n') + 1;
    simdjson::ondemand::document_stream bids = parser.iterate_many(block.data(), whole, kBlockBytes);
    for (auto bid : bids) {
      sum += bid["auction"].get_uint64().value();
      sum += bid["price"].get_uint64().value();
      sum += bid["dateTime"].get_string().value().size();
    }
    held -= whole;
    std::memmove(block.data(), block.data() + whole, held);
  }
  return sum;
}

}  // namespace

int main(int count, char** arguments) try {
  std::vector<std::future<std::uint64_t>> sums;
  for (int i = 1; i < count; ++i) sums.push_back(std::async(std::launch::async, Parse, arguments[i]));
  for (auto& sum : sums) fmt::print("{}\n", sum.get());
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
