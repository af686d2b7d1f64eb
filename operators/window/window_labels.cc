#include "operators/drafts.h"
#include "operators/registry.h"
#include "operators/rows/ordered_operator.h"
#include "operators/window/window_grid.h"
#include "operators/window/window_results.h"
#include "operators/window/window_shape.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// A labelled row's event time is the last instant of its window, so it is late just when that window is closed.
Batch Labelled(Batch rows, const std::vector<Bounds>& windows) {
  std::vector<Column> labels(3, Column(TypeKind::kTimestamp));
  Column times(TypeKind::kTimestamp);
  for (const Bounds& window : windows) {
    labels[0].Append(std::max(window.start, kMinTimestamp));
    labels[1].Append(std::min(window.end, kMaxTimestamp));
    labels[2].Append(std::min(window.end, kMaxTimestamp) - kMillisecond);
    times.Append(window.end - 1);
  }
  for (Column& label : labels) rows.columns.push_back(Share(std::move(label)));
  rows.times = Share(std::move(times));
  return rows;
}

class AlignedLabels final : public Operator {
 public:
  explicit AlignedLabels(OperatorContext& context)
      : Operator(context), grid_(Unpack<proto::Window>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    Selection rows;
    std::vector<Bounds> windows;
    const auto emit = [&] {
      context().Counter("out") += std::ssize(rows);
      context().Emit(OperatorContext::kMainOutput,
                     Labelled(GatherRows(batch, std::exchange(rows, {})), std::exchange(windows, {})));
    };
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      const WindowGrid::Slice slice = grid_.SliceAt(batch.times->Get<Micros>(row));
      for (Micros end = slice.first_window; end <= slice.last_window; end = grid_.WindowAfter(end)) {
        rows.push_back(row);
        windows.push_back({grid_.StartOf(end), end});
      }
      if (rows.size() >= kBatchRows) emit();
    }
    emit();
    context().Counter("in") += static_cast<std::int64_t>(batch.rows);
  }

 private:
  const WindowGrid grid_;
};

// A key remembers the rows of its open session.
class SessionLabels final : public OrderedOperator {
 public:
  explicit SessionLabels(OperatorContext& context)
      : OrderedOperator(context, {.hold_back = 1}), gap_(Unpack<proto::Window>(context.node().settings()).size()) {}

 private:
  void Replay(std::span<Run> runs) override {
    RowDecoder closed(codec(0));
    std::vector<Bounds> windows;
    for (Run& run : runs) {
      const std::vector<StoredRow> rows = run.RememberedAndDue();
      auto first = rows.begin();
      for (auto row = first; row != rows.end(); ++row) {
        const Micros end = row->time + gap_;
        if (row + 1 == rows.end() ? end >= Clock() : (row + 1)->time <= end) continue;
        for (const Bounds bounds{first->time, end}; first <= row; ++first) {
          closed.Add(first->row);
          windows.push_back(bounds);
        }
      }
      if (first != rows.end()) run.wake = rows.back().time + gap_ + 1;
      *run.memory = WriteRows({first, rows.end()});
    }
    EmitResults(Labelled(closed.Finish(), windows));
  }

  const Micros gap_;
};

}  // namespace

NodeDraft DraftWindowLabels(const Stream& input, const proto::Window& window) {
  Stream output = input;
  for (const char* name : {"window_start", "window_end", "window_time"})
    output.schema.push_back({name, TypeKind::kTimestamp});
  if (input.revises) output.ReviseWithoutKey();
  const std::string summary = "label the rows with their " + DescribeShape(window);
  if (window.shape() == proto::Window::SESSION) {
    NodeDraft draft =
        DraftOfRows(SessionLabelsKind(), input, {window.key().begin(), window.key().end()}, output, summary);
    draft.settings = window.SerializeAsString();
    draft.calls_late = true;
    return draft;
  }
  return {.kind = WindowLabelsKind().name,
          .settings = window.SerializeAsString(),
          .outputs = {{"", output, true}},
          .counters = {"in", "out"},
          .summary = summary};
}

NodeKind WindowLabelsKind() { return {.name = "labels", .make = Make<AlignedLabels>}; }
NodeKind SessionLabelsKind() {
  return {.name = "sessions", .make = Make<SessionLabels>, .make_state_reader = MakeRowsReader};
}

}  // namespace weir
