// Writes seeded auction bids in the shape of Nexmark's, as two JSON Lines files of about 250 bytes a row.
//
//   generate_bids FOLDER ROWS SEED

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <random>

#include "runtime/base/descriptor.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

// Of every 50 events of Nexmark, one is a person, three are auctions and 46 are bids; 10,000 come in a second.
constexpr std::int64_t kBidsPerRound = 46;
constexpr Micros kRoundSpan = 50 * kSecond / 10'000;
constexpr Micros kStart = 1'767'225'600 * kSecond;
constexpr std::int64_t kOpenAuctions = 100;
constexpr std::int64_t kActiveBidders = 1000;
constexpr std::int64_t kMostMillisBehind = 3000;
constexpr std::size_t kWriteBytes = 1 << 20;

class Bids {
 public:
  explicit Bids(std::uint64_t seed) : random_(seed) {}

  void Append(std::int64_t bid, std::string& out) {
    constexpr std::array<std::string_view, 4> kChannels{"web", "android", "ios", "partner"};
    const std::int64_t round = bid / kBidsPerRound;
    const std::int64_t newest = 1000 + 3 * round;
    const std::int64_t auction = Below(2) == 0 ? newest / kOpenAuctions * kOpenAuctions : newest - Below(kOpenAuctions);
    const std::int64_t bidder = 1000 + round - Below(kActiveBidders);
    const std::int64_t price = std::llround(100 * std::pow(10.0, static_cast<double>(Below(6000)) / 1000));
    const std::string_view channel = kChannels[Below(kChannels.size())];
    const Micros behind = Below(10) == 0 ? Below(kMostMillisBehind) * kMillisecond : 0;
    const Micros time = FloorTo(kStart + bid * kRoundSpan / kBidsPerRound, kMillisecond) - behind;
    fmt::format_to(std::back_inserter(out),
                   R"({{"auction":{},"bidder":{},"price":{},"channel":"{}","url":"https://auctions.example/)", auction,
                   bidder, price, channel);
    AppendLetters(12, out);
    out += R"(/item.htm?query=1","date_time":")";
    AppendIsoTimestamp(out, time);
    out += R"(","extra":")";
    AppendLetters(48 + Below(40), out);
    out += "\"}\n";
  }

 private:
  // The standard's distributions differ between libraries, and its engines do not.
  std::int64_t Below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }

  void AppendLetters(std::int64_t count, std::string& out) {
    std::uint64_t bits = 0;
    for (std::int64_t i = 0; i < count; ++i, bits /= 26) {
      if (i % 12 == 0) bits = random_();
      out.push_back(static_cast<char>('a' + bits % 26));
    }
  }

  std::mt19937_64 random_;
};

void Generate(const std::string& folder, std::int64_t rows, std::uint64_t seed) {
  Bids bids(seed);
  const std::array files{Descriptor::Open(folder + "/bids-0.jsonl", O_WRONLY | O_CREAT | O_TRUNC),
                         Descriptor::Open(folder + "/bids-1.jsonl", O_WRONLY | O_CREAT | O_TRUNC)};
  std::array<std::string, 2> unwritten;
  for (std::int64_t bid = 0; bid < rows; ++bid) {
    std::string& text = unwritten[bid % 2];
    bids.Append(bid, text);
    if (text.size() < kWriteBytes && bid + 2 < rows) continue;
    files[bid % 2].Write(text);
    text.clear();
  }
  // Or the disk would still be busy with them while the first run is timed.
  for (const Descriptor& file : files) file.Sync();
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: generate_bids FOLDER ROWS SEED");
  weir::Generate(argv[1], std::stoll(argv[2]), std::stoull(argv[3]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
