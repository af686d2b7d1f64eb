#include "cli/chaos/saboteur.h"
#include "cli/chaos/verdict.h"
#include "cli/commands.h"
#include "cli/local_run.h"
#include "cli/output.h"
#include "cli/scratch_folder.h"
#include "cli/submission.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// A short job is slowed down, so that it gets somewhere between two faults.
constexpr double kSecondsPerFault = 0.2;
// The faults are dealt in this part of the job's time, so that the last ones still land.
constexpr double kShareWithFaults = 0.7;
constexpr int kKillsPerPause = 5;

}  // namespace

int ChaosCommand(const Options& options) {
  const ClusterFolder folder = ClusterFolder::OfRun(options.state_dir, "chaos-" + RandomHex(4));
  ScratchFolder scratch(folder.path());
  const ChaosJob job(options.job, options.job.Read(), LocalRun::SpoolPath(folder));
  const std::uint64_t seed = options.seed.value_or(std::random_device()() % 1'000'000);
  const int pauses = options.pauses >= 0 ? options.pauses : (options.kills + kKillsPerPause - 1) / kKillsPerPause;
  if (options.kills + pauses == 0)
    throw Error(Fault::kInvalid, "with no --kills and no --pauses there is nothing to try");
  const auto tell = [&](const std::string& line) { (options.json ? PrintAside : Print)(line + "\n"); };

  Verdict::Run calm{folder.path() + "/undisturbed"};
  Verdict::Run disturbed{folder.path() + "/under-faults"};
  boost::json::array timeline;
  {
    LocalRun run(options, folder, folder.JobsDir());
    const PlannedJob planned = job.Plan(calm.folder);
    run.FeedStandardInput(planned);
    double seconds = 0;
    {
      ProgressLine progress(true);
      calm.status = run.Drive(FreshSubmission(planned.plan), progress);
      seconds = progress.Seconds();
    }
    if (run.interrupted()) return kExitInterrupted;
    if (calm.status.contains("error"))
      Throw(Fault::kPermanent, "the job fails even undisturbed: {}", TextOf(calm.status, "error"));
    tell(fmt::format("Undisturbed, {} took {:.2f} s. Now with {} and {}, from the seed {}:\n", planned.plan.name(),
                     seconds, Plural(options.kills, "kill"), Plural(pauses, "pause"), seed));

    seconds = std::max(seconds, kSecondsPerFault * (options.kills + pauses + 1));
    Saboteur saboteur(run.supervisor(), seed, options.kills, pauses, seconds * kShareWithFaults, tell);
    run.Watch(std::chrono::milliseconds(2), [&](const boost::json::object& status) {
      saboteur.See(status);
      return true;
    });
    ProgressLine progress(false);
    disturbed.status = run.Drive(
        FreshSubmission(job.PacedPlan(disturbed.folder, calm.status.at("ledger").as_object(), seconds)), progress);
    if (run.interrupted()) return kExitInterrupted;
    timeline = saboteur.timeline();
  }

  const Verdict verdict(job, calm, disturbed, std::move(timeline), options.kills + pauses);
  boost::json::object report{{"name", calm.status.at("name")}, {"seed", seed}};
  for (const auto& field : verdict.ToJson()) report[field.key()] = field.value();
  if (verdict.differs()) {
    scratch.Keep();
    report["kept_in"] = folder.path();
  }
  options.json ? PrintJson(report)
               : Print(verdict.Describe() +
                       (verdict.differs() ? "Both outputs and the logs are in " + folder.path() + "\n" : ""));
  return verdict.passed() ? kExitDone : kExitFailed;
}

}  // namespace weir
