#include "support.h"

namespace api_test {
namespace {

void EmitIt(Puppet& self, std::int64_t number) { self.emit(number); }
void SetTimerAtIt(Puppet& self, std::int64_t second) { self.set_timer(At(second * 1s)); }

TEST(ApiProcessTest, EachKeyHasItsOwnStateWhichASnapshotKeeps) {
  auto test = Drive({.row = [](Puppet& self, std::int64_t n) { self.emit(self.value.edit() += n); }});
  test.feed("a", 1);
  test.feed("b", 10);
  const weir::Snapshot snapshot = test.snapshot();
  test.feed("a", 100);
  EXPECT_THAT(test.take(), ElementsAre(1, 10, 101));
  test.restore(snapshot);
  test.feed("a", 2);
  EXPECT_THAT(test.take(), ElementsAre(3));
}

TEST(ApiProcessTest, AKeyThatHoldsNothingIsForgotten) {
  auto test = Drive({.row = [](Puppet& self, std::int64_t n) {
    n > 0 ? self.list.add(n) : self.list.clear();
    n > 0 ? self.map.set(1, "one") : self.map.erase(1);
  }});
  test.feed("a", 1);
  EXPECT_EQ(test.keys(), 1);
  test.feed("a", 0);
  EXPECT_EQ(test.keys(), 0);
}

TEST(ApiProcessTest, TimersFireOnceEachInOrderAndDateTheirRows) {
  auto test = Drive(
      {.row = [](Puppet& self, std::int64_t n) { n > 0 ? SetTimerAtIt(self, n) : self.cancel_timer(At(-n * 1s)); },
       .timer = EmitIt});
  for (const std::int64_t order : {30, 10, 20, 10, 40, -20}) test.feed("a", order, At(0s));
  test.advance_watermark(At(10s - 1us));
  EXPECT_THAT(test.take(), IsEmpty());
  test.advance_watermark(At(30s));
  EXPECT_THAT(test.take_timed(), ElementsAre(Pair(At(10s), 10), Pair(At(30s), 30)));
  test.restore(test.snapshot());
  test.end_input();
  EXPECT_THAT(test.take(), ElementsAre(40));
  EXPECT_EQ(test.keys(), 0);
}

TEST(ApiProcessTest, ClockTimersFollowTheClockAndNotTheEndOfInput) {
  auto test = Drive(
      {.row = [](Puppet& self, std::int64_t n) { self.set_clock_timer(self.now() + n * 1s); }, .clock_timer = EmitIt});
  test.advance_watermark(At(7s));
  test.feed("a", 5);
  test.feed("a", 9);
  test.advance_clock(At(5s));
  test.end_input();
  EXPECT_THAT(test.take_timed(), ElementsAre(Pair(At(7s), 5)));
}

TEST(ApiProcessTest, AChainOfTimersRunsOnAfterTheInputButNotForEver) {
  auto finite = Drive({.row = SetTimerAtIt, .timer = [](Puppet& self, std::int64_t n) {
                         n < 500 ? SetTimerAtIt(self, n + 1) : self.emit(n);
                       }});
  finite.feed("a", 1);
  finite.end_input();
  EXPECT_THAT(finite.take(), ElementsAre(500));

  auto endless = Drive({.row = SetTimerAtIt, .timer = [](Puppet& self, std::int64_t n) { SetTimerAtIt(self, n + 1); }});
  endless.feed("a", 1);
  EXPECT_EQ(ErrorOf([&] { endless.advance_watermark(At(150'000s)); }), "");
  EXPECT_THAT(ErrorOf([&] { endless.end_input(); }), HasSubstr("set none once input_ended() is true"));

  auto stuck = Drive({.row = SetTimerAtIt, .timer = SetTimerAtIt});
  stuck.feed("a", 1);
  EXPECT_THAT(ErrorOf([&] { stuck.advance_watermark(At(1s)); }), HasSubstr("without moving on"));
}

TEST(ApiProcessTest, OrderedRowsTimersAndBroadcastsComeByTime) {
  auto test = Drive({.row =
                         [](Puppet& self, std::int64_t n) {
                           self.emit(n + self.shared.get());
                           if (n == 1) SetTimerAtIt(self, 3);
                         },
                     .timer = [](Puppet& self, std::int64_t n) { self.emit(-n); },
                     .broadcast = [](Puppet& self, std::int64_t n) { self.shared.edit() = n; }});
  test.ordered();
  test.feed("a", 3, At(3s));
  test.feed_broadcast(std::int64_t{100}, At(2s));
  test.feed("a", 1, At(1s));
  test.advance_watermark(At(3s));
  EXPECT_THAT(test.take(), ElementsAre(1, -3));
  test.restore(test.snapshot());
  test.feed("a", 2, At(2s));
  test.end_input();
  EXPECT_THAT(test.take(), ElementsAre(103));
  EXPECT_THAT(test.take("late"), ElementsAre(2));
}

void WriteOrReport(Puppet& self, std::int64_t n) {
  if (n == 0) {
    std::string held = std::to_string(self.value.get().value_or(0)) + "|";
    for (const std::int64_t element : self.list.get()) held += std::to_string(element);
    held += "|";
    for (const auto& [key, text] : self.map.get()) held += text;
    return self.notes.emit(held);
  }
  self.value.set(n);
  self.list.add(n);
  self.map.set(-n, std::to_string(n));
}

TEST(ApiProcessTest, EachElementLivesFromItsLastWrite) {
  auto test = Drive({.row = WriteOrReport, .time_to_live = 10s});
  const auto write_at = [&](weir::Duration clock, std::int64_t n) {
    test.advance_clock(At(clock));
    test.feed("a", n);
  };
  write_at(0s, 1);
  write_at(1s, 2);
  write_at(5s, 1);
  write_at(10s - 1us, 0);
  write_at(10s, 0);
  write_at(11s, 0);
  EXPECT_THAT(test.take<std::string>("notes"), ElementsAre("1|121|21", "1|21|21", "1|1|1"));
  test.advance_clock(At(15s));
  EXPECT_EQ(test.keys(), 0);
}

TEST(ApiProcessTest, NewCodeMayAddOrRemoveATimeToLive) {
  auto lasting = Drive({.row = WriteOrReport});
  auto expiring = Drive({.row = WriteOrReport, .time_to_live = 10s});
  lasting.feed("a", 1);
  lasting.advance_clock(At(100s));
  expiring.restore(lasting.snapshot());
  expiring.feed("a", 0);
  lasting.restore(expiring.snapshot());
  expiring.advance_clock(At(110s));
  EXPECT_THAT(expiring.take<std::string>("notes"), ElementsAre("1|1|1"));
  EXPECT_EQ(expiring.keys(), 0);
  lasting.advance_clock(At(110s));
  lasting.feed("a", 0);
  EXPECT_THAT(lasting.take<std::string>("notes"), ElementsAre("1|1|1"));
}

TEST(ApiProcessTest, MisuseIsNamed) {
  const auto on_broadcast = [](const Puppet::Script& script) {
    return ErrorOf([&] { Drive({.broadcast = script}).feed_broadcast(std::int64_t{1}); });
  };
  const auto on_row = [](const Puppet::Script& script) {
    return ErrorOf([&] { Drive({.row = script}).feed("a", 1); });
  };
  EXPECT_THAT(on_broadcast(EmitIt), HasSubstr("emit() is only for a row or a timer"));
  EXPECT_THAT(on_broadcast(SetTimerAtIt), HasSubstr("a timer is only for a row or a timer"));
  EXPECT_THAT(on_broadcast([](Puppet& self, auto) { self.now(); }), HasSubstr("now() is only for a row or a timer"));
  EXPECT_THAT(on_broadcast(WriteOrReport), HasSubstr("the state \"value\" is only for a row or a timer"));
  EXPECT_THAT(on_row([](Puppet& self, auto) { self.shared.edit(); }), HasSubstr("only in on_broadcast()"));
  EXPECT_THAT(on_row([](Puppet& self, auto) { self.time(); }), HasSubstr("time() needs event time"));
  EXPECT_THAT(on_row([](Puppet& self, auto) { const weir::ValueState<std::int64_t> local(&self, "local"); }),
              HasSubstr("\"local\" is made too late"));
  EXPECT_THAT(on_row([](Puppet&, auto) { throw 1; }), HasSubstr("no std::exception"));
  EXPECT_THAT(ErrorOf([] { Drive({.time_to_live = 0s}); }), HasSubstr("time to live of the state \"value\""));
  EXPECT_THAT(ErrorOf([] { Drive({}).take("nothing"); }), HasSubstr("no output \"nothing\""));
}

struct Line {
  std::string item;
  double price = 0;
  std::optional<std::int32_t> count;
  WEIR_FIELDS(item, price, count)
};

class Bill : public weir::BatchProcess<Line, double> {
  void on_batch(const weir::Batch<Line>& batch) override {
    const std::span<const std::string_view> items = batch.column(&Line::item);
    const std::span<const double> prices = batch.column(&Line::price);
    const std::span<const std::optional<std::int32_t>> counts = batch.column(&Line::count);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      counts[i] ? emit(i, prices[i] * *counts[i]) : emit(i, uncounted_, std::string(items[i]));
    }
  }

  weir::SideOutput<std::string> uncounted_{this, "uncounted"};
};

TEST(ApiProcessTest, ABatchGivesItsColumnsAndEachResultKeepsItsRowsTime) {
  auto test = weir::harness<Bill>();
  test.feed_batch({{"tea", 1.5, 2}, {"air", 9, {}}, {"jam", 4, 1}}, {At(3s), At(1s), At(2s)});
  EXPECT_THAT(test.take_timed(), ElementsAre(Pair(At(3s), 3.0), Pair(At(2s), 4.0)));
  EXPECT_THAT(test.take_timed<std::string>("uncounted"), ElementsAre(Pair(At(1s), "air")));
}

}  // namespace
}  // namespace api_test
