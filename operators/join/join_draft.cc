#include "operators/aggregate/aggregate_plan.h"
#include "operators/join/join.h"
#include "operators/join/join_pairs.h"
#include "operators/registry.h"
#include "operators/rows/rows_operator.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"

namespace weir {

NodeDraft DraftJoin(const JoinInput& left, const JoinInput& right, const std::optional<Bound>& condition,
                    proto::Join settings) {
  using proto::Join;
  const bool regular = settings.mode() == Join::REGULAR;
  if (!regular) settings.clear_time_to_live_micros();
  const auto left_width = static_cast<std::uint32_t>(left.stream.schema.size());
  const Schema both = JoinedSchema(left.stream.schema, right.stream.schema);
  Stream output{.schema = GivesOnlyLeft(settings.type()) ? left.stream.schema : both,
                .timed = !regular && left.stream.timed,
                .bounded = left.stream.bounded && right.stream.bounded};
  const bool takes_back = settings.type() != Join::INNER && settings.type() != Join::SEMI;
  if (regular && (left.stream.revises || right.stream.revises || takes_back)) output.ReviseWithoutKey();

  std::string summary = fmt::format("{} {} join", AsciiLower(Join::Mode_Name(settings.mode())),
                                    AsciiLower(Join::Type_Name(settings.type())));
  if (settings.mode() == Join::INTERVAL)
    summary +=
        fmt::format(" from {} to {}", FormatDuration(settings.least_micros()), FormatDuration(settings.most_micros()));
  if (settings.time_to_live_micros() > 0) summary += ", expiring";
  NodeDraft draft = DraftOfRows(settings.mode() == Join::TEMPORAL ? TemporalJoinKind() : JoinKind(), left.stream,
                                left.key, output, summary);
  draft.outputs[0].passes_input = false;
  draft.sides = {{left.key, left.key, 0},
                 {right.key, right.key, GivesOnlyLeft(settings.type()) ? std::nullopt : std::optional(left_width)}};
  draft.state_signature += fmt::format(" and ({})", ToString(FieldsAt(right.stream.schema, right.key)));
  if (condition) {
    *settings.mutable_condition() = condition->expression;
    Selection read;
    condition->CollectColumns(read);
    for (const std::uint32_t column : read)
      column < left_width ? draft.sides[0].reads.push_back(column)
                          : draft.sides[1].reads.push_back(column - left_width);
    draft.state_signature += " where " + Spell(condition->expression, both);
    draft.summary += ", where " + condition->expression.text();
  }
  if (left.key.empty()) draft.summary += ", of every row with every other";
  draft.settings = settings.SerializeAsString();
  draft.calls_late = settings.mode() == Join::INTERVAL || settings.mode() == Join::TEMPORAL;
  draft.grows = (regular && settings.time_to_live_micros() == 0) || settings.mode() == Join::TEMPORAL;
  if (settings.time_to_live_micros() > 0) draft.variations.emplace_back(kStateExpires);
  return draft;
}

}  // namespace weir
