#include "tests/sim/simulation.h"

#include "runtime/base/text.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr int kCoordinator = SimCluster::kCoordinator;
constexpr int kMaxFaults = 9;
constexpr int kMaxSubmissions = 20;

// An upgrade to this fails at its first row.
constexpr std::string_view kBadOperator =
    "  bad: {from: src, filter: 'cast(cast(ts as string) as int) > 0'}\nsinks:\n  worse: {from: bad, connector: "
    "blackhole}\n";

std::string Difference(const std::map<std::string, Words>& tables,
                       const std::map<std::pair<std::string, std::string>, std::int64_t>& ledger,
                       const Simulation::Outcome& found) {
  if (!found.failure.empty()) return found.failure;
  for (const auto& [sink, rows] : tables) {
    if (found.tables.at(sink) != rows)
      return fmt::format("{} should be\n{}\nand is\n{}", sink, Join(rows, "\n"), Join(found.tables.at(sink), "\n"));
  }
  for (const auto& [counter, count] : ledger) {
    if (found.ledger.at(counter) != count)
      return fmt::format("{}.{} should be {}, and is {}", counter.first, counter.second, count,
                         found.ledger.at(counter));
  }
  return "";
}

}  // namespace

std::string Simulation::Check(std::uint64_t seed, bool disk_in_memory) {
  Simulation undisturbed(seed, true);
  const Outcome calm = undisturbed.Run(false);
  std::string difference = Difference(undisturbed.model_.tables, undisturbed.model_.ledger, calm);
  Words story{"no faults"};
  if (difference.empty()) {
    const Outcome disturbed = Simulation(seed, disk_in_memory).Run(true);
    difference = Difference(calm.tables, calm.ledger, disturbed);
    story = disturbed.story;
  }
  if (difference.empty()) return "";
  return fmt::format("seed {}: {}\n\n{}{}\n{}", seed, difference, undisturbed.job_.batch ? "# with --batch\n" : "",
                     undisturbed.yaml_, Join(story, "\n"));
}

// With next to no memory, every step spills.
Simulation::Simulation(std::uint64_t seed, bool disk_in_memory)
    : random_(seed),
      disk_in_memory_(disk_in_memory),
      cluster_(
          {seed, workers_, static_cast<std::uint32_t>(1 + Below(2)), Below(4) == 0 ? 1 : 1 << 20, disk_in_memory}) {
  for (std::size_t split = 0; split < job_.splits.size(); ++split) {
    std::string text;
    for (const DrawnJob::Row& row : job_.splits[split]) text += DrawnJob::ToJson(row) + "\n";
    cluster_.files().Write(fmt::format("in-{}.jsonl", split), text);
  }
  const int interval = 2 + Below(40);
  const int keep = 1 + Below(2);
  const int batch_rows = 1 << Below(8);
  yaml_ = fmt::format("checkpoint: {{interval: {}ms, keep: {}}}\nrestart: {{attempts: 100}}\nbatch_rows: {}\n{}",
                      interval, keep, batch_rows, job_.Yaml(Below(5) == 0 ? 1'000'000 : 1500));
  cluster_.SetHook([this](bool, std::string_view, const std::string&) {
    if (steps_to_failure_ > 0) --steps_to_failure_;
    if (steps_to_failure_ != 0 || failures_in_store_ == 0) return true;
    --failures_in_store_;
    throw Error(Fault::kTransient, "Input/output error");
  });
  if (!disk_in_memory) return;
  cluster_.memory_disk().OnRename([this](const std::string& path, const std::string& bytes) {
    if (NameOf(path).starts_with("part-") && published_.try_emplace(path, bytes).first->second != bytes)
      outcome_.failure = path + " was published twice, with other rows";
  });
}

Simulation::Outcome Simulation::Run(bool with_faults) {
  FakeWorld& world = cluster_.world();
  Resubmit();
  int faults = with_faults ? 1 + Below(kMaxFaults) : 0;
  const bool ends_in_the_dark = with_faults && disk_in_memory_ && Below(3) == 0;
  for (int submissions = 0; outcome_.failure.empty();) {
    const bool ended =
        world.RunUntil([&] { return cluster_.Ended(); }, faults > 0 ? UpTo(Below(3) == 0 ? 5ms : 80ms) : 10min);
    if (ended && cluster_.job().state() == proto::FINISHED) break;
    const std::string error = ended ? cluster_.job().Status().job.record.error() : "";
    if (!error.empty() && !error.starts_with("bad: ")) {
      outcome_.failure = "the job failed: " + error;
    } else if (ended && ++submissions < kMaxSubmissions) {
      Resubmit();
    } else if (!ended && faults-- > 0) {
      Disturb();
    } else {
      outcome_.failure = "the job does not finish: " + cluster_.job().Status().last_failure;
    }
  }
  if (ends_in_the_dark && outcome_.failure.empty()) {
    failures_in_store_ = 0;
    CutPower();
    if (cluster_.Finish() != proto::FINISHED) outcome_.failure = "the job had finished, and after a power cut has not";
  }
  if (outcome_.failure.empty()) ReadResults();
  outcome_.trace = world.trace();
  return outcome_;
}

void Simulation::Disturb() {
  switch (Below(10)) {
    case 0:
      return disk_in_memory_ ? CutPower() : DisturbProcess(kCoordinator);
    case 1:
      steps_to_failure_ = Below(30);
      failures_in_store_ = 1 + Below(3);
      return Tell(fmt::format("the disk fails {} after {}", Plural(failures_in_store_, "time"),
                              Plural(steps_to_failure_, "step")));
    case 2:
    case 3:
      return AskForChange();
    case 4:
    case 5:
      return DisturbProcess(kCoordinator);
    default:
      return DisturbProcess(Below(workers_));
  }
}

void Simulation::DisturbProcess(int index) {
  FakeWorld::Process& process = cluster_.process(index);
  const std::string name = index == kCoordinator ? "the coordinator" : fmt::format("w{}", index);
  // Some are short, and some outlast the patience of the others.
  const Duration span = UpTo(Below(3) > 0 ? 20ms : index == kCoordinator && Below(4) == 0 ? 12s : 5s);
  switch (Below(index == kCoordinator ? 6 : 7)) {
    case 6:
      if (!process.alive() || process.paused()) return;
      Tell(name + " leaves, and is back soon after");
      return cluster_.Drain(index, span);
    case 0:
      Tell("a link of " + name + " breaks");
      return process.BreakSomeLink();
    case 1:
      Tell(fmt::format("{} pauses for {} us", name, span.count()));
      process.Pause();
      return cluster_.After(span, [paused = process.shared_from_this()] { paused->Resume(); });
    case 2:
    case 3: {
      const int steps = Below(25);
      Tell(fmt::format("{} dies after {}", name, Plural(steps, "step")));
      cluster_.CrashAfter(index, steps);
      // The coordinator's death between two steps is at its worst if the power goes with it.
      if (index != kCoordinator || !disk_in_memory_ || Below(2) == 0) return;
      if (cluster_.world().RunUntil([dying = process.shared_from_this()] { return !dying->alive(); }, 100ms))
        CutPower();
      return;
    }
    default:
      Tell(fmt::format("{} is dead for {} us", name, span.count()));
      cluster_.Kill(index);
      return cluster_.After(span, [this, index] {
        if (!cluster_.process(index).alive()) cluster_.Start(index);
      });
  }
}

// Without waiting for the answer, so that other faults can strike while it is being done.
void Simulation::AskForChange() {
  if (!cluster_.process(kCoordinator).alive() || cluster_.process(kCoordinator).paused()) return;
  JobChange change;
  const int which = Below(6);
  if (which == 0) {
    Tell("cancel");
    return cluster_.job().Cancel();
  }
  if (which == 1) change.parallelism = 1 + Below(5);
  if (which == 2 || which == 3) {
    change.plan = cluster_.Plan(which == 2 ? yaml_ : ReplaceAll(yaml_, "sinks:\n", kBadOperator), job_.batch);
    change.plan->set_parallelism(Below(5));
  }
  if (which >= 4) change.savepoint = cluster_.files() / fmt::format("savepoint-{}", ++savepoints_);
  change.stop = which == 5;
  if (change.stop) stopped_at_.clear();
  Tell(Words{"", "rescale", "upgrade", "upgrade to a job that fails", "savepoint", "stop with a savepoint"}[which]);
  cluster_.job().Change(change, [this, change](const std::optional<Error>& error) {
    Tell(error ? "refused" : "done");
    if (error || !change.stop) return;
    stopped_at_ = change.savepoint;
    stopped_run_ = cluster_.job().Status().job.record.run();
  });
}

void Simulation::CutPower() {
  Tell("the power fails");
  for (int index = kCoordinator; index < workers_; ++index) cluster_.Kill(index);
  cluster_.memory_disk().CutPower([this](std::uint64_t bound) { return random_() % bound; });
  for (int index = kCoordinator; index < workers_; ++index) cluster_.Start(index);
}

void Simulation::Resubmit() {
  proto::Submission submission;
  *submission.mutable_plan() = cluster_.Plan(yaml_, job_.batch);
  if (!stopped_at_.empty() && cluster_.job().state() == proto::STOPPED &&
      cluster_.job().Status().job.record.run() == stopped_run_) {
    submission.set_savepoint(stopped_at_);
    submission.mutable_plan()->set_parallelism(Below(5));
  }
  Tell(submission.savepoint().empty() ? "submit" : "submit from the savepoint");
  const std::string refusal = cluster_.Submit(submission);
  if (!refusal.empty() && refusal != "no answer" && !refusal.ends_with("Input/output error"))
    outcome_.failure = "the job was refused: " + refusal;
}

void Simulation::ReadResults() {
  for (const auto& table : model_.tables) outcome_.tables[table.first] = cluster_.Table(table.first);
  for (const auto& count : model_.ledger)
    outcome_.ledger[count.first] = cluster_.Count(count.first.first, count.first.second);
  const std::int64_t emitted = cluster_.Count("w", "out");
  if (emitted != std::ssize(cluster_.Lines("results")) || emitted != cluster_.Count("results", "written"))
    outcome_.failure = "the results that were counted are not those that were written";
  for (const auto& [path, bytes] : published_) {
    if (!cluster_.disk()->Exists(path) || cluster_.disk()->Read(path) != bytes)
      outcome_.failure = path + " was published, and is gone or has changed";
  }
}

void Simulation::Tell(const std::string& event) {
  outcome_.story.push_back(
      fmt::format("{:>10} us: {}", cluster_.world().now().time_since_epoch().count() - kHour, event));
}

}  // namespace weir
