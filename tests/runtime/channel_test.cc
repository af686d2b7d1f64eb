#include <gmock/gmock.h>

#include "runtime/base/hash.h"
#include "runtime/net/handshake.h"
#include "runtime/task/input_gate.h"
#include "runtime/task/output_gate.h"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Two stages of two tasks, with a shuffle between them.
PlanView Shuffle() {
  proto::Plan plan;
  ToFields({{"k", TypeKind::kBigInt}}, *plan.add_nodes()->add_outputs()->mutable_fields());
  plan.mutable_nodes(0)->mutable_outputs(0)->add_used(true);
  proto::Node& keyed = *plan.add_nodes();
  keyed.set_stage(1);
  keyed.add_inputs()->set_routing(proto::BY_KEY);
  keyed.mutable_inputs(0)->add_key(0);
  plan.add_stages();
  plan.add_stages();
  return {plan, 2};
}

Batch RowsOfKey(std::int64_t key, std::size_t rows) { return {rows, {Repeat(TypeKind::kBigInt, key, rows)}}; }

std::string Describe(const Message& message) {
  if (const auto* batch = std::get_if<Batch>(&message)) return fmt::format("rows {}", batch->rows);
  if (const auto* barrier = std::get_if<Barrier>(&message)) return fmt::format("barrier {}", barrier->checkpoint);
  const Progress progress = std::get<Progress>(message);
  return progress.watermark == kEndOfTime
             ? "end"
             : fmt::format("{} {}", progress.idle ? "idle" : "watermark", progress.watermark);
}

struct RecordedChannels final : Channels {
  void Send(Delivery delivery) override { sent[delivery.channel.to].push_back(Describe(delivery.message)); }
  void Grant(const ChannelId& /*channel*/, std::int64_t credits) override { granted += credits; }

  std::map<std::uint32_t, std::vector<std::string>> sent;
  std::int64_t granted = 0;
};

class InputGateTest : public testing::Test {
 protected:
  // What the gate lets through after a message from one sender.
  std::vector<std::string> After(std::uint32_t from, Message message, std::int64_t cost = 0) {
    gate_.Receive({{1, 0, from, 0}, std::move(message), cost});
    std::vector<std::string> events;
    while (const auto event = gate_.Next(now_)) events.push_back(Describe(event->message));
    return events;
  }

  std::int64_t granted() const { return network_.granted; }

  // Both senders read for a second, and then the first gets `lead` ahead. Returns whether it is given credits.
  bool LeaderGoesOn(Micros lead, bool last_has_backlog = true, bool short_of_memory = false) {
    gate_.KeepSendersInStep(true);
    for (Micros time = 0; time <= kMinute; time += kSecond) {
      now_ += Duration(kSecond / 60);
      After(0, Progress{time, false, true});
      After(1, Progress{time, false, last_has_backlog});
    }
    After(0, Progress{kMinute + lead, false, true});
    gate_.HoldBackLeaders(now_, short_of_memory);
    const std::int64_t before = granted();
    After(0, RowsOfKey(0, 1), MostCredits(2));
    return granted() > before;
  }

  bool IsReleasedAfter(Duration wait) {
    const std::int64_t before = granted();
    return !gate_.HoldBackLeaders(now_ += wait, false) && granted() > before;
  }

  // The credits that a sender has once it has kept a receiver busy for ten seconds.
  std::int64_t CreditsAt(std::int64_t rows_per_second) {
    for (std::int64_t rows = 0; rows < 10 * rows_per_second; rows += 10) {
      now_ += Duration(10 * kSecond / rows_per_second);
      After(0, RowsOfKey(0, 10), 10);
      spent_ += 10;
    }
    return kLeastCredits + granted() - spent_;
  }

 private:
  PlanView plan_ = Shuffle();
  Instant now_;
  std::int64_t spent_ = 0;
  RecordedChannels network_;
  InputGate gate_{plan_, plan_.ChannelsInto(1, 0), network_};
};

TEST_F(InputGateTest, WhatFollowsABarrierWaitsForAllChannelsAndKeepsItsCredits) {
  EXPECT_THAT(After(0, Barrier{7}), IsEmpty());
  EXPECT_THAT(After(0, RowsOfKey(0, 1), kLeastCredits), IsEmpty());
  EXPECT_THAT(After(1, RowsOfKey(0, 2)), ElementsAre("rows 2"));
  EXPECT_EQ(granted(), 0);
  EXPECT_THAT(After(1, Barrier{7}), ElementsAre("barrier 7", "rows 1"));
  EXPECT_EQ(granted(), kLeastCredits);
}

TEST_F(InputGateTest, CreditsCoverATenthOfASecondOfTheReceiversWork) {
  using testing::AllOf, testing::Ge, testing::Le;
  EXPECT_THAT(CreditsAt(200'000), AllOf(Ge(MostCredits(2) / 2), Le(MostCredits(2))));
  EXPECT_THAT(CreditsAt(10'000), AllOf(Ge(500), Le(1010)));
  EXPECT_THAT(CreditsAt(200), AllOf(Ge(kLeastCredits / 2), Le(kLeastCredits)));
}

TEST_F(InputGateTest, SlowestChannelHoldsTheWatermarkUntilItIsIdle) {
  EXPECT_THAT(After(0, Progress{30}), IsEmpty());
  EXPECT_THAT(After(1, Progress{10}), ElementsAre("watermark 10"));
  EXPECT_THAT(After(1, Progress{10, true}), ElementsAre("watermark 30"));
  EXPECT_THAT(After(1, Progress{20}), IsEmpty());
}

TEST_F(InputGateTest, EndOfOneChannelIsNotTheEndWhileAnotherIsIdle) {
  EXPECT_THAT(After(0, Progress{10, true}), IsEmpty());
  EXPECT_THAT(After(1, Progress{kEndOfTime}), ElementsAre("idle 10"));
  EXPECT_THAT(After(0, Progress{kEndOfTime}), ElementsAre("end"));
}

TEST_F(InputGateTest, SourceThatIsAheadWaitsUntilTheLastHasCaughtUp) {
  EXPECT_FALSE(LeaderGoesOn(10 * kSecond));
  EXPECT_FALSE(IsReleasedAfter(Duration(kMillisecond)));
  After(1, Progress{kMinute + 10 * kSecond, false, true});
  EXPECT_TRUE(IsReleasedAfter(Duration(kMillisecond)));
}

TEST_F(InputGateTest, SourceThatIsAheadWaitsForNoneThatStandsStill) {
  EXPECT_FALSE(LeaderGoesOn(10 * kSecond));
  EXPECT_TRUE(IsReleasedAfter(SenderRace::kPatience));
}

TEST_F(InputGateTest, SourceThatIsAheadHoldsUpNoBarrier) {
  EXPECT_FALSE(LeaderGoesOn(10 * kSecond));
  After(1, Barrier{1});
  EXPECT_TRUE(IsReleasedAfter({}));
}

TEST_F(InputGateTest, SourceGoesOnWithASmallLeadOrAheadOfALiveOne) {
  EXPECT_TRUE(LeaderGoesOn(100 * kMillisecond));
  EXPECT_TRUE(LeaderGoesOn(10 * kSecond, false));
}

TEST_F(InputGateTest, SourceOfOtherTimesGoesOnWhileThereIsMemory) {
  EXPECT_TRUE(LeaderGoesOn(kDay));
  EXPECT_FALSE(LeaderGoesOn(kDay, true, true));
}

TEST(WatermarkMergerTest, GivesTheLeastOfAnyNumberOfInputs) {
  for (std::size_t count = 1; count < 12; ++count) {
    WatermarkMerger merger(count);
    std::vector<Micros> watermarks(count, kBeginningOfTime);
    for (Micros time = 0; time < 100; ++time) {
      const std::size_t input = Hash(BytesOf(time)) % count;
      const Micros before = std::ranges::min(watermarks);
      watermarks[input] = time;
      ASSERT_EQ(merger.Advance(input, {time}), std::ranges::min(watermarks) != before);
      ASSERT_EQ(merger.merged().watermark, std::ranges::min(watermarks));
    }
  }
}

TEST(OutputGateTest, WatermarksAreSpacedOutButTheEndIsNot) {
  const PlanView plan = Shuffle();
  RecordedChannels network;
  OutputGate gate(plan, plan.ChannelsFrom(0, 1, 0), network);
  gate.Grant(0, MostCredits(2));
  gate.Advance({1});
  EXPECT_EQ(gate.Flush({}), std::nullopt);
  gate.Advance({2});
  const Instant again = gate.Flush({}).value_or(Instant());
  gate.Advance({3});
  EXPECT_EQ(gate.Flush(again), std::nullopt);
  gate.Advance({kEndOfTime});
  EXPECT_EQ(gate.Flush(again), std::nullopt);
  EXPECT_THAT(network.sent[0], ElementsAre("watermark 1", "watermark 3", "end"));
}

TEST(OutputGateTest, ChannelWithoutCreditsHoldsItsOwnMessagesInOrderAndNoOthers) {
  const PlanView plan = Shuffle();
  RecordedChannels network;
  OutputGate gate(plan, plan.ChannelsFrom(0, 1, 0), network);
  gate.Push(RowsOfKey(1, kLeastCredits));
  ASSERT_EQ(network.sent.size(), 1);
  const std::uint32_t owner = network.sent.begin()->first;
  network.sent.clear();

  gate.Push(RowsOfKey(1, 2));
  gate.Advance({5});
  gate.Push(RowsOfKey(1, 3));
  gate.Advance({6});
  gate.SendBarrier({1});
  EXPECT_TRUE(gate.Congested());
  EXPECT_THAT(network.sent[owner], IsEmpty());
  EXPECT_THAT(network.sent[1 - owner], ElementsAre("watermark 6", "barrier 1"));

  gate.Grant(owner, MostCredits(2));
  EXPECT_FALSE(gate.Congested());
  EXPECT_THAT(network.sent[owner], ElementsAre("rows 2", "rows 3", "watermark 6", "barrier 1"));
}

TEST(HandshakeTest, OnlyTheSameSecretInTheOtherRoleIsAccepted) {
  const auto accepts = [](const std::string& secret, bool calling) {
    Handshake listener("secret", false, false);
    Handshake other(secret, calling, false);
    listener.Answer(other.greeting());
    return listener.Verify(other.Answer(listener.greeting()));
  };
  EXPECT_TRUE(accepts("secret", true));
  EXPECT_FALSE(accepts("guess", true));
  EXPECT_FALSE(accepts("secret", false));
}

}  // namespace
}  // namespace weir
