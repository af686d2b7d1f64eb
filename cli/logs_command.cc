#include <set>
#include <thread>

#include "cli/cluster_folder.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "coordinator/job_logs.h"
#include "runtime/storage/storage.h"
#include "runtime/task/job_name.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr std::chrono::milliseconds kFollowInterval(500);

json::array EntriesOf(const Options& options) {
  const std::string& job = options.subject;
  if (!options.coordinator.empty()) return ConnectToCluster(options).Logs(job).at("entries").as_array();
  const ClusterFolder cluster(options.state_dir);
  json::array entries = GatherJobLog({cluster.LogDir(), ClusterFolder::OfRun(options.state_dir, job).LogDir()}, job);
  const Words known = LocalStorage()->List(cluster.JobsDir());
  if (entries.empty() && std::ranges::find(known, job) == known.end())
    Throw(Fault::kPermanent, "there is no job {} in {}{}", Quote(job), options.state_dir,
          known.empty() ? "" : Suggest(job, known));
  return entries;
}

}  // namespace

int LogsCommand(const Options& options) {
  CheckJobName(options.subject);
  RefuseFollowingAsJson(options);
  if (options.json) {
    PrintJson(json::object{{"name", options.subject}, {"entries", EntriesOf(options)}});
    return kExitDone;
  }
  for (std::set<std::string> shown;; std::this_thread::sleep_for(kFollowInterval)) {
    std::set<std::string> lines;
    for (const json::value& each : EntriesOf(options)) {
      const json::object& entry = each.as_object();
      const std::string line = fmt::format("{} {:11} {:7} {}\n", TextOf(entry, "time"), TextOf(entry, "process"),
                                           TextOf(entry, "level"), TextOf(entry, "message"));
      if (!shown.contains(line)) Print(line);
      lines.insert(line);
    }
    if (!options.follow) return kExitDone;
    shown = std::move(lines);
  }
}

}  // namespace weir
