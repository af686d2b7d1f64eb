#include "operators/window/session_list.h"
#include "operators/window/window_grid.h"
#include "operators/window/window_operator.h"
#include "runtime/data/value_printer.h"

namespace weir {
namespace {

using proto::Window;

class WindowReader final : public StateReader {
 public:
  WindowReader(const proto::Node& node, const Schema& output)
      : settings_(Unpack<Window>(node.settings())),
        key_(output.begin(), output.begin() + settings_.key_size()),
        results_(output.end() - settings_.aggregates().results_size(), output.end()) {}

  std::optional<Micros> Watermark(const proto::NodeState& state) const override {
    return Unpack<proto::WindowState>(state.state()).watermark();
  }

  void Describe(KeyPrefix prefix, std::string_view key, std::string_view value, const Sink& sink) override {
    const auto entry = [&](std::string_view kind) { return StateEntry(kind).Row("key", key_, key); };
    if (prefix.family == TimerQueue::kFamily) return sink(entry("timer").Time("time", prefix.number));
    if (prefix.family == kMembersFamily) return sink(entry("distinct_value"));
    if (settings_.shape() == Window::SESSION)
      return prefix.family == kMainFamily ? DescribeSessions(entry("session"), value, sink) : sink(entry("changed"));
    if (settings_.shape() == Window::COUNT) return sink(WithAggregates(entry("window"), value));
    if (prefix.family == kMainFamily) {
      const WindowGrid::Slice slice = grid_.SliceAt(prefix.number);
      return sink(WithAggregates(
          WithBounds(entry(settings_.shape() == Window::GROUP ? "group" : "slice"), slice.start, slice.end), value));
    }
    StateEntry of_window = WithBounds(entry(prefix.family == kEmittedFamily   ? "emitted"
                                            : prefix.family == kChangedFamily ? "changed"
                                                                              : "partly_late"),
                                      grid_.StartOf(prefix.number), prefix.number);
    if (value.empty()) return sink(of_window);
    if (settings_.shape() == Window::GROUP) value.remove_prefix(sizeof(Micros));
    sink(prefix.family == kEmittedFamily ? of_window.Row("aggregates", results_, value)
                                         : WithAggregates(of_window, value));
  }

 private:
  void DescribeSessions(const StateEntry& of_key, std::string_view value, const Sink& sink) {
    std::string list(value.substr(sizeof(Micros)));
    std::vector<Session> sessions;
    SessionList(list).TakeBefore(kEndOfTime, sessions);
    for (const Session& session : sessions) {
      sink(WithAggregates(StateEntry(of_key).Time("start", session.bounds.start).Time("end", session.bounds.end),
                          session.fixed + session.bag));
    }
  }

  StateEntry WithBounds(StateEntry entry, Micros start, Micros end) const {
    if (settings_.shape() == Window::ALIGNED)
      entry.Time("start", grid_.ToInstant(start)).Time("end", grid_.ToInstant(end));
    return entry;
  }

  // What the aggregates would give if these were all the rows.
  StateEntry WithAggregates(StateEntry entry, std::string_view stored) {
    SlotArena arena(aggregation_.layout());
    const Slot slot = arena.Add(stored);
    RowErrors errors;
    const Batch results{1, aggregation_.Finish({&slot, 1}, 0, errors)};
    entry.Number("rows", Aggregation::RowsIn(slot)).Json("aggregates", RowToJson(results_, results, 0));
    return entry;
  }

  const Window settings_;
  const Schema key_;
  const Schema results_;
  const WindowGrid grid_{settings_};
  Aggregation aggregation_{settings_.aggregates()};
};

}  // namespace

std::unique_ptr<StateReader> MakeWindowReader(const PlanView& plan, std::uint32_t node) {
  return std::make_unique<WindowReader>(plan.node(node), plan.OutputSchema(node, 0));
}

}  // namespace weir
