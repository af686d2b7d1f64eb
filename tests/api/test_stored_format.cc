// These bytes are in users' savepoints. If a test here fails, the change breaks them; never edit the bytes.

#include "support.h"

namespace api_test {
namespace {

std::string Hex(std::string_view bytes) {
  std::string hex;
  for (const std::uint8_t byte : bytes) hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return hex;
}

std::string& StateOfTheKey(weir::Snapshot& snapshot) { return snapshot.keys.begin()->second.state; }

std::string StoredBy(const auto& test) {
  weir::Snapshot snapshot = test.snapshot();
  return Hex(StateOfTheKey(snapshot));
}

TEST(ApiStoredFormatTest, AKeysTimersAndStates) {
  const auto fill = [](Puppet& self, std::int64_t n) {
    self.set_timer(At(2us));
    self.set_timer(At(1us));
    self.set_clock_timer(At(256us));
    self.value.set(n);
    self.list.add(n);
    self.map.set(n, "hi");
  };
  auto test = Drive({.row = fill, .broadcast = [](Puppet& self, std::int64_t n) { self.shared.edit() = n; }});
  test.feed("k", 7);
  test.feed_broadcast(std::int64_t{-2});
  EXPECT_EQ(StoredBy(test),
            "01"
            "0201000000000000000200000000000000"
            "010001000000000000"
            "0576616c7565b9f6a34400080000000700000000000000"
            "046c6973746a77ea980009000000010700000000000000"
            "036d6170c1aaf1a3000c000000010700000000000000026869");
  EXPECT_EQ(Hex(test.snapshot().broadcast), "01000006736861726564b9f6a3440008000000feffffffffffffff");
}

TEST(ApiStoredFormatTest, AStateWithATimeToLive) {
  auto test = Drive({.row = [](Puppet& self, std::int64_t n) { self.value.set(n); }, .time_to_live = 1s});
  test.advance_clock(At(3us));
  test.feed("k", 7);
  EXPECT_EQ(StoredBy(test),
            "010000"
            "0576616c7565b9f6a344010300000000000000"
            "110000000700000000000000010300000000000000");
}

TEST(ApiStoredFormatTest, AWindow) {
  auto test = weir::window_harness<std::string, std::string>([](const auto& letters) {
    return letters.window(weir::Windows::tumbling(16us)).reduce("w", std::plus<std::string>());
  });
  test.feed("k", "a", At(17us));
  EXPECT_EQ(StoredBy(test),
            "0101200000000000000000"
            "0777696e646f7773dd59e78b001f000000"
            "01100000000000000020000000000000000100000000000000"
            "010001610000");
}

struct OneOfEach {
  bool flag = false;
  std::int32_t small = 0;
  double real = 0;
  weir::Decimal<5, 2> exact;
  weir::Bytes raw;
  weir::Date day;
  std::vector<std::optional<weir::Timestamp>> times;
  std::map<std::string, std::tuple<std::int64_t, std::string>> pairs;
  WEIR_FIELDS(flag, small, real, exact, raw, day, times, pairs)

  bool operator==(const OneOfEach&) const = default;
};

TEST(ApiStoredFormatTest, AValueOfEveryType) {
  const OneOfEach value{true,
                        -2,
                        1.0,
                        weir::Decimal<5, 2>("-0.01"),
                        {std::byte{9}},
                        weir::Date(std::chrono::days(3)),
                        {std::nullopt, At(4us)},
                        {{"k", {5, std::string(128, 'a')}}}};
  const weir::detail::LoneValue<OneOfEach> stored("value");
  weir::detail::Buffer bytes;
  stored.Write(bytes, value);
  EXPECT_EQ(Hex(bytes.View()),
            "017a652217"
            "01feffffff000000000000f03f"
            "ffffffffffffffffffffffffffffffff"
            "010903000000"
            "0200010400000000000000"
            "01016b05000000000000008001" +
                Hex(std::string(128, 'a')));
  OneOfEach read;
  stored.Read(bytes.View(), read);
  EXPECT_TRUE(read == value);
}

TEST(ApiStoredFormatTest, OtherTypesLaterVersionsAndCutBytesAreRefused) {
  auto test = Drive({.row = [](Puppet& self, std::int64_t n) { self.value.edit() += n; }});
  test.feed("k", 1);
  const weir::Snapshot sound = test.snapshot();
  const auto error_after = [&](const std::function<void(std::string&)>& change) {
    weir::Snapshot snapshot = sound;
    change(StateOfTheKey(snapshot));
    test.restore(snapshot);
    return ErrorOf([&] { test.feed("k", 1); });
  };
  EXPECT_THAT(error_after([](std::string& bytes) { bytes[0] = 2; }), HasSubstr("version 2"));
  EXPECT_THAT(error_after([](std::string& bytes) { bytes.pop_back(); }), HasSubstr("damaged"));
  EXPECT_THAT(error_after([](std::string& bytes) { bytes.replace(3, 6, "\4list"); }),
              HasSubstr("the state \"list\" was stored with another type than its present list<bigint>"));
}

}  // namespace
}  // namespace api_test
