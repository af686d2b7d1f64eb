#include "operators/connectors/file/partition_times.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"

namespace weir {

PartitionTimes::PartitionTimes(proto::SuccessFile settings)
    : settings_(std::move(settings)), levels_(settings_.levels()) {
  if (settings_.has_time()) time_.emplace(settings_.time());
}

std::optional<Micros> PartitionTimes::DueOf(const Batch& batch, std::uint32_t row, Micros now, std::string& cause) {
  if (!time_ && settings_.levels().empty()) return kEndOfTime;
  RowErrors errors;
  const Batch one = batch.Take(RowRange(row, 1));
  const ColumnPtr time = time_ ? time_->Evaluate(one, now, errors) : one.columns[settings_.time_column()];
  if (!errors.empty()) {
    cause = "its partition has no time: " + errors[0].reason;
    return std::nullopt;
  }
  if (time->IsNull(0)) return kEndOfTime;
  return std::min((time_ ? time->Get<Micros>(0) : EndOfSpan(time->Get<Micros>(0))) + settings_.after_micros(),
                  kEndOfTime);
}

// The first later time that falls in another partition. Steps double until one gets there, and then halve.
Micros PartitionTimes::EndOfSpan(Micros time) {
  const auto partition_at = [&](Micros moment) {
    RowErrors ignored;
    const Batch row{.rows = 1, .columns = {Repeat(TypeKind::kTimestamp, moment, 1)}};
    return std::string(EncodeRows(levels_.Evaluate(row, 0, ignored), 1).GetString(0));
  };
  const std::string own = partition_at(time);
  const auto is_inside = [&](Micros moment) { return moment <= kMaxTimestamp && partition_at(moment) == own; };
  Micros step = 1;
  for (; is_inside(time + step); step *= 2) time += step;
  while ((step /= 2) > 0) time += is_inside(time + step) ? step : 0;
  return time + 1;
}

}  // namespace weir
