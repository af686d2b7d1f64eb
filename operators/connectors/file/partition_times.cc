#include "operators/connectors/file/partition_times.h"

#include <algorithm>

#include "operators/connectors/file/success_files.h"
#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"

namespace weir {
namespace {

constexpr std::size_t kMaxNameBytes = 100;

std::string ReadName(const Setting& name) {
  const std::string& text = name.AsText();
  const auto is_plain = [](char c) { return IsLetter(c) || IsDigit(c) || c == '_' || c == '-' || c == '.'; };
  if (text.size() < 2 || text.size() > kMaxNameBytes || text[0] != '_' || !std::ranges::all_of(text, is_plain))
    name.Fail("expected _, which tells it from output, and then up to 99 letters, digits, dots, _ and -");
  if (text == "_run" || text == SuccessFiles::kWaitingList) name.Fail("the sink has a file of that name already");
  return text;
}

void FindLevelsOfTime(const NodeRequest& request, proto::SuccessFile& success) {
  const Setting* partitions = request.node.Find("partition_by");
  if (partitions == nullptr || !request.input.timed) return;
  for (const Setting& entry : partitions->Entries()) {
    const Bound level = BindSetting(entry, request.input.schema);
    Selection read;
    level.CollectColumns(read);
    const auto is_time = [&](std::uint32_t column) {
      return std::ranges::count(request.input.time_columns, column) > 0;
    };
    if (read.empty() || level.reads_clock || !std::ranges::all_of(read, is_time)) continue;
    success.set_time_column(request.input.time_columns[0]);
    *success.add_levels() = level.Renumbered([](std::uint32_t) { return 0; }).expression;
  }
}

}  // namespace

void ReadSuccessFile(const NodeRequest& request, proto::FileSink& files) {
  const Setting* given = request.node.Find("success_file");
  if (given == nullptr || (!given->IsMap() && !given->AsBool())) return;
  const Setting keys = given->IsMap() ? *given : Setting{.shape = Setting::Shape::kMap};
  keys.AllowOnly({"time", "after", "name"});
  proto::SuccessFile& success = *files.mutable_success_file();
  success.set_name(keys.Find("name") != nullptr ? ReadName(keys.Get("name")) : SuccessFiles::kUsualName);
  if (const Setting* time = keys.Find("time")) {
    const Bound bound = BindSetting(*time, [&](const Syntax& syntax) {
      return Convert(Bind(syntax, request.input.schema), TypeKind::kTimestamp, 0);
    });
    *success.mutable_time() = bound.expression;
    success.set_by_clock(bound.reads_clock);
    if (!bound.reads_clock && !request.input.timed && !request.input.bounded)
      time->Fail("the input has no watermark to pass this time, and never ends; give it event time, or use now()");
  } else {
    FindLevelsOfTime(request, success);
    if (success.levels().empty() && !request.input.bounded)
      given->FailAtKey(
          "no partition is an expression of the event time's column, and the input never ends; say when one is "
          "complete, as in {time: \"date_trunc('day', window_start)\", after: 1d}");
  }
  success.set_after_micros(keys.DurationOr("after", 0) + (success.by_clock() ? 0 : request.input.lag));
}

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
