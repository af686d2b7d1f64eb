#include <algorithm>
#include <map>

#include "operators/profile/delay_buckets.h"
#include "operators/registry.h"

namespace weir {
namespace {

// Both follow a source whose out_of_orderness is 0, so that a row's watermark is the greatest time before it.

// Counts rows by how far behind that they are.
class Histogram final : public Operator {
 public:
  using Operator::Operator;

  void Process(std::size_t /*input*/, const Batch& batch) override {
    std::map<Micros, std::int64_t> counts;
    for (std::size_t row = 0; row < batch.rows; ++row)
      ++counts[DelayBucket(std::max<Micros>(batch.WatermarkAt(row) - batch.times->Get<Micros>(row), 0))];
    for (const auto& [bucket, count] : counts) context().Counter(fmt::format("{}{}", kDelayCounter, bucket)) += count;
  }
};

// Gives the rows the watermarks that they would have with another out_of_orderness.
class Delay final : public Operator {
 public:
  explicit Delay(OperatorContext& context)
      : Operator(context), delay_(ByteReader(context.node().settings()).Read<Micros>()) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    Column watermarks(TypeKind::kTimestamp);
    for (std::size_t row = 0; batch.watermarks && row < batch.rows; ++row)
      watermarks.Append(batch.WatermarkAt(row) - delay_);
    Batch delayed = batch;
    if (batch.watermarks) delayed.watermarks = Share(std::move(watermarks));
    context().Emit(OperatorContext::kMainOutput, delayed);
  }

  void Advance(Progress progress) override {
    context().Advance({progress.watermark == kEndOfTime ? kEndOfTime : progress.watermark - delay_, progress.idle});
  }

 private:
  Micros delay_;
};

NodeDraft PlanHistogram(const NodeRequest& /*request*/) { return {.outputs = {{}}}; }

NodeDraft PlanDelay(const NodeRequest& request) {
  return {.settings = std::string(BytesOf(request.node.Get("delay").AsDuration())),
          .outputs = {{"", request.input, true}}};
}

}  // namespace

NodeKind HistogramKind() {
  return {"histogram", NodeKind::Role::kMeasure, "histogram", PlanHistogram, Make<Histogram>};
}
NodeKind DelayKind() { return {"delay", NodeKind::Role::kMeasure, "delay", PlanDelay, Make<Delay>}; }

}  // namespace weir
