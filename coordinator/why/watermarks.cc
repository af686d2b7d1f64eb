// Why a window waits: which one is next, and which split holds its watermark.

#include <algorithm>
#include <set>

#include "coordinator/monitor/user_graph.h"
#include "coordinator/why/checks.h"
#include "coordinator/why/phrases.h"
#include "operators/registry.h"
#include "operators/source/source.pb.h"
#include "operators/window/window.pb.h"
#include "runtime/time/duration.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr Micros kStalled = 5 * kSecond;

struct SourceSplit {
  std::uint32_t source;
  const TaskWatch* task;
  const proto::SplitActivity* shown;

  Micros watermark() const { return shown->split().has_watermark() ? shown->split().watermark() : kBeginningOfTime; }
  bool IsSilent() const { return shown->silent_micros() >= kSilence; }
};

std::optional<proto::Due> EarliestDue(const JobActivity& activity, const UserGraph::Node& node) {
  std::optional<proto::Due> earliest;
  for (std::uint32_t part = node.first; part <= node.last; ++part) {
    for (const TaskWatch& task : activity.TasksOf(part)) {
      const proto::NodeActivity& shown = task.node(activity.PlaceOf(part));
      if (shown.has_due() && (!earliest || shown.due().time() < earliest->time())) earliest = shown.due();
    }
  }
  return earliest;
}

/// One node's wait for its watermark.
class Wait {
 public:
  Wait(const JobFacts& facts, const UserGraph& graph, const UserGraph::Node& node, proto::Due due)
      : facts_(facts), graph_(graph), node_(graph.at(node.own)), due_(std::move(due)), sources_(graph.SourcesOf(node)) {
    if (node_.kind() == WindowKind().name) window_ = Unpack<proto::Window>(node_.settings());
    for (const std::uint32_t source : sources_) {
      for (const TaskWatch& task : facts.activity->TasksOf(source)) {
        for (const proto::SplitActivity& shown : task.node(0).splits()) {
          if (SettingsOf(source).time() == proto::Source::EVENT) splits_.push_back({source, &task, &shown});
        }
      }
    }
    std::ranges::stable_sort(splits_, {}, [](const SourceSplit& split) {
      return std::tuple(split.shown->idle(), split.watermark(), -split.shown->silent_micros());
    });
  }

  /// The same for all nodes that wait for the same thing.
  const void* Subject() const {
    return WaitsForRows() && Holder() != nullptr ? Holder()->shown : static_cast<const void*>(&node_);
  }

  void Explain(Diagnosis& diagnosis) const {
    if (!WaitsForRows()) return ExplainOtherClock(diagnosis);
    const SourceSplit* holder = Holder();
    // Then the watermark is on its way, and no split is to blame.
    if (holder != nullptr && holder->watermark() >= due_.time())
      return diagnosis.notes.push_back({"next_window", node_.name(), Next() + "."});
    if (holder != nullptr && holder->IsSilent() && LeadingWatermark() >= due_.time())
      return diagnosis.causes.push_back(SilentSplit(*holder));
    if (IsOverdue() && IsInputQuiet()) return diagnosis.causes.push_back(QuietInput());
    if (IsOverdue() && holder != nullptr && StandsStillThoughRead(*holder))
      return diagnosis.causes.push_back(Stalled(*holder));
    diagnosis.notes.push_back({"next_window", node_.name(),
                               holder == nullptr ? Next() + "." : fmt::format("{}. {}.", Next(), Holds(*holder))});
  }

 private:
  const proto::Source& SettingsOf(std::uint32_t source) const {
    const auto [place, is_new] = settings_.try_emplace(source);
    if (is_new) place->second = Unpack<proto::Source>(graph_.at(source).settings());
    return place->second;
  }

  bool GoesByClock() const {
    return (window_ && window_->processing_time()) || std::ranges::none_of(sources_, [&](std::uint32_t source) {
             return SettingsOf(source).time() == proto::Source::EVENT;
           });
  }
  bool WaitsForEnd() const { return facts_.status.plan().batch() || due_.time() == kEndOfTime; }
  bool WaitsForRows() const { return !WaitsForEnd() && !GoesByClock(); }

  const SourceSplit* Holder() const { return splits_.empty() || splits_[0].shown->idle() ? nullptr : splits_.data(); }
  Micros LeadingWatermark() const { return std::ranges::max(splits_, {}, &SourceSplit::watermark).watermark(); }
  std::uint32_t MainSource() const { return splits_.empty() ? sources_.back() : splits_[0].source; }

  // The time of the row that would end the wait.
  Micros NeededTime() const { return std::min(due_.time() + SettingsOf(MainSource()).delay_micros(), kMaxTimestamp); }

  // A join's timers may only free rows, and then nobody waits for them.
  bool IsOverdue() const { return node_.kind() != JoinKind().name && facts_.wall_clock >= NeededTime() + kSilence; }

  // Splits that have ended are not shown, so with none the watermark tells how long it has been.
  Micros QuietFor() const {
    Micros quiet = INT64_MAX;
    for (const SourceSplit& split : splits_) quiet = std::min(quiet, split.shown->silent_micros());
    if (!splits_.empty()) return quiet;
    for (const TaskWatch& task : facts_.activity->TasksOf(MainSource())) quiet = std::min(quiet, task.WatermarkStill());
    return quiet;
  }
  bool IsInputQuiet() const { return QuietFor() >= kSilence; }

  static bool StandsStillThoughRead(const SourceSplit& holder) {
    return holder.task->WatermarkStill() >= kStalled && holder.shown->silent_micros() < kSecond &&
           holder.task->RowRate(0) > 0 && holder.task->Share(Activity::kIdle) > 0.5;
  }

  std::string Next() const {
    const std::string end = FormatTimestamp(due_.time());
    if (due_.has_window_start())
      return fmt::format("The next window of {}, from {}, closes when the watermark reaches {}", node_.name(),
                         FormatTimestamp(std::max(due_.window_start(), kMinTimestamp)), end);
    return fmt::format("{} holds {} until the watermark passes {}", node_.name(), window_ ? "a session" : "rows", end);
  }

  std::string Holds(const SourceSplit& holder) const {
    const Micros silence = holder.shown->silent_micros();
    return fmt::format(
        "The split {} of {} holds it {}{}", holder.shown->split().name(), graph_.at(holder.source).name(),
        IsValidTimestamp(holder.watermark()) ? "at " + FormatTimestamp(holder.watermark())
                                             : "back, as it has given no time yet",
        silence < kSilence ? ""
                           : fmt::format(", and has been silent for {}, since {}", Roughly(silence),
                                         FormatTimestamp(FloorTo(facts_.wall_clock - silence, kSecond))));
  }

  Diagnosis::Finding SilentSplit(const SourceSplit& holder) const {
    const proto::Source& source = SettingsOf(holder.source);
    const std::string& name = graph_.at(holder.source).name();
    return {"silent_split", name,
            fmt::format("{}. {}, while another has reached {}.", Next(), Holds(holder),
                        FormatTimestamp(LeadingWatermark())),
            source.has_idle_after_micros()
                ? fmt::format(R"(It lets go once it has been silent for {}; lower "idle_after" to wait less.)",
                              FormatDuration(source.idle_after_micros()))
                : fmt::format(R"(To go on without a silent split, set "idle_after: 30s" under "time" of {} (in SQL, )"
                              "'table.exec.source.idle-timeout').",
                              name)};
  }

  Diagnosis::Finding QuietInput() const {
    const std::string& name = graph_.at(MainSource()).name();
    const std::string fact = Holder() == nullptr ? fmt::format("{} has had no row for {}", name, Roughly(QuietFor()))
                                                 : Holds(*Holder()) + (splits_.size() > 1 ? ", like all others" : "");
    const std::string row = SettingsOf(MainSource()).has_punctuation() ? "a punctuation row" : "a row";
    return {"quiet_input", name, fmt::format("{}. {}.", Next(), fact),
            fmt::format(R"(Only {} dated {} or later moves it that far. {}"weir stop {} --drain" closes all for good.)",
                        row, FormatTimestamp(NeededTime()),
                        window_ && window_->emit_every_micros() == 0
                            ? R"(Set "emit_every" on the window to see results before then; )"
                            : "",
                        facts_.status.plan().name())};
  }

  Diagnosis::Finding Stalled(const SourceSplit& holder) const {
    return {"stalled_watermark", graph_.at(holder.source).name(),
            fmt::format("{}. {}, and it has not moved for {}, though rows are read.", Next(), Holds(holder),
                        Roughly(holder.task->WatermarkStill())),
            SettingsOf(holder.source).has_punctuation()
                ? R"(No row has matched "punctuation" in that time; check that expression.)"
                : R"(None of them is later than the latest so far; check "time.column", and the writer's clock.)"};
  }

  void ExplainOtherClock(Diagnosis& diagnosis) const {
    if (!WaitsForEnd()) {
      return diagnosis.notes.push_back({"next_window", node_.name(),
                                        fmt::format("{} goes by the clock, and its next result is due at {}.",
                                                    node_.name(), FormatTimestamp(due_.time()))});
    }
    if (window_ && window_->emit_every_micros() > 0) return;
    diagnosis.notes.push_back({"waits_for_end", node_.name(),
                               fmt::format("{} gives its results only when all input has ended.", node_.name()),
                               facts_.status.plan().batch() ? "" : R"(Set "emit_every" to see them before then.)"});
  }

  const JobFacts& facts_;
  const UserGraph& graph_;
  const proto::Node& node_;
  proto::Due due_;
  std::vector<std::uint32_t> sources_;
  std::optional<proto::Window> window_;
  mutable std::map<std::uint32_t, proto::Source> settings_;
  // The one that holds the watermark first.
  std::vector<SourceSplit> splits_;
};

}  // namespace

// Of the nodes that wait for one split, only one is named: the first for which that is a trouble, or else the first.
void CheckWatermarks(const JobFacts& facts, Diagnosis& diagnosis) {
  const UserGraph graph(facts.status.plan());
  std::set<const void*> blamed;
  std::vector<std::pair<const void*, Diagnosis::Finding>> notes;
  for (const UserGraph::Node& node : graph.nodes()) {
    const std::optional<proto::Due> due = EarliestDue(*facts.activity, node);
    if (!due) continue;
    const Wait wait(facts, graph, node, *due);
    Diagnosis own;
    wait.Explain(own);
    if (!own.causes.empty() && blamed.insert(wait.Subject()).second) diagnosis.causes.push_back(own.causes[0]);
    if (!own.notes.empty()) notes.emplace_back(wait.Subject(), own.notes[0]);
  }
  for (const auto& [subject, note] : notes) {
    if (blamed.insert(subject).second) diagnosis.notes.push_back(note);
  }
}

}  // namespace weir
