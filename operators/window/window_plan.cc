#include <algorithm>

#include "operators/aggregate/aggregate_plan.h"
#include "operators/registry.h"
#include "operators/window/window_operator.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"
#include "runtime/time/time_zone.h"

namespace weir {
namespace {

using proto::Window;

constexpr std::int64_t kMaxWindowsPerRow = 10'000;
const Words kShapes{"tumbling", "sliding", "session", "count", "global"};

bool HasBounds(const Window& window) { return window.shape() == Window::ALIGNED || window.shape() == Window::SESSION; }
bool UsesEventTime(const Window& window) { return HasBounds(window) && !window.processing_time(); }

const Setting& FindShape(const Setting& given) {
  const Setting* shape = nullptr;
  for (const Setting& entry : given.children) {
    if (std::ranges::find(kShapes, entry.key) == kShapes.end()) continue;
    if (shape != nullptr)
      entry.FailAtKey(fmt::format("a window has one shape, and this one is {} already", shape->key));
    shape = &entry;
  }
  if (shape == nullptr)
    given.FailAtKey(fmt::format("a window needs one of {}, as in \"tumbling: 10m\"", Join(kShapes)));
  return *shape;
}

void ReadSliding(const Setting& shape, Window& window) {
  shape.AllowOnly({"size", "every"});
  window.set_size(shape.Get("size").AsDuration(1));
  const Setting& every = shape.Get("every");
  window.set_every_micros(every.AsDuration(1));
  if (window.every_micros() > window.size())
    every.Fail("this is longer than the size, so the rows between two windows would be in none");
  const std::int64_t windows = (window.size() - 1) / window.every_micros() + 1;
  if (windows > kMaxWindowsPerRow) {
    every.Fail(fmt::format("each row would be in {} windows, and the limit is {}; make it longer", WithCommas(windows),
                           WithCommas(kMaxWindowsPerRow)));
  }
}

// Returns the shape in words.
std::string ReadShape(const Setting& shape, Window& window) {
  if (shape.key == "global") {
    if (!shape.AsBool()) shape.Fail("expected true; for another shape, remove this key");
    window.set_shape(Window::GLOBAL);
    return "one global window";
  }
  if (shape.key == "count") {
    window.set_shape(Window::COUNT);
    window.set_size(shape.AsInteger(1, INT32_MAX));
    return "windows of " + Plural(window.size(), "row");
  }
  if (shape.key == "sliding") {
    ReadSliding(shape, window);
    return fmt::format("sliding windows of {} every {}", FormatDuration(window.size()),
                       FormatDuration(window.every_micros()));
  }
  window.set_size(shape.AsDuration(1));
  window.set_every_micros(window.size());
  if (shape.key == "tumbling") return "tumbling windows of " + FormatDuration(window.size());
  window.set_shape(Window::SESSION);
  return "sessions with a gap of " + FormatDuration(window.size());
}

void RefuseOptionsThatDoNotApply(const Setting& given, const Window& window) {
  if (window.shape() != Window::ALIGNED) {
    for (const char* key : {"offset", "timezone"}) given.Forbid(key, "this is only for tumbling and sliding windows");
  }
  if (!UsesEventTime(window)) {
    for (const char* key : {"allowed_lateness", "late_when"})
      given.Forbid(key, "this window calls no row late; remove this key");
  }
  if (!HasBounds(window)) given.Forbid("time", "count and global windows do not go by time; remove this key");
  if (window.shape() == Window::COUNT)
    given.Forbid("emit_every", "a count window has no early results, as its rows have nothing to tell them apart by");
  if (window.shape() == Window::SESSION && given.TextOr("late_when", "") == "window_closed") {
    given.Get("late_when").Fail("a session calls a row late whenever it is behind the watermark; remove this key");
  }
}

// Returns the options that stored state depends on, in words.
std::string ReadOptions(const Setting& given, const NodeRequest& request, Window& window) {
  window.set_processing_time(given.ChoiceOr("time", {"event", "processing"}, "event") == "processing");
  RefuseOptionsThatDoNotApply(given, window);
  window.set_offset_micros(given.DurationOr("offset", 0, -kMaxSpan));
  if (const Setting* zone = given.Find("timezone")) zone->Read(TimeZone::Named);
  window.set_timezone(given.TextOr("timezone", ""));
  window.set_late_when_behind(given.ChoiceOr("late_when", {"window_closed", "behind_watermark"}, "") ==
                              "behind_watermark");
  const Micros lateness = given.DurationOr("allowed_lateness", 0);
  const Micros emit_every = given.DurationOr("emit_every", 0, kMillisecond);
  if (!request.job.batch) {
    window.set_allowed_lateness_micros(lateness);
    window.set_emit_every_micros(emit_every);
  }
  if (UsesEventTime(window)) window.set_input_lag_micros(request.input.lag);
  if (window.allowed_lateness_micros() + window.input_lag_micros() > kMaxSpan)
    given.FailAtKey("with the windows before it, the allowed lateness is over 1,000 years");
  window.set_revises(window.allowed_lateness_micros() + window.input_lag_micros() + window.emit_every_micros() > 0);
  return fmt::format(
      "{}{}{}{}", window.offset_micros() == 0 ? "" : ", offset " + FormatDuration(window.offset_micros()),
      window.timezone().empty() ? "" : ", in ", window.timezone(), window.processing_time() ? ", by the clock" : "");
}

void CheckInput(const Setting& shape, const Stream& input, const Window& window) {
  if (UsesEventTime(window)) RequireTime(shape, input, "set \"time: processing\" on this window");
  if (window.shape() == Window::SESSION || window.shape() == Window::COUNT)
    RefuseRevisions(shape, input, "a " + shape.key + " window");
  if (window.processing_time()) RefuseRevisions(shape, input, "a window in processing time");
}

Stream ResultStream(const Setting& given, const Stream& input, const Window& window, const Schema& aggregates) {
  Stream results = input.Untimed(FieldsAt(input.schema, AsRows(window.key())));
  results.timed = HasBounds(window);
  results.revises = window.revises();
  results.lag = window.allowed_lateness_micros() + window.input_lag_micros();
  for (const char* bound : {"window_start", "window_end"}) {
    if (!results.timed) break;
    if (FindField(results.schema, bound))
      given.Get("key").Fail(fmt::format("the result has its own {}; rename this column in a select first", bound));
    results.schema.push_back({bound, TypeKind::kTimestamp});
  }
  const auto key_size = static_cast<std::uint32_t>(window.key_size());
  for (std::uint32_t i = 0; results.revises && i < key_size; ++i)
    results.own_key.push_back({results.schema[i].name, {i}});
  // Either bound will do, for sessions too: a session's old row goes before its new one comes.
  if (results.revises && results.timed) results.own_key.push_back({"window_start", {key_size, key_size + 1}});
  for (const Field& field : aggregates) {
    if (FindField(results.schema, field.name))
      given.Get("aggregate").Get(field.name).FailAtKey("the result has a column of this name already; choose another");
    results.schema.push_back(field);
  }
  return results;
}

// How far behind the watermark a row can be, and still count.
Micros Tolerance(const Window& window) {
  const bool by_window = window.shape() == Window::ALIGNED && !window.late_when_behind();
  return window.allowed_lateness_micros() + (by_window ? window.size() : 0);
}

void AddWarnings(const Setting& shape, const NodeRequest& request, const Window& window, NodeDraft& draft) {
  const Stream& input = request.input;
  if (!HasBounds(window) && !input.bounded && (window.key_size() > 0 || window.shape() == Window::GLOBAL)) {
    const bool silent = window.shape() == Window::GLOBAL && window.emit_every_micros() == 0;
    draft.warnings.push_back(shape.Describe(
        fmt::format("the input never ends, so state can grow without bound{}",
                    silent ? " and no result is ever written; set emit_every" : "; a tumbling window frees it")));
  }
  if (!UsesEventTime(window) || request.job.batch) return;
  if (input.holds_late_rows) {
    draft.warnings.push_back(
        shape.Describe("this window reads late rows by event time, so it will call most of them late again; set "
                       "\"time: processing\""));
  }
  if (input.strictest_gate && input.strictest_gate->allowed_lateness < Tolerance(window)) {
    draft.warnings.push_back(shape.Describe(
        fmt::format("{0} can call a row late that this window would accept; set allowed_lateness on {0} to {1}",
                    input.strictest_gate->node, FormatDuration(Tolerance(window)))));
  }
}

void AddVariations(const Stream& input, const Window& window, const AggregatePlan& aggregates, NodeDraft& draft) {
  if (window.processing_time()) draft.variations.emplace_back("its windows go by the clock");
  if (window.revises()) draft.variations.emplace_back(kRestatementsVary);
  if (aggregates.sums_doubles) draft.variations.emplace_back(kLastBitsVary);
  if (input.one_order) return;
  const char* unless = "depends on arrival, unless each key's rows come from one split by one path";
  if (window.shape() == Window::COUNT) draft.variations.push_back(fmt::format("which rows share a window {}", unless));
  if (aggregates.depends_on_order)
    draft.variations.push_back(fmt::format("the order of values with the same time {}", unless));
}

void AddCombiner(const Stream& input, const Window& window, const AggregatePlan& aggregates, NodeDraft& draft) {
  const bool sliced = window.shape() == Window::GLOBAL ||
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

NodeDraft PlanWindow(const NodeRequest& request) {
  const Setting& given = request.node.Get("window");
  const Stream& input = request.input;
  given.AllowOnly(
      kShapes + Words{"key", "aggregate", "offset", "timezone", "allowed_lateness", "late_when", "emit_every", "time"});
  Window window;
  const Setting& shape = FindShape(given);
  std::string description = ReadShape(shape, window);
  description += ReadOptions(given, request, window);
  CheckInput(shape, input, window);

  NodeDraft draft{.placement = NodeDraft::Placement::kByKey,
                  .counters = {"in", "windowed", "late", "partly_late", "out"}};
  if (const Setting* key = given.Find("key")) draft.reads = draft.key = ColumnsNamed(*key, input.schema);
  window.mutable_key()->Assign(draft.key.begin(), draft.key.end());
  const AggregatePlan aggregates = PlanAggregates(given.Get("aggregate"), input, draft);
  *window.mutable_aggregates() = aggregates.settings;
  draft.settings = window.SerializeAsString();

  Stream late = input;
  late.holds_late_rows = true;
  late.one_order = late.revises = false;
  late.own_key.clear();
  draft.outputs = {{"", ResultStream(given, input, window, aggregates.fields)}, {"late", late, true}};
  draft.AddErrorsOutput(input);

  const Schema key_fields = FieldsAt(input.schema, draft.key);
  draft.state_signature = fmt::format("{} by ({}) of {}", description, ToString(key_fields), aggregates.signature);
  // Early results that are out must be retracted one day, so they can be turned on, but not off.
  if (window.emit_every_micros() > 0) {
    draft.also_fits = {draft.state_signature};
    draft.state_signature += ", with early results";
  }
  draft.summary = description + (key_fields.empty() ? "" : " by " + Join(FieldNames(key_fields)));
  if (window.allowed_lateness_micros() > 0)
    draft.summary += ", restated for " + FormatDuration(window.allowed_lateness_micros());
  if (window.emit_every_micros() > 0)
    draft.summary += ", early results every " + FormatDuration(window.emit_every_micros());
  AddWarnings(shape, request, window, draft);
  AddVariations(input, window, aggregates, draft);
  AddCombiner(input, window, aggregates, draft);
  return draft;
}

std::unique_ptr<Operator> MakeWindow(OperatorContext& context) {
  auto settings = Unpack<Window>(context.node().settings());
  const auto make = settings.shape() == Window::SESSION ? MakeSessionWindow
                    : settings.shape() == Window::COUNT ? MakeCountWindow
                                                        : MakeAlignedWindow;
  return make(context, std::move(settings));
}

}  // namespace

NodeKind WindowKind() {
  return {.name = "window",
          .role = NodeKind::Role::kOperator,
          .word = "window",
          .plan = PlanWindow,
          .make = MakeWindow,
          .make_state_reader = MakeWindowReader};
}

}  // namespace weir
