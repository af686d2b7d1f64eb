#include "operators/connectors/file/success_file_settings.h"

#include <algorithm>

#include "operators/connectors/file/success_files.h"
#include "runtime/base/text.h"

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

}  // namespace weir
