#include "support.h"

namespace api_test {
namespace {

using Letters = weir::KeyedStream<std::string, std::string>;
using weir::Windows;

// Gives a window's bounds in seconds, and its letters.
void Spell(const std::string& /*key*/, weir::Window window, std::vector<std::string>& rows,
           weir::Emitter<std::string>& out) {
  std::string text;
  if (window.end != weir::kEndOfTime) {
    text = std::to_string(window.start.time_since_epoch() / 1s) + ".." +
           std::to_string(window.end.time_since_epoch() / 1s) + " ";
  }
  for (const std::string& row : rows) text += row;
  out.emit(text);
}

auto Spelling(const Windows& windows) {
  return weir::window_harness<std::string, std::string>(
      [&](const Letters& letters) { return letters.window(windows).process("w", Spell); });
}

TEST(ApiWindowTest, ARowBehindTheWatermarkCountsWhileItsWindowIsOpen) {
  auto test = Spelling(Windows::tumbling(10s));
  test.feed("k", "a", At(-1s));
  test.feed("k", "b", At(0s));
  test.advance_watermark(At(10s - 1us));
  test.feed("k", "c", At(4s));
  test.advance_watermark(At(10s));
  test.feed("k", "d", At(9s));
  EXPECT_THAT(test.take_timed(), ElementsAre(Pair(At(-1us), "-10..0 a"), Pair(At(10s - 1us), "0..10 bc")));
  EXPECT_THAT(test.take("late"), ElementsAre("d"));
  EXPECT_EQ(test.keys(), 0);
}

TEST(ApiWindowTest, AllowedLatenessFiresAgainUntilItIsOver) {
  auto test = Spelling(Windows::tumbling(10s).allowed_lateness(5s));
  test.feed("k", "a", At(1s));
  test.advance_watermark(At(14s));
  test.feed("k", "b", At(2s));
  test.advance_watermark(At(15s));
  test.feed("k", "c", At(3s));
  EXPECT_THAT(test.take(), ElementsAre("0..10 a", "0..10 ab"));
  EXPECT_THAT(test.take("late"), ElementsAre("c"));
  EXPECT_EQ(test.keys(), 0);
}

TEST(ApiWindowTest, ARowCountsInThoseOfItsSlidingWindowsThatAreOpen) {
  auto test = Spelling(Windows::sliding(10s, 4s));
  test.advance_watermark(At(10s));
  test.feed("k", "a", At(9s));
  test.end_input();
  EXPECT_THAT(test.take(), ElementsAre("4..14 a", "8..18 a"));
}

TEST(ApiWindowTest, ARowJoinsSessionsAndOneClosesOnlyPastItsEnd) {
  auto test = Spelling(Windows::session(5s));
  test.feed("k", "a", At(0s));
  test.feed("k", "c", At(10s));
  test.feed("k", "d", At(16s));
  test.restore(test.snapshot());
  test.feed("k", "b", At(5s));
  test.advance_watermark(At(15s));
  EXPECT_THAT(test.take(), IsEmpty());
  test.advance_watermark(At(15s + 1us));
  test.feed("k", "e", At(15s));
  test.end_input();
  EXPECT_THAT(test.take(), ElementsAre("0..15 acb", "16..21 d"));
  EXPECT_THAT(test.take("late"), ElementsAre("e"));
}

TEST(ApiWindowTest, ACountWindowClosesWhenFullAndAtTheEnd) {
  auto test = Spelling(Windows::count(2));
  for (const char* letter : {"a", "b"}) test.feed("k", letter);
  EXPECT_EQ(test.keys(), 0);
  test.feed("k", "c");
  test.end_input();
  EXPECT_THAT(test.take(), ElementsAre("ab", "c"));
}

TEST(ApiWindowTest, AnotherShapeCannotTakeOverTheState) {
  auto before = Spelling(Windows::tumbling(10s));
  auto after = Spelling(Windows::tumbling(20s));
  before.feed("k", "a", At(0s));
  after.restore(before.snapshot());
  EXPECT_THAT(ErrorOf([&] { after.end_input(); }), HasSubstr("--drop-state"));
}

// Empties the window at every second "!", and shows it a while after a "?" by event time, or after a "." by the clock.
struct Punctuation : weir::Trigger<std::string> {
  explicit Punctuation(weir::Duration wait) : delay(wait) {}

  weir::Action on_row(const std::string& row, weir::TriggerContext& context) override {
    if (row == "?") context.timer = context.time + delay;
    if (row == ".") context.clock_timer = context.now + delay;
    return row == "!" && ++bangs % 2 == 0 ? weir::Action::kFireAndPurge : weir::Action::kWait;
  }
  weir::Action on_timer(weir::TriggerContext& context) override {
    context.timer = context.time + 10 * delay;
    return weir::Action::kFire;
  }
  void merge(const Punctuation& other) { bangs += other.bangs; }

  weir::Duration delay;
  std::int32_t bangs = 0;
  WEIR_FIELDS(bangs)
};

auto Punctuated(const Windows& windows) {
  return weir::window_harness<std::string, std::string>([&](const Letters& letters) {
    return letters.window(windows).trigger(Punctuation(2s)).reduce("w", std::plus<std::string>());
  });
}

TEST(ApiWindowTest, ATriggerFiresByRowsAndByBothTimers) {
  auto test = Punctuated(Windows::tumbling(10s));
  for (const char* row : {"!", "a", "!", "?"}) test.feed("k", row, At(1s));
  EXPECT_THAT(test.take(), ElementsAre("!a!"));
  test.advance_watermark(At(3s));
  test.feed("k", ".", At(4s));
  EXPECT_THAT(test.take(), ElementsAre("?"));
  test.advance_clock(At(2s));
  test.feed("k", "b", At(4s));
  test.end_input();
  EXPECT_THAT(test.take(), ElementsAre("?.", "?.b"));
  EXPECT_EQ(test.keys(), 0);
}

TEST(ApiWindowTest, TriggersMergeWithTheirSessions) {
  auto test = Punctuated(Windows::session(5s));
  test.feed("k", "a", At(0s));
  test.feed("k", "!", At(10s));
  test.feed("k", "!", At(5s));
  test.end_input();
  EXPECT_THAT(test.take(), ElementsAre("a!!"));
}

TEST(ApiWindowTest, ARepeatingTriggerOfAGlobalWindowEndsWithTheInput) {
  auto test = Punctuated(Windows::global());
  test.feed("k", "?", At(0s));
  test.advance_watermark(At(22s));
  EXPECT_EQ(test.take().size(), 2);
  test.end_input();
  EXPECT_EQ(test.take().size(), 2);
  EXPECT_EQ(test.keys(), 0);
}

TEST(ApiWindowTest, ImpossibleShapesAreRefused) {
  EXPECT_THAT(ErrorOf([] { Windows::tumbling(0s); }), HasSubstr("size must be above 0"));
  EXPECT_THAT(ErrorOf([] { Windows::sliding(1s, 2s); }), HasSubstr("at most its size"));
  EXPECT_THAT(ErrorOf([] { Windows::sliding(10'001s, 1s); }), HasSubstr("over 10,000"));
  EXPECT_THAT(ErrorOf([] { Windows::count(0); }), HasSubstr("at least one row"));
  EXPECT_THAT(ErrorOf([] { ShapeOf(Windows::session(1s).offset(1s)); }), HasSubstr("take an offset"));
}

}  // namespace
}  // namespace api_test
