#include "operators/registry.h"
#include "operators/sink/sink_operator.h"
#include "operators/sink/sink_plan.h"

namespace weir {
namespace {

class Blackhole final : public SinkOperator {
 public:
  using SinkOperator::SinkOperator;

 private:
  std::size_t Write(const Batch& batch) override { return batch.rows; }
};

NodeDraft PlanBlackhole(const NodeRequest& request) {
  request.node.AllowOnly(SinkKeys());
  return PlanSink(request, ReadSinkSettings(request, false), "only count the rows");
}

}  // namespace

NodeKind BlackholeSinkKind() {
  return {"blackhole sink", NodeKind::Role::kSink, "blackhole", PlanBlackhole, Make<Blackhole>};
}

}  // namespace weir
