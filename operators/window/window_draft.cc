#include "operators/drafts.h"
#include "operators/registry.h"
#include "operators/window/window_shape.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

using proto::Window;

std::string NameOfShape(const Window& window) {
  if (window.shape() == Window::GLOBAL) return "one global window";
  if (window.shape() == Window::GROUP) return "groups";
  if (window.shape() == Window::COUNT) return "windows of " + Plural(window.size(), "row");
  const std::string size = FormatDuration(window.size());
  if (window.shape() == Window::SESSION) return "sessions with a gap of " + size;
  if (window.every_micros() == window.size()) return "tumbling windows of " + size;
  return fmt::format("{} windows of {} every {}", window.cumulates() ? "cumulating" : "sliding", size,
                     FormatDuration(window.every_micros()));
}

Stream ResultStream(const Stream& input, const Window& window, const Schema& aggregates) {
  Stream results = input.Untimed(FieldsAt(input.schema, AsRows(window.key())));
  results.timed = HasBounds(window);
  results.revises = window.revises();
  results.lag = window.allowed_lateness_micros() + window.input_lag_micros();
  if (results.timed)
    results.schema.insert(results.schema.end(),
                          {{"window_start", TypeKind::kTimestamp}, {"window_end", TypeKind::kTimestamp}});
  const auto key_size = static_cast<std::uint32_t>(window.key_size());
  for (std::uint32_t i = 0; results.revises && i < key_size; ++i)
    results.own_key.push_back({results.schema[i].name, {i}});
  // Either bound will do, for sessions too: a session's old row goes before its new one comes.
  if (results.revises && results.timed) results.own_key.push_back({"window_start", {key_size, key_size + 1}});
  results.schema.insert(results.schema.end(), aggregates.begin(), aggregates.end());
  return results;
}

void AddVariations(const Stream& input, const Window& window, const AggregatePlan& aggregates, NodeDraft& draft) {
  if (window.processing_time()) draft.variations.emplace_back("its windows go by the clock");
  if (window.time_to_live_micros() > 0) draft.variations.emplace_back(kStateExpires);
  if (window.revises()) draft.variations.emplace_back(kRestatementsVary);
  if (aggregates.sums_doubles) draft.variations.emplace_back(kLastBitsVary);
  if (input.one_order) return;
  const char* unless = "depends on arrival, unless each key's rows come from one split by one path";
  if (window.shape() == Window::COUNT) draft.variations.push_back(fmt::format("which rows share a window {}", unless));
  if (aggregates.depends_on_order)
    draft.variations.push_back(fmt::format("the order of values with the same time {}", unless));
}

void AddCombiner(const Stream& input, const Window& window, const AggregatePlan& aggregates, NodeDraft& draft) {
  const bool sliced = window.shape() == Window::GLOBAL || window.shape() == Window::GROUP ||
                      (window.shape() == Window::ALIGNED && !window.processing_time() && input.lateness_settled);
  if (!sliced || input.revises || window.emit_every_micros() > 0 || aggregates.depends_on_order) return;
  const Stream partials{.schema = {{"key", TypeKind::kBytes}, {"state", TypeKind::kBytes}}};
  draft.helper =
      std::make_shared<NodeDraft>(NodeDraft{.kind = CombinerKind().name,
                                            .settings = draft.settings,
                                            .reads = draft.reads,
                                            .outputs = {{"", input, true}, {"partials", partials, false, true}},
                                            .summary = "aggregate ahead of the shuffle"});
}

}  // namespace

std::string DescribeShape(const Window& window) {
  return fmt::format("{}{}{}{}{}", NameOfShape(window),
                     window.offset_micros() == 0 ? "" : ", offset " + FormatDuration(window.offset_micros()),
                     window.timezone().empty() ? "" : ", in ", window.timezone(),
                     window.processing_time() ? ", by the clock" : "");
}

NodeDraft DraftWindow(const Stream& input, Window window, const AggregatePlan& aggregates, NodeDraft draft) {
  if (UsesEventTime(window)) window.set_input_lag_micros(input.lag);
  window.set_revises(window.revises() ||
                     window.allowed_lateness_micros() + window.input_lag_micros() + window.emit_every_micros() > 0);
  *window.mutable_aggregates() = aggregates.settings;
  draft.kind = WindowKind().name;
  draft.settings = window.SerializeAsString();
  draft.placement = NodeDraft::Placement::kByKey;
  draft.key.assign(window.key().begin(), window.key().end());
  draft.reads.insert(draft.reads.end(), draft.key.begin(), draft.key.end());
  draft.counters = {"in", "windowed", "late", "partly_late", "out"};
  draft.grows = !HasBounds(window) && window.key_size() > 0 && window.time_to_live_micros() == 0;
  draft.calls_late = UsesEventTime(window);

  Stream late = input;
  late.holds_late_rows = true;
  late.one_order = late.revises = false;
  late.own_key.clear();
  draft.outputs = {{"", ResultStream(input, window, aggregates.fields)}, {"late", late, true}};
  draft.AddErrorsOutput(input);

  const Schema key_fields = FieldsAt(input.schema, draft.key);
  draft.state_signature =
      fmt::format("{} by ({}) of {}", DescribeShape(window), ToString(key_fields), aggregates.signature);
  // Early results that are out must be retracted one day, so they can be turned on, but not off.
  if (window.emit_every_micros() > 0) {
    draft.also_fits = {draft.state_signature};
    draft.state_signature += ", with early results";
  }
  if (window.time_to_live_micros() > 0) draft.state_signature += ", expiring";
  draft.summary = DescribeShape(window) + (key_fields.empty() ? "" : " by " + Join(FieldNames(key_fields)));
  if (window.allowed_lateness_micros() > 0)
    draft.summary += ", restated for " + FormatDuration(window.allowed_lateness_micros());
  if (window.emit_every_micros() > 0)
    draft.summary += ", early results every " + FormatDuration(window.emit_every_micros());
  AddVariations(input, window, aggregates, draft);
  AddCombiner(input, window, aggregates, draft);
  return draft;
}

}  // namespace weir
