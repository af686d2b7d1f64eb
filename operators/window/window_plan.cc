#include <algorithm>

#include "operators/drafts.h"
#include "operators/registry.h"
#include "operators/window/window_operator.h"
#include "operators/window/window_shape.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"
#include "runtime/time/time_zone.h"

namespace weir {
namespace {

using proto::Window;

const Words kShapes{"tumbling", "sliding", "session", "count", "global"};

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

void ReadShape(const Setting& shape, Window& window) {
  if (shape.key == "sliding") return ReadSliding(shape, window);
  if (shape.key == "global") {
    if (!shape.AsBool()) shape.Fail("expected true; for another shape, remove this key");
    window.set_shape(Window::GLOBAL);
  } else if (shape.key == "count") {
    window.set_shape(Window::COUNT);
    window.set_size(shape.AsInteger(1, INT32_MAX));
  } else {
    window.set_shape(shape.key == "session" ? Window::SESSION : Window::ALIGNED);
    window.set_size(shape.AsDuration(1));
    window.set_every_micros(window.size());
  }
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

void ReadOptions(const Setting& given, const NodeRequest& request, Window& window) {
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
  if (UsesEventTime(window) && window.allowed_lateness_micros() + request.input.lag > kMaxSpan)
    given.FailAtKey("with the windows before it, the allowed lateness is over 1,000 years");
}

void CheckInput(const Setting& shape, const Stream& input, const Window& window) {
  if (UsesEventTime(window)) RequireTime(shape, input, "set \"time: processing\" on this window");
  if (window.shape() == Window::SESSION || window.shape() == Window::COUNT)
    RefuseRevisions(shape, input, "a " + shape.key + " window");
  if (window.processing_time()) RefuseRevisions(shape, input, "a window in processing time");
}

void CheckNames(const Setting& given, const Schema& key, const Window& window, const Schema& aggregates) {
  Schema labels = key;
  for (const char* bound : {"window_start", "window_end"}) {
    if (!HasBounds(window)) break;
    if (FindField(key, bound))
      given.Get("key").Fail(fmt::format("the result has its own {}; rename this column in a select first", bound));
    labels.push_back({bound, TypeKind::kTimestamp});
  }
  for (const Field& field : aggregates) {
    if (FindField(labels, field.name))
      given.Get("aggregate").Get(field.name).FailAtKey("the result has a column of this name already; choose another");
  }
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

NodeDraft PlanWindow(const NodeRequest& request) {
  const Setting& given = request.node.Get("window");
  const Stream& input = request.input;
  given.AllowOnly(
      kShapes + Words{"key", "aggregate", "offset", "timezone", "allowed_lateness", "late_when", "emit_every", "time"});
  Window window;
  const Setting& shape = FindShape(given);
  ReadShape(shape, window);
  ReadOptions(given, request, window);
  CheckInput(shape, input, window);
  const Selection key = given.Find("key") != nullptr ? ColumnsNamed(given.Get("key"), input.schema) : Selection();
  window.mutable_key()->Assign(key.begin(), key.end());
  NodeDraft draft;
  const AggregatePlan aggregates = PlanAggregates(given.Get("aggregate"), input, draft);
  CheckNames(given, FieldsAt(input.schema, key), window, aggregates.fields);
  AddWarnings(shape, request, window, draft);
  return DraftWindow(input, std::move(window), aggregates, std::move(draft));
}

std::unique_ptr<Operator> MakeWindow(OperatorContext& context) {
  auto settings = Unpack<Window>(context.node().settings());
  const auto make = settings.shape() == Window::SESSION ? MakeSessionWindow
                    : settings.shape() == Window::COUNT ? MakeCountWindow
                    : settings.shape() == Window::GROUP ? MakeGroups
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
