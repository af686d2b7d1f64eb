#include "operators/join/join.h"
#include "operators/join/join_pairs.h"
#include "operators/registry.h"
#include "operators/rows/ordered_operator.h"

namespace weir {
namespace {

// A key remembers its latest right row. One at the very time of a left row holds for it already.
class TemporalJoin final : public OrderedOperator {
 public:
  explicit TemporalJoin(OperatorContext& context)
      : OrderedOperator(context, {}), settings_(Unpack<proto::Join>(context.node().settings())) {}

 private:
  bool HasSides() const override { return true; }

  void Replay(std::span<Run> runs) override {
    RowDecoder left(codec(0));
    RowDecoder right(codec(1));
    Column times(TypeKind::kTimestamp);
    JoinPairs candidates;
    for (Run& run : runs) {
      std::uint32_t decoded = kNoRow;
      auto version = run.due_on_the_right.begin();
      const auto advance_through = [&](Micros time) {
        for (; version != run.due_on_the_right.end() && version->time <= time; ++version) {
          const auto kind = static_cast<RowKind>(version->mark);
          if (kind != RowKind::kUpdateBefore) *run.memory = kind == RowKind::kDelete ? "" : version->row;
          decoded = kNoRow;
        }
      };
      for (const StoredRow& row : run.due) {
        advance_through(row.time);
        if (decoded == kNoRow && !run.memory->empty()) decoded = right.Add(*run.memory);
        candidates.Add(left.Add(row.row), decoded);
        times.Append(row.time);
      }
      advance_through(kEndOfTime);
    }
    Batch own = left.Finish();
    own.times = Share(std::move(times));
    const Batch partners = right.Finish();
    JoinPairs tested;
    for (std::uint32_t row = 0; row < own.rows; ++row) {
      if (candidates.partner[row] != kNoRow && pairs_.HasKey(0, own, row)) tested.Add(row, candidates.partner[row]);
    }
    const std::vector<char> holds = pairs_.Test(0, own, partners, tested);
    JoinPairs output;
    for (std::uint32_t row = 0, pair = 0; row < own.rows; ++row) {
      const bool was_tested = pair < tested.size() && tested.own[pair] == row;
      const bool matches = was_tested && holds[pair] != 0;
      pair += was_tested ? 1 : 0;
      if (matches || KeepsUnmatched(settings_.type(), 0)) output.Add(row, matches ? candidates.partner[row] : kNoRow);
    }
    EmitResults(pairs_.Build(0, own, partners, output));
  }

  const proto::Join settings_;
  PairBuilder pairs_{context(), settings_};
};

}  // namespace

NodeKind TemporalJoinKind() {
  return {.name = "temporal join", .make = Make<TemporalJoin>, .make_state_reader = MakeRowsReader};
}

}  // namespace weir
