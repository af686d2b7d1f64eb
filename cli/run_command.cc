#include <algorithm>

#include "cli/commands.h"
#include "cli/local_run.h"
#include "cli/output.h"
#include "cli/submission.h"
#include "coordinator/http/files.h"
#include "operators/registry.h"

namespace weir {

int RunCommand(const Options& options) {
  const Setting settings = options.job.Read();
  const ClusterFolder folder = ClusterFolder::OfRun(options.state_dir, options.job.NameIn(settings));
  const PlannedJob job = options.job.Plan(settings, LocalRun::SpoolPath(folder));
  if (job.only_explains) return Explain(job, options.json);
  PrintWarnings(job.Warnings());
  // Printed rows have standard output, and the terminal, to themselves.
  const bool prints = std::ranges::any_of(
      job.graph.nodes, [](const JobGraph::Node& node) { return node.draft.kind == PrintSinkKind().name; });

  boost::json::object status;
  double seconds = 0;
  bool resumable = false;
  bool interrupted = false;
  {
    ProgressLine progress(!prints);
    LocalRun run(options, folder, ClusterFolder(options.state_dir).JobsDir());
    if (HasDashboard()) PrintAside("Dashboard: " + DashboardLink(run.supervisor().client(), job.plan.name()) + "\n");
    resumable = !run.FeedStandardInput(job);
    proto::Submission submission = SubmissionOf(job.plan, options);
    if (!resumable && !options.fresh) submission.set_start(proto::Submission::ANEW);
    status = run.Drive(submission, progress);
    seconds = progress.Seconds();
    interrupted = run.interrupted() && status.at("state") == "STOPPED";
  }
  if (status.at("done_already").as_bool())
    PrintAside("The job has finished already, with this plan and input; add --fresh to run it again.\n");
  const int exit_status = Summarize(status, options, seconds, prints);
  if (interrupted && resumable)
    PrintAside(options.savepoint.empty() && options.drop_state.empty() && !options.fresh
                   ? "Run it again to resume.\n"
                   : "Run it again to resume, without --fresh, --from-savepoint or --drop-state.\n");
  return interrupted ? kExitInterrupted : exit_status;
}

}  // namespace weir
