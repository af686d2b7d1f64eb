#include "coordinator/refused_rows.h"

#include "coordinator/state_fit.h"
#include "runtime/base/log.h"
#include "runtime/base/text.h"

namespace weir {

bool CanTakeBack(const proto::Plan& plan, const proto::Checkpoint& checkpoint, const proto::Rejections& rows) {
  const proto::Node* sink = FindNode(plan, rows.node());
  return sink != nullptr && sink->kind() == FindNode(checkpoint.plan(), rows.node())->kind();
}

std::vector<proto::Rejections> RowsToTakeBack(const StoredJob& job, std::vector<proto::Rejections> waiting) {
  std::erase_if(waiting, [&](const proto::Rejections& rows) {
    if (CanTakeBack(job.record.plan(), *job.checkpoint, rows)) return false;
    const std::string stranded =
        fmt::format("{0}.errors has yet to get {1} that the target refused, and the job no longer has the sink {0}",
                    rows.node(), Plural(rows.rows_size(), "row"));
    if (job.checkpoint->run() == job.record.run())
      Throw(Fault::kPermanent, "{}; run it with that sink and a reader of its errors, stop it, and then change it",
            stranded);
    JobLog{job.record.plan().name()}.Warning("{}; they stay in the savepoint, for a job that has", stranded);
    return true;
  });
  return waiting;
}

}  // namespace weir
