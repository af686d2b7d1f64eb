// Why a job is slow: which stage the others wait for, and what that spends its time on.

#include <algorithm>

#include "coordinator/why/checks.h"
#include "coordinator/why/phrases.h"
#include "operators/registry.h"
#include "operators/source/source.pb.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// A stage is a bottleneck if a task of it is loaded for this share of its time, and its input waits for that share.
constexpr double kFullLoad = 0.75;
constexpr double kHeldBack = 0.25;
// The load is uneven if the other tasks have on average less than this much of the most loaded one's rows.
constexpr double kUneven = 0.6;
// A key or a split is hot if it has this share of the rows, and so many times those of the next.
constexpr double kHotShare = 0.4;
constexpr std::int64_t kHotLead = 3;
constexpr std::int64_t kLeastSample = 50;
// A task reports five times a second, unless one call keeps its thread.
constexpr Duration kUnresponsive(10 * kSecond);

class StageLoad {
 public:
  StageLoad(const JobFacts& facts, std::uint32_t stage, Diagnosis& diagnosis)
      : facts_(facts), activity_(*facts.activity), stage_(stage), diagnosis_(diagnosis) {}

  void Check() {
    if (CheckUnresponsive() || activity_.Watched() < 2 * kSecond) return;
    const bool is_bottleneck = task_.Load() >= kFullLoad && (IsSource() || InputHeldBack() >= kHeldBack);
    const bool is_skewed = IsSource() ? CheckHotSplit(is_bottleneck) : CheckHotKey(0, is_bottleneck);
    for (std::size_t place = 1; place < chain_.size(); ++place) CheckHotKey(place, false);
    if (!is_bottleneck) return;
    const double computing = task_.Share(Activity::kComputing) + task_.Share(Activity::kReading);
    if (task_.Share(Activity::kWriting) > std::max(computing, task_.Share(Activity::kStoring))) return BlameWriter();
    if (task_.Share(Activity::kStoring) > computing) return BlameDisk();
    if (!is_skewed) BlameComputing();
  }

 private:
  const proto::Node& NodeAt(std::size_t place) const { return activity_.plan().node(chain_[place]); }
  const std::string& NameAt(std::size_t place) const { return NodeAt(place).ledger_name(); }
  bool IsSource() const { return NodeAt(0).inputs().empty(); }
  std::string Named(const TaskWatch& task) const {
    return fmt::format("task {} of {}, on {}", task.index() + 1, tasks_.size(), task.worker());
  }

  double InputHeldBack() const {
    double most = 0;
    for (int input = 0; input < NodeAt(0).inputs_size(); ++input) {
      for (const TaskWatch& sender : activity_.TasksOf(NodeAt(0).inputs(input).node()))
        most = std::max(most, sender.ShareBehind(chain_[0], input));
    }
    return most;
  }

  double RowRate(std::size_t place) const {
    double rate = 0;
    for (const TaskWatch& task : tasks_) rate += task.RowRate(place);
    return rate;
  }

  bool IsUneven() const {
    const double own = task_.RowRate(0);
    return tasks_.size() > 1 && (RowRate(0) - own) / static_cast<double>(tasks_.size() - 1) < kUneven * own;
  }

  // The node of the stage that a count has lately grown the most for.
  std::size_t PlaceWithMost(std::int64_t (proto::NodeActivity::*count)() const) const {
    return std::ranges::max(RowRange(0, chain_.size()), {}, [&](std::size_t place) { return RateOf(place, count); });
  }
  double RateOf(std::size_t place, std::int64_t (proto::NodeActivity::*count)() const) const {
    return task_.Rate([&](const proto::Metrics& report) { return (TaskWatch::NodeIn(report, place).*count)(); });
  }

  bool CheckUnresponsive() {
    const auto stuck = std::ranges::find_if(tasks_, [&](const TaskWatch& task) {
      return task.heard_at() && facts_.now - *task.heard_at() >= kUnresponsive;
    });
    if (stuck == tasks_.end()) return false;
    diagnosis_.causes.push_back({"unresponsive_task", NameAt(0),
                                 fmt::format("{} ({}) has not reported for {}.", NameAt(0), Named(*stuck),
                                             Roughly((facts_.now - *stuck->heard_at()).count())),
                                 "Check that worker's disk, memory and cores."});
    return true;
  }

  // Ahead of a shuffle a key is in all tasks, and after it in one.
  bool CheckHotKey(std::size_t place, bool is_bottleneck) {
    std::map<std::string, double> rates;
    double runner_up = 0;
    std::int64_t sampled = 0;
    for (const TaskWatch& task : tasks_) {
      const proto::KeySample keys = task.Keys(place);
      if (keys.size() == 0) continue;
      const double rate_of_one = task.RowRate(place) / static_cast<double>(keys.size());
      rates[keys.commonest()] += rate_of_one * static_cast<double>(keys.commonest_count());
      const double second = rate_of_one * static_cast<double>(keys.runner_up_count());
      runner_up = place == 0 ? std::max(runner_up, second) : runner_up + second;
      sampled += keys.size();
    }
    if (sampled < kLeastSample || RowRate(place) <= 0) return false;
    const auto [key, rate] = *std::ranges::max_element(rates, {}, [](const auto& each) { return each.second; });
    for (const auto& other : rates) runner_up = std::max(runner_up, other.first == key ? 0 : other.second);
    const std::string fact =
        fmt::format("The key {} has about {} of the rows of {}", key, Percent(rate / RowRate(place)), NameAt(place));
    if (is_bottleneck && IsUneven() && task_.Keys(0).commonest() == key && rate >= kHotShare * task_.RowRate(0)) {
      diagnosis_.causes.push_back(
          {"hot_key", NameAt(0),
           fmt::format("{}, and they all go to {}, which is loaded {} of its time and holds the job back.", fact,
                       Named(task_), Percent(task_.Load())),
           "More parallelism cannot split one key. Add a column to the key, filter that key out, or aggregate in two "
           "steps."});
      return true;
    }
    // What a combiner passes on whole is no sample of the stream.
    const bool after_combiner = place == 0 && NodeAt(0).inputs().rbegin()->routing() == proto::BY_ENCODED_KEY;
    if (rate >= kHotShare * RowRate(place) && rate >= kHotLead * runner_up && tasks_.size() > 1 && !after_combiner) {
      diagnosis_.notes.push_back(
          {"common_key", NameAt(place),
           fact + (place == 0 ? ", and they all go to one task."
                              : ". That costs nothing, as they are aggregated before the shuffle.")});
    }
    return false;
  }

  bool CheckHotSplit(bool is_bottleneck) {
    const auto source = Unpack<proto::Source>(NodeAt(0).settings());
    // Splits that end are read one after another, so one always has the most.
    if (!source.finds_more() && !source.keeps_splits_open()) return false;
    std::vector<std::pair<const proto::SplitActivity*, const TaskWatch*>> splits;
    std::int64_t rows = 0;
    for (const TaskWatch& task : tasks_) {
      rows += task.node(0).rows();
      for (const proto::SplitActivity& split : task.node(0).splits()) splits.emplace_back(&split, &task);
    }
    if (splits.size() < 2 || rows < kLeastSample) return false;
    std::ranges::sort(splits, std::greater(), [](const auto& each) { return each.first->rows(); });
    const auto [hot, reader] = splits[0];
    const double share = static_cast<double>(hot->rows()) / static_cast<double>(rows);
    if (share < kHotShare || hot->rows() < kHotLead * splits[1].first->rows() || hot->silent_micros() >= kSilence)
      return false;
    const std::string fact =
        fmt::format("The split {} has had {} of the rows of {}", hot->split().name(), Percent(share), NameAt(0));
    if (!is_bottleneck || reader != &task_ || !IsUneven()) {
      diagnosis_.notes.push_back({"uneven_splits", NameAt(0), fact + "."});
      return false;
    }
    diagnosis_.causes.push_back(
        {"hot_partition", NameAt(0),
         fmt::format("{}, and {}, which reads it, is loaded {} of its time.", fact, Named(task_),
                     Percent(task_.Load())),
         "One task reads a split, so spread the writer's rows more evenly over the partitions."});
    return true;
  }

  // A sink or a call that waits for a service heads its stage, and queues no writes.
  void BlameWriter() {
    const std::size_t place = PlaceWithMost(&proto::NodeActivity::seen_writing);
    const std::string& name = NameAt(place);
    const bool is_sink = KindOf(NodeAt(place)).role == NodeKind::Role::kSink;
    diagnosis_.causes.push_back(
        {is_sink ? "slow_sink" : "slow_service", name,
         fmt::format("The {} {} is the bottleneck: it takes {}, and its task waits for it {} of the time.",
                     is_sink ? "sink" : "service of", name, RowsASecond(RowRate(place)),
                     Percent(task_.Share(Activity::kWriting))),
         is_sink ? "Speed up what it writes to, or send it fewer rows. If that has room for more writers, raise the "
                   "parallelism."
                 : "Speed up the service, or raise the node's concurrency or cache, or the job's parallelism."});
  }

  void BlameDisk() {
    diagnosis_.causes.push_back(
        {"slow_state", NameAt(0),
         fmt::format(
             "{} is the bottleneck: its state does not fit in memory, and {}, waits for the disk {} of its time.",
             NameAt(0), Named(task_), Percent(task_.Share(Activity::kStoring))),
         "Raise the workers' --memory, add workers, or put their state directory on a faster disk."});
  }

  void BlameComputing() {
    std::size_t place = PlaceWithMost(&proto::NodeActivity::busy_micros);
    // What is parsed aside, or computed in a function's process, is the head's work.
    if (RateOf(place, &proto::NodeActivity::busy_micros) / kSecond < task_.Share(Activity::kReading)) place = 0;
    const std::string more =
        fmt::format(R"(add workers, and raise the parallelism with "weir rescale {} P")", facts_.status.plan().name());
    if (IsSource() && place == 0) return BlameSource(more);
    const bool single = activity_.plan().plan().stages(static_cast<int>(stage_)).single();
    diagnosis_.causes.push_back(
        {"slow_operator", NameAt(place),
         fmt::format("{} is the bottleneck: it takes {}, and computing them keeps its task busy {} of the time.",
                     NameAt(place), RowsASecond(RowRate(place)), Percent(task_.Load())),
         single ? "It has no key, so one task gets all rows. Give it a key, or aggregate by a key first."
                : fmt::format("Give it less to compute, or {}.", more)});
  }

  // A backfill always goes as fast as something lets it.
  void BlameSource(const std::string& more) {
    double lag_growth = 0;
    for (const TaskWatch& task : tasks_)
      lag_growth += task.Rate([](const proto::Metrics& report) { return TaskWatch::NodeIn(report, 0).lag(); });
    const std::string fact = fmt::format("{} reads as fast as it can, {}", NameAt(0), RowsASecond(RowRate(0)));
    // At first the lag grows from nothing, as it becomes known.
    if (lag_growth <= 0 || activity_.Watched() < 10 * kSecond)
      return diagnosis_.notes.push_back(
          {"reading_at_full_speed", NameAt(0), fact + ", and nothing after it holds it back."});
    diagnosis_.causes.push_back({"falling_behind", NameAt(0),
                                 fmt::format("{}, and falls behind by {}.", fact, RowsASecond(lag_growth)),
                                 fmt::format("See that it has a split for each task, {}.", more)});
  }

  const JobFacts& facts_;
  const JobActivity& activity_;
  std::uint32_t stage_;
  Diagnosis& diagnosis_;
  const Selection& chain_ = activity_.plan().NodesOf(stage_);
  const std::vector<TaskWatch>& tasks_ = activity_.TasksOfStage(stage_);
  const TaskWatch& task_ = activity_.MostLoaded(stage_);
};

}  // namespace

// From the sinks back, as a stage can be slow because a later one is.
void CheckLoad(const JobFacts& facts, Diagnosis& diagnosis) {
  for (std::uint32_t stage = facts.activity->plan().stages(); stage-- > 0;) StageLoad(facts, stage, diagnosis).Check();
}

}  // namespace weir
