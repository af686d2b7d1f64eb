#pragma once

#include <functional>
#include <map>

#include "coordinator/monitor/user_graph.h"
#include "runtime/proto/messages.pb.h"
#include "runtime/task/plan_view.h"

namespace weir {

/// The requests for a job's latest rows that wait for its tasks' answers. It does no I/O and reads no clock.
class RowSampling {
 public:
  struct Row {
    /// The same for rows whose numbers count on from each other.
    std::string stream;
    proto::RowSample::Row sample;
  };
  /// The oldest row first.
  using Done = std::function<void(const std::vector<Row>&)>;

  /// Returns what to send to all workers. Throws if very many are waiting.
  proto::SampleRequest Begin(const PlanView& plan, const std::vector<UserGraph::Port>& ports, Done done);

  /// A request is done once all tasks have answered, or with what has come when it is finished before.
  void Hear(const proto::ToCoordinator& message);
  void Finish(std::uint64_t id);

 private:
  struct Request {
    std::size_t tasks_left = 0;
    std::vector<Row> rows;
    Done done;
  };

  std::map<std::uint64_t, Request> waiting_;
  std::uint64_t next_id_ = 0;
};

}  // namespace weir
