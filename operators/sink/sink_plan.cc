#include "operators/sink/sink_plan.h"

#include <algorithm>

#include "operators/formats/encoder.h"
#include "operators/formats/format_settings.h"
#include "operators/registry.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::Sink;

Selection ReadKey(const Setting& given, const Stream& input) {
  Selection key = ColumnsNamed(given, input.schema);
  if (key.empty()) given.Fail("expected at least one column");
  for (const Stream::KeyPart& part : input.own_key) {
    if (std::ranges::find_first_of(part.columns, key) != part.columns.end()) continue;
    given.Fail(fmt::format(
        "the input revises its rows by {0}, so rows that differ in it would overwrite each other; {1}", part.name,
        part.columns.empty() ? "keep that column in the select before this sink, and add it to the key"
                             : "add " + input.schema[part.columns[0]].name + " to the key"));
  }
  return key;
}

}  // namespace

Words SinkKeys() { return {"from", "connector", "mode", "key", "delivery"}; }

Sink ReadSinkSettings(const NodeRequest& request, bool can_be_exactly_once) {
  const Setting& node = request.node;
  const Stream& input = request.input;
  Sink sink;
  const std::string mode = node.ChoiceOr("mode", {"append", "update", "complete"}, input.revises ? "update" : "append");
  sink.set_mode(mode == "append" ? Sink::APPEND : mode == "update" ? Sink::UPDATE : Sink::COMPLETE);
  if (sink.mode() == Sink::APPEND && input.revises) {
    node.Get("mode").Fail(
        "append writes each result once, but the input revises its rows; use update or complete, or remove "
        "allowed_lateness and emit_every from the windows before this sink");
  }
  if (sink.mode() == Sink::UPDATE && FindField(input.schema, kKindColumn)) {
    node.FailAtKey(fmt::format("a changelog has its own column {}; rename the input's in a select", kKindColumn));
  }
  if (const Setting* given = node.Find("key")) {
    const Selection key = ReadKey(*given, input);
    sink.mutable_key()->Assign(key.begin(), key.end());
  }
  sink.set_exactly_once(node.ChoiceOr("delivery", {"exactly_once", "at_least_once"},
                                      can_be_exactly_once ? "exactly_once" : "") == "exactly_once");
  if (sink.exactly_once() && !can_be_exactly_once)
    node.Get("delivery").Fail("this connector cannot take rows back after a crash, so it is at_least_once");
  return sink;
}

proto::Format ReadOutputFormat(const NodeRequest& request, const Sink& sink, const Words& more_names) {
  proto::Format format =
      ReadFormat(request.node, proto::Format::JSON, Words{"json", "csv", "raw", "debezium-json"} + more_names);
  const Schema& schema = request.input.schema;
  if (format.kind() == proto::Format::RAW &&
      (schema.size() != 1 || schema[0].type != TypeKind::kString || sink.mode() == Sink::UPDATE)) {
    request.node.Get("format").Fail("raw writes one column of type string, and no changelog");
  }
  return format;
}

NodeDraft PlanSink(const NodeRequest& request, const Sink& sink, const std::string& action) {
  const Stream& input = request.input;
  const Selection key(sink.key().begin(), sink.key().end());
  const Schema key_fields = FieldsAt(input.schema, key);
  NodeDraft draft{.settings = sink.SerializeAsString(),
                  .reads = RowRange(0, input.schema.size()),
                  .outputs = {{}},
                  .counters = {"in", "written"},
                  .summary = fmt::format("{}; {}{}; {}", action, AsciiLower(Sink::Mode_Name(sink.mode())),
                                         key.empty() ? "" : " by " + Join(FieldNames(key_fields)),
                                         sink.exactly_once() ? "exactly once" : "at least once")};
  draft.AddErrorsOutput(input);
  if (!key.empty() && !input.revises && !input.one_order) {
    draft.variations.emplace_back(
        "which row of a key is last depends on arrival, unless each key's rows come from one split by one path");
  }
  NodeDraft helper{.settings = draft.settings,
                   .placement = NodeDraft::Placement::kByKey,
                   .reads = draft.reads,
                   .outputs = {{"", input, true}}};
  if (sink.mode() == Sink::COMPLETE) {
    helper.kind = TableKind().name;
    helper.summary = "keep the current table";
    helper.state_signature =
        fmt::format("the table ({}) by ({})", ToString(input.schema), Join(FieldNames(key_fields)));
    helper.grows = key.empty() ? !input.revises || input.timed : input.revises && input.timed;
    if (!input.bounded && helper.grows) {
      draft.warnings.push_back(
          request.node.Get("mode").Describe("the input never ends, so the table grows without bound; use update"));
    }
  } else if (!key.empty()) {
    helper.kind = UpsertKind().name;
    helper.summary = "bring each key's rows together";
    helper.key = key;
  } else {
    return draft;
  }
  draft.helper = std::make_shared<NodeDraft>(std::move(helper));
  return draft;
}

}  // namespace weir
