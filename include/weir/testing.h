#pragma once

// Runs one function in the test's own process, through the same calls that the engine makes.

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/detail/test_engine.h"
#include "weir/weir.h"

namespace weir {
inline namespace v1 {

/// A harness's states, timers and waiting rows, with its watermark and its clock. Any harness can restore it.
using Snapshot = detail::NodeState;

/// Drives a function. Its clock starts at 1970, and moves only when told to. What the function throws comes out as an
/// Error; after that the harness must be restored, as a job would be.
template <typename Key, typename In, typename Out>
class Harness {
  static constexpr bool kKeyed = !std::is_same_v<Key, NoKey>;
  using Time = std::optional<Timestamp>;

 public:
  /// Only harness() and window_harness() make one.
  explicit Harness(detail::RunnerFactory factory) : engine_(std::move(factory)) {}

  /// As a node's `ordered`. Call it before the first row.
  void ordered() { engine_.Order(); }

  void feed(const Key& key, const In& row, Time time = {})
    requires kKeyed
  {
    Feed(detail::kInputSlot, key, row, time);
  }

  void feed(const In& row, Time time = {})
    requires(!kKeyed)
  {
    Feed(detail::kInputSlot, NoKey(), row, time);
  }

  /// Feeds the rows in one call, as a BatchProcess gets them. `times` has one for each, or none.
  void feed_batch(const std::vector<In>& rows, const std::vector<Timestamp>& times = {})
    requires(!kKeyed)
  {
    if (!times.empty() && times.size() != rows.size()) throw Error("a batch needs a time for each row, or none");
    engine_.Feed({detail::kInputSlot, "", {Pack(rows), times}}, detail::RowTypeOf<In>());
  }

  /// The key of a function that has none is `{}`.
  template <typename Row>
  void feed_connected(const Key& key, const Row& row, Time time = {}) {
    Feed(detail::kConnectedSlot, key, row, time);
  }

  template <typename Row>
  void feed_broadcast(const Row& row, Time time = {}) {
    Feed(detail::kBroadcastSlot, Key(), row, time);
  }

  void advance_watermark(Timestamp watermark) { engine_.MoveWatermark(watermark); }
  void advance_clock(Timestamp clock) { engine_.MoveClock(clock); }
  void end_input() { advance_watermark(kEndOfTime); }

  /// The rows that were emitted since they were last taken: the main output's, or those of one such as "late".
  template <typename Row = Out>
  std::vector<Row> take(const std::string& side = "") {
    std::vector<Row> rows;
    for (auto& [time, row] : take_timed<Row>(side)) rows.push_back(std::move(row));
    return rows;
  }

  /// The same, with their event times.
  template <typename Row = Out>
  std::vector<std::pair<Timestamp, Row>> take_timed(const std::string& side = "") {
    const detail::Type type = detail::RowTypeOf<Row>();
    detail::ColumnView view(type, "the column");
    std::vector<std::pair<Timestamp, Row>> rows;
    for (detail::PackedRows& packed : engine_.Take(side, type)) {
      // Rows may have views of these bytes.
      const detail::PackedRows& kept = taken_.emplace_back(std::move(packed));
      detail::FrameReader frame(kept.items);
      view.BindRows(frame);
      for (std::size_t i = 0; i < view.size(); ++i)
        detail::ReadRow(view, i, rows.emplace_back(kept.times[i], Row{}).second);
    }
    return rows;
  }

  /// How many keys have a state or a timer.
  std::size_t keys() const { return engine_.state().keys.size(); }

  Snapshot snapshot() const { return engine_.state(); }

  /// Goes on from the snapshot with a new object of the function. Output that was not taken is dropped.
  void restore(const Snapshot& snapshot) { engine_.Restore(snapshot); }

 private:
  template <typename Row>
  static std::string Pack(const std::vector<Row>& rows) {
    detail::ColumnBuilder builder(detail::RowTypeOf<Row>());
    for (const Row& row : rows) detail::WriteRow(builder, row);
    detail::FrameWriter frame;
    builder.MoveRowsTo(frame);
    return std::string(frame.View());
  }

  template <typename Row>
  void Feed(detail::Slot slot, const Key& key, const Row& row, Time time) {
    detail::PackedRows packed{Pack(std::vector<Row>{row}), {}};
    if (time) packed.times.push_back(*time);
    engine_.Feed({slot, Pack(std::vector<Key>{key}), std::move(packed)}, detail::RowTypeOf<Row>());
  }

  detail::TestEngine engine_;
  std::deque<detail::PackedRows> taken_;
};

/// A harness for the process function F, which is constructed from the arguments.
template <typename F, typename... Arguments>
auto harness(Arguments... arguments) {
  using Types = detail::ProcessTypes<F>;
  return Harness<typename Types::Key, typename Types::In, typename Types::Out>(
      detail::ProcessFactory<F>(std::move(arguments)...));
}

/// A harness for a window. `build` takes a KeyedStream<Key, In>, and returns the stream of the window's results.
template <typename Key, typename In, typename Build>
auto window_harness(Build build) {
  detail::JobGraph graph("");
  const auto results = build(KeyedStream<Key, In>(detail::Wiring{{&graph, {"input"}}}));
  if (graph.functions().size() != 1) throw Error("a harness runs one node, which must have a C++ function");
  return [&]<typename Out>(const Stream<Out>&) {
    return Harness<Key, In, Out>(graph.functions().begin()->second);
  }(results);
}

}  // namespace v1
}  // namespace weir
