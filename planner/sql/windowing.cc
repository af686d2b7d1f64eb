#include "planner/sql/windowing.h"

#include "operators/window/window_shape.h"
#include "runtime/base/text.h"

namespace weir::sql {
namespace {

using proto::Window;

Window ReadShape(const Binder& binder, const WindowCall& call) {
  const std::string& name = call.function.text;
  const std::size_t sizes = name == "hop" || name == "cumulate" ? 2 : 1;
  if (call.spans.size() < sizes || call.spans.size() > sizes + (name == "session" ? 0 : 1)) {
    throw TextError(call.function.offset, fmt::format("after the time column, {} takes {}", name,
                                                      name == "session" ? "a gap"
                                                      : sizes == 1      ? "a size, and perhaps an offset"
                                                                        : "a step, a size, and perhaps an offset"));
  }
  Window window;
  window.set_shape(name == "session" ? Window::SESSION : Window::ALIGNED);
  window.set_every_micros(binder.Span(call.spans[0]));
  window.set_size(binder.Span(call.spans[sizes - 1]));
  if (call.spans.size() > sizes) window.set_offset_micros(binder.Span(call.spans[sizes]));
  window.set_cumulates(name == "cumulate" && window.size() != window.every_micros());
  const auto refuse = [&](const std::string& cause) { throw TextError(call.spans[0].offset, cause); };
  if (window.every_micros() <= 0 || window.size() <= 0) refuse("a window's size and step must be more than 0");
  if (window.every_micros() > window.size()) refuse("the step comes first, and cannot be longer than the size");
  if (window.cumulates() && window.size() % window.every_micros() != 0)
    refuse("the size must be a whole number of steps");
  if ((window.size() - 1) / window.every_micros() >= kMaxWindowsPerRow)
    refuse(fmt::format("each row would be in more than the limit of {} windows; make the step longer",
                       WithCommas(kMaxWindowsPerRow)));
  if (!call.partition.empty() && name != "session")
    throw TextError(call.partition[0].offset, "only SESSION takes PARTITION BY; for the others, GROUP BY is enough");
  return window;
}

}  // namespace

void AddWindow(GraphWriter& writer, Relation& relation, const WindowCall& call) {
  const Binder binder = writer.BinderOf(relation);
  Window window = ReadShape(binder, call);
  const std::size_t offset = call.time_column.offset;
  const Attribute time = binder.Column(call.time_column);
  if (time.time == Attribute::Time::kNone) {
    throw TextError(offset,
                    relation.stream.revises
                        ? "this is no time attribute, as its rows come from a join, a GROUP BY or a top-N that revises "
                          "them; put the window before that"
                        : "this is no time attribute; declare WATERMARK FOR it in its table, and select it unchanged");
  }
  window.set_processing_time(time.time == Attribute::Time::kProcessing);
  if (window.shape() == Window::ALIGNED) window.set_timezone(time.value.type.zone());
  relation.columns.push_back(time);
  relation.columns.back().hidden = true;
  relation.columns.back().table.clear();
  writer.GoBy(relation, relation.columns.size() - 1, offset);
  relation.columns.pop_back();
  if (relation.stream.revises && (window.shape() == Window::SESSION || window.processing_time()))
    throw TextError(call.function.offset,
                    "a session, or a window by processing time, cannot take an input that revises its rows");

  GraphWriter::Wanted keys;
  for (const Syntax& key : call.partition) keys.values.push_back(binder.Value(key));
  for (const std::uint32_t column : writer.Materialize(relation, offset, keys)) window.add_key(column);
  relation.ForgetEventTime();
  for (Attribute& column : relation.columns)
    column.hidden =
        column.hidden || column.name == "window_start" || column.name == "window_end" || column.name == "window_time";

  const std::size_t width = relation.stream.schema.size();
  const auto label = [&](const char* name, std::size_t index) -> Attribute& {
    return relation.columns.emplace_back(
        Attribute{.name = name, .value = Bound::OfColumn(width + index, time.value.type)});
  };
  Attribute& start = label("window_start", 0);
  if (window.shape() == Window::ALIGNED && !window.cumulates()) start.window_offset = window.size() - 1;
  label("window_end", 1).window_offset = -1;
  Attribute& window_time = label("window_time", 2);
  window_time.window_offset = kWindowTimeOffset;
  window_time.time = Attribute::Time::kEvent;
  window_time.carried = true;
  relation.window = std::move(window);
}

}  // namespace weir::sql
