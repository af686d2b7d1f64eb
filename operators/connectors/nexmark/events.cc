#include "operators/connectors/nexmark/events.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "runtime/base/bytes.h"
#include "runtime/base/hash.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

using proto::Nexmark;

constexpr Micros kStart = 1'767'225'600 * kSecond;
constexpr std::int64_t kAuctionsPerRound = 3;
constexpr std::int64_t kFirstId = 1000;
constexpr std::int64_t kOpenAuctions = 100;
constexpr std::int64_t kActivePeople = 1000;
// The hot auction and the hot people change after this many new ones.
constexpr std::int64_t kHotSpan = 100;
constexpr std::int64_t kMostMillisBehind = 3000;

class Event {
 public:
  Event(const Nexmark& settings, std::int64_t number, std::string& out)
      : settings_(settings),
        number_(number),
        out_(out),
        state_(Hash(BytesOf(std::array{settings.seed(), static_cast<std::uint64_t>(number)}))) {}

  void Person() {
    const std::string_view first = Pick({"Ada", "Ben", "Cleo", "Dev", "Eva", "Finn", "Gus", "Hana"});
    Write(R"({{"id":{},"name":"{} {}","emailAddress":")", kFirstId + round_, first,
          Pick({"North", "South", "East", "West", "Hill", "Lake"}));
    Letters(7);
    Write(R"(@mail.example","creditCard":"{:016}")", Below(10'000'000'000'000'000));
    Write(R"(,"city":"{}")",
          Pick({"Phoenix", "Los Angeles", "San Francisco", "Boise", "Portland", "Bend", "Redmond", "Seattle"}));
    Write(R"(,"state":"{}")", Pick({"AZ", "CA", "ID", "OR", "WA", "WY"}));
    Finish(Time(), 60);
  }

  void Auction() {
    Write(R"({{"id":{},"itemName":")", kFirstId + round_ * kAuctionsPerRound + number_ % kNexmarkRound - 1);
    Letters(12);
    out_ += R"(","description":")";
    Letters(40);
    const std::int64_t first_bid = Price();
    const Micros time = Time();
    // On average until a hundred more have opened.
    const Micros length =
        Below(2 * SpanOf(kOpenAuctions * kNexmarkRound / kAuctionsPerRound) / kMillisecond + 1) * kMillisecond;
    Write(R"(","initialBid":{},"reserve":{},"expires":"{}")", first_bid, first_bid + Price(),
          FormatTimestamp(time + length + kMillisecond));
    Write(R"(,"seller":{})", SomePerson());
    Write(R"(,"category":{})", 10 + Below(5));
    Finish(time, 200);
  }

  void Bid() {
    const std::int64_t newest = (round_ + 1) * kAuctionsPerRound - 1;
    Write(R"({{"auction":{})", kFirstId + (Below(2) == 0 ? newest / kHotSpan * kHotSpan
                                                         : newest - Below(std::min(newest + 1, kOpenAuctions))));
    Write(R"(,"bidder":{})", SomePerson());
    Write(R"(,"price":{})", Price());
    const std::int64_t channel = Below(2) == 0 ? Below(10'000) : -1;
    channel < 0 ? Write(R"(,"channel":"{}")", Pick({"Apple", "Google", "Facebook", "Baidu"}))
                : Write(R"(,"channel":"channel-{}")", channel);
    out_ += R"(,"url":"https://auctions.example)";
    for (int folder = 0; folder < 3; ++folder) {
      out_ += '/';
      Letters(4);
    }
    channel < 0 || channel % 10 == 0 ? Write(R"(/item.htm?query=1")")
                                     : Write(R"(/item.htm?query=1&channel_id={}")", channel);
    Finish(Time(), 50);
  }

 private:
  template <typename... Args>
  void Write(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(args)...);
  }

  std::int64_t Below(std::int64_t bound) { return static_cast<std::int64_t>((state_ = Hash(BytesOf(state_))) % bound); }
  std::string_view Pick(std::initializer_list<std::string_view> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }
  std::int64_t Price() { return std::llround(100 * std::pow(10.0, static_cast<double>(Below(6000)) / 1000)); }
  std::int64_t SomePerson() {
    return kFirstId +
           (Below(4) > 0 ? round_ / kHotSpan * kHotSpan : round_ - Below(std::min(round_ + 1, kActivePeople)));
  }

  Micros SpanOf(std::int64_t events) const {
    return static_cast<Micros>(std::min<Int128>(Int128{events} * kSecond / settings_.events_per_second(), kMaxSpan));
  }
  Micros Time() {
    return FloorTo(kStart + SpanOf(number_), kMillisecond) -
           (Below(10) == 0 ? Below(kMostMillisBehind) * kMillisecond : 0);
  }

  void Letters(std::int64_t count) {
    for (std::int64_t i = 0, bits = 0; i < count; ++i, bits /= 26) {
      if (i % 12 == 0) bits = Below(INT64_MAX);
      out_.push_back(static_cast<char>('a' + bits % 26));
    }
  }

  void Finish(Micros time, std::int64_t padding) {
    AppendIsoTimestamp(out_ += R"(,"dateTime":")", time);
    out_ += R"(","extra":")";
    Letters(padding + Below(20));
    out_ += "\"}";
  }

  const Nexmark& settings_;
  const std::int64_t number_;
  const std::int64_t round_ = number_ / kNexmarkRound;
  std::string& out_;
  std::uint64_t state_;
};

}  // namespace

void AppendNexmarkEvent(const Nexmark& settings, std::int64_t event, std::string& out) {
  const std::int64_t place = event % kNexmarkRound;
  const Nexmark::Table table = place == 0                   ? Nexmark::PERSON
                               : place <= kAuctionsPerRound ? Nexmark::AUCTION
                                                            : Nexmark::BID;
  const bool wrapped = settings.table() == Nexmark::ALL;
  if (!wrapped && settings.table() != table) return;
  constexpr std::array kStarts{R"({"event_type":0,"person":)", R"({"event_type":1,"auction":)",
                               R"({"event_type":2,"bid":)"};
  if (wrapped) out += kStarts[table - Nexmark::PERSON];
  Event writer(settings, event, out);
  table == Nexmark::PERSON ? writer.Person() : table == Nexmark::AUCTION ? writer.Auction() : writer.Bid();
  out += wrapped ? "}\n" : "\n";
}

}  // namespace weir
