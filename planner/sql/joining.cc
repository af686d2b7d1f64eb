#include "planner/sql/joining.h"

#include <algorithm>
#include <array>

#include "operators/connectors/postgres/postgres_lookup.h"
#include "operators/join/join.h"
#include "planner/sql/windowing.h"
#include "runtime/expr/function.h"

namespace weir::sql {
namespace {

using Time = Attribute::Time;
using JoinSettings = proto::Join;

// Room for the labels of a window that waits.
std::uint32_t WidthOf(const Relation& relation) { return relation.stream.schema.size() + (relation.window ? 3 : 0); }

// A time column, and a constant that is added to it.
struct TimeTerm {
  std::size_t column;
  Micros added;
};

class JoinPlanner {
 public:
  JoinPlanner(GraphWriter& writer, Relation left, Relation right, const JoinRequest& request)
      : writer_(writer), request_(request), sides_{std::move(left), std::move(right)} {
    settings_.set_type(request.type);
    settings_.set_nulls_match(request.nulls_match);
    settings_.set_time_to_live_micros(writer.time_to_live());
  }

  Relation Plan() {
    for (Relation& side : sides_) writer_.LabelWindows(side, request_.offset);
    if (request_.as_of != nullptr) ChooseAsOf();
    both_ = SideBySide(sides_[0], sides_[1]);
    for (const auto& [left, right] : request_.equal)
      AddKey(sides_[0].columns[left], sides_[1].columns[right], request_.offset);
    for (const Syntax* condition : request_.conditions) Classify(*condition);
    if (settings_.mode() == JoinSettings::TEMPORAL) RequirePrimaryKey();
    ChooseInterval();
    if (LooksUpService()) return PlanLookup();

    std::array<Selection, 2> keys;
    for (std::size_t side = 0; side < 2; ++side) {
      Relation& input = sides_[side];
      const std::size_t first_key = input.columns.size();
      for (const auto& key : keys_) input.columns.push_back(key[side]);
      if (time_columns_[side]) writer_.GoBy(input, *time_columns_[side], request_.offset);
      writer_.Materialize(input, request_.offset, {.one_port = true});
      for (std::size_t i = first_key; i < input.columns.size(); ++i)
        keys[side].push_back(*input.columns[i].value.AsColumn());
      input.columns.resize(first_key);
    }
    both_ = SideBySide(sides_[0], sides_[1]);
    NodeDraft draft = DraftJoin({sides_[0].stream, keys[0]}, {sides_[1].stream, keys[1]}, Residue(), settings_);
    Relation joined{.stream = draft.outputs[0].stream, .columns = both_.columns};
    joined.ports = {{writer_.Add("join", std::move(draft), {sides_[0].ports[0], sides_[1].ports[0]}), 0}};
    writer_.WarnOfGrowth(joined, request_.offset,
                         settings_.mode() == JoinSettings::TEMPORAL
                             ? "it keeps the latest row of each key"
                             : "bound the distance between the two sides' event times, or SET 'table.exec.state.ttl'");
    if (GivesOnlyLeft(request_.type)) joined.columns.resize(sides_[0].columns.size());
    for (std::size_t i = 0; i < joined.columns.size(); ++i) SettleTime(joined.columns[i], i);
    return joined;
  }

 private:
  Binder binder() const { return writer_.BinderOf(both_); }
  std::size_t SideOfColumn(std::size_t column) const { return column < sides_[0].columns.size() ? 0 : 1; }

  // Nothing if it reads both sides or neither.
  std::optional<std::size_t> SideOf(const Bound& value) const {
    const auto span = ColumnSpan(value);
    if (!span || (span->first < WidthOf(sides_[0])) != (span->second < WidthOf(sides_[0]))) return std::nullopt;
    return span->first < WidthOf(sides_[0]) ? 0 : 1;
  }

  Bound OnItsSide(const Bound& value, std::size_t side) const {
    return value.Renumbered([&](std::uint32_t column) { return side == 0 ? column : column - WidthOf(sides_[0]); });
  }

  bool LooksUpService() const {
    const Relation& right = sides_[1];
    return settings_.mode() == JoinSettings::LOOKUP && right.ports.size() == 1 &&
           CanBeLookedUp(writer_.graph().nodes[right.ports[0].node].draft) &&
           std::ranges::any_of(keys_, [](const auto& key) { return StoredColumnOf(key[1].value).has_value(); });
  }

  // The column that a key is, if at most converted to compare it.
  static std::optional<std::uint32_t> StoredColumnOf(const Bound& key) {
    const auto& steps = key.expression.steps();
    const bool is_plain = steps.size() == 1 || (steps.size() == 2 && steps[1].function() == "cast");
    return is_plain && steps[0].has_column() ? std::optional(steps[0].column()) : std::nullopt;
  }

  // The table's source is not run. Its filters, and the keys that it cannot be asked for, join the condition.
  Relation PlanLookup() {
    Relation& left = sides_[0];
    const std::size_t first_key = left.columns.size();
    for (const auto& key : keys_) left.columns.push_back(key[0]);
    writer_.Materialize(left, request_.offset, {.one_port = true});
    const std::vector<Attribute> left_keys(left.columns.begin() + static_cast<std::ptrdiff_t>(first_key),
                                           left.columns.end());
    left.columns.resize(first_key);
    both_ = SideBySide(left, sides_[1]);
    const auto beside = [&](const Bound& value) {
      return value.Renumbered([&](std::uint32_t column) { return WidthOf(left) + column; });
    };
    std::vector<Bound> conditions;
    if (const std::optional<Bound> residue = Residue()) conditions.push_back(*residue);
    for (const Bound& condition : sides_[1].conditions) conditions.push_back(beside(condition));
    proto::PostgresLookup lookup;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const std::optional<std::uint32_t> stored = StoredColumnOf(keys_[i][1].value);
      if (stored) lookup.add_input_key(*left_keys[i].value.AsColumn());
      stored
          ? lookup.add_table_key(*stored)
          : conditions.push_back(BindFunction("=", {left_keys[i].value, beside(keys_[i][1].value)}, request_.offset));
    }
    if (!conditions.empty()) *lookup.mutable_condition() = AllOf(std::move(conditions)).expression;
    lookup.set_keeps_unmatched(request_.type == JoinSettings::LEFT);
    const NodeDraft& table = writer_.graph().nodes[sides_[1].ports[0].node].draft;
    NodeDraft draft = DraftLookup(left.stream, table, lookup, sides_[1].stream.schema.size());
    Relation joined{.stream = draft.outputs[0].stream, .columns = both_.columns};
    joined.ports = {{writer_.Add("lookup", std::move(draft), left.ports), 0}};
    for (std::size_t i = 0; i < joined.columns.size(); ++i) SettleTime(joined.columns[i], i);
    return joined;
  }

  void ChooseAsOf() {
    const std::size_t offset = request_.as_of->offset;
    if (request_.type != JoinSettings::INNER && request_.type != JoinSettings::LEFT)
      throw TextError(offset, "FOR SYSTEM_TIME AS OF takes an inner or a left join");
    const Binder left = writer_.BinderOf(sides_[0]);
    const Attribute time = left.Column(*request_.as_of);
    Relation& right = sides_[1];
    if (time.time == Time::kProcessing) {
      if (!right.stream.bounded)
        throw TextError(
            offset,
            "a lookup by processing time needs a table that ends; for one that goes on, join as of an event time");
      // A table that is read whole first is the same at any time.
      if (!sides_[0].stream.revises && !right.stream.revises) settings_.set_mode(JoinSettings::LOOKUP);
      return;
    }
    if (!sides_[0].CanGoBy(time))
      throw TextError(offset, "expected a time attribute of the left side, whose rows must not be revised");
    settings_.set_mode(JoinSettings::TEMPORAL);
    time_columns_[0] = left.Find(*request_.as_of);
    if (right.versions) return TakeVersions();
    const auto right_time = std::ranges::find(right.columns, Time::kEvent, &Attribute::time);
    if (right_time == right.columns.end())
      throw TextError(offset,
                      "the right side has no versions; give its table a WATERMARK, and select that column unchanged");
    if (right_time->value.type != time.value.type)
      throw TextError(offset, "one side's time is a TIMESTAMP and the other's a TIMESTAMP_LTZ; declare them alike");
    time_columns_[1] = right_time - right.columns.begin();
  }

  // A view of each key's last row stands for all the rows that it picks from.
  void TakeVersions() {
    Relation& right = sides_[1];
    const Relation::Versions versions = *right.versions;
    const auto reads_place = [&](const Bound& value) {
      return ColumnSpan(value) && ColumnSpan(value)->second >= versions.stream.schema.size();
    };
    if (!std::ranges::all_of(right.conditions, reads_place))
      throw TextError(request_.as_of->offset,
                      "a view of versions can filter only by its row number; move the other conditions into ON");
    right = {versions.ports, versions.stream, right.columns};
    for (Attribute& column : right.columns) {
      if (reads_place(column.value)) column.value = Convert(Bound::OfNumber(1), TypeKind::kBigInt, 0);
      column.in_primary_key =
          column.value.AsColumn() && std::ranges::find(versions.key, *column.value.AsColumn()) != versions.key.end();
    }
  }

  bool HasPrimaryKey() const { return std::ranges::any_of(sides_[1].columns, &Attribute::in_primary_key); }

  void RequirePrimaryKey() const {
    for (const Attribute& column : sides_[1].columns) {
      if (column.in_primary_key &&
          std::ranges::none_of(keys_, [&](const auto& key) { return key[1].name == column.name; }))
        throw TextError(
            request_.offset,
            fmt::format("a temporal join must be on the right side's whole key; add an equality with {}", column.name));
    }
  }

  void AddKey(Attribute left, Attribute right, std::size_t offset) {
    const std::optional<Type> common = CommonType(left.value.type, right.value.type);
    if (!common)
      throw TextError(offset, fmt::format("cannot compare {} with {}; convert one with CAST",
                                          left.value.type.ToString(), right.value.type.ToString()));
    if (left.window_offset && right.window_offset && !window_distance_ && left.value.type == right.value.type)
      window_distance_ = *right.window_offset - *left.window_offset;
    for (Attribute* key : {&left, &right}) key->value = Convert(key->value, *common, offset);
    keys_.push_back({std::move(left), std::move(right)});
  }

  void Classify(const Syntax& condition) {
    const Bound whole = binder().Condition(condition);
    const bool temporal = settings_.mode() == JoinSettings::TEMPORAL;
    if (const std::optional<std::size_t> side = SideOf(whole);
        side && !KeepsUnmatched(request_.type, *side) && !(temporal && side == 1U) && !whole.reads_clock)
      return sides_[*side].conditions.push_back(OnItsSide(whole, *side));
    NoteTimeBounds(condition);
    if (condition.IsCall("=")) {
      std::array<Attribute, 2> terms{binder().Column(condition.arguments[0]), binder().Column(condition.arguments[1])};
      if (SideOf(terms[0].value) == 1U) std::swap(terms[0], terms[1]);
      if (SideOf(terms[0].value) == 0U && SideOf(terms[1].value) == 1U &&
          (!temporal || !HasPrimaryKey() || terms[1].in_primary_key)) {
        terms[1].value = OnItsSide(terms[1].value, 1);
        return AddKey(terms[0], terms[1], condition.offset);
      }
    }
    residue_.push_back(&condition);
  }

  std::optional<TimeTerm> ReadTimeTerm(const Syntax& term) const {
    if (const std::optional<std::size_t> column = binder().Find(term))
      return sides_[SideOfColumn(*column)].CanGoBy(both_.columns[*column]) ? std::optional(TimeTerm{*column, 0})
                                                                           : std::nullopt;
    if (!term.IsCall("+") && !term.IsCall("-")) return std::nullopt;
    for (std::size_t place = 0; place < (term.IsCall("+") ? 2 : 1); ++place) {
      const Bound span = binder().Value(term.arguments[1 - place]);
      if (span.type != TypeKind::kInterval || !span.constant || span.constant->IsNull(0)) continue;
      std::optional<TimeTerm> inner = ReadTimeTerm(term.arguments[place]);
      if (inner) inner->added += (term.IsCall("+") ? 1 : -1) * span.constant->Get<Micros>(0);
      return inner && std::abs(inner->added) <= kMaxSpan ? inner : std::nullopt;
    }
    return std::nullopt;
  }

  void NoteTimeBounds(const Syntax& condition) {
    const std::vector<Syntax>& terms = condition.arguments;
    if (condition.IsCall("between")) {
      NoteAtMost(terms[1], terms[0]);
      NoteAtMost(terms[0], terms[2]);
    }
    if (condition.IsCall("<") || condition.IsCall("<=") || condition.IsCall("=")) NoteAtMost(terms[0], terms[1]);
    if (condition.IsCall(">") || condition.IsCall(">=") || condition.IsCall("=")) NoteAtMost(terms[1], terms[0]);
  }

  // The bounds may be loose, as the condition is tested too.
  void NoteAtMost(const Syntax& less, const Syntax& more) {
    const std::optional<TimeTerm> low = ReadTimeTerm(less);
    const std::optional<TimeTerm> high = ReadTimeTerm(more);
    if (!low || !high || SideOfColumn(low->column) == SideOfColumn(high->column) ||
        both_.columns[low->column].value.type != both_.columns[high->column].value.type)
      return;
    const std::pair<std::size_t, std::size_t> columns = std::minmax(low->column, high->column);
    if (bounded_columns_.value_or(columns) != columns) return;
    bounded_columns_ = columns;
    const Micros slack =
        both_.columns[low->column].window_offset || both_.columns[high->column].window_offset ? kWindowTimeOffset : 0;
    if (SideOfColumn(low->column) == 0) {
      least_ = std::max(least_.value_or(kBeginningOfTime), low->added - high->added - slack);
    } else {
      most_ = std::min(most_.value_or(kEndOfTime), high->added - low->added + slack);
    }
  }

  void ChooseInterval() {
    if (request_.as_of != nullptr) return;
    const auto is_final = [](const Relation& side) { return side.stream.timed && !side.stream.revises; };
    if (window_distance_ && std::ranges::all_of(sides_, is_final)) {
      least_ = most_ = window_distance_;
    } else if (least_ && most_) {
      window_distance_.reset();
      time_columns_ = {bounded_columns_->first, bounded_columns_->second - sides_[0].columns.size()};
    } else {
      return;
    }
    settings_.set_mode(JoinSettings::INTERVAL);
    settings_.set_least_micros(*least_);
    settings_.set_most_micros(*most_);
  }

  std::optional<Bound> Residue() const {
    std::vector<Bound> conditions;
    conditions.reserve(residue_.size());
    for (const Syntax* condition : residue_) conditions.push_back(binder().Condition(*condition));
    if (const auto& pair = request_.not_different) {
      const Bound equal = BindFunction(
          "=", {both_.columns[pair->first].value, both_.columns[sides_[0].columns.size() + pair->second].value},
          request_.offset);
      conditions.push_back(BindFunction("not", {BindFunction("is false", {equal}, request_.offset)}, request_.offset));
      conditions.back().expression.set_text("the values are not known to differ");
    }
    if (conditions.empty()) return std::nullopt;
    Bound all = AllOf(std::move(conditions));
    if (all.reads_clock)
      throw TextError(request_.offset, "a join's condition cannot read the clock; select the time first");
    return all;
  }

  // Which of the result's columns are still times to go by.
  void SettleTime(Attribute& column, std::size_t index) const {
    const std::size_t side = SideOfColumn(index);
    column.in_primary_key = false;
    const bool may_be_null = KeepsUnmatched(request_.type, 1 - side) && !GivesOnlyLeft(request_.type);
    const bool of_one_time = settings_.mode() == JoinSettings::INTERVAL
                                 ? window_distance_ == 0
                                 : settings_.mode() != JoinSettings::REGULAR && side == 0;
    if (of_one_time && !may_be_null && (column.carried || column.window_offset)) return;
    const bool is_bounded = settings_.mode() == JoinSettings::INTERVAL && !may_be_null && column.carried;
    column.ForgetEventTime();
    if (is_bounded) column.time = Time::kEvent;
  }

  GraphWriter& writer_;
  const JoinRequest& request_;
  std::array<Relation, 2> sides_;
  Relation both_;
  JoinSettings settings_;
  std::vector<std::array<Attribute, 2>> keys_;
  std::vector<const Syntax*> residue_;
  std::array<std::optional<std::size_t>, 2> time_columns_;
  std::optional<std::pair<std::size_t, std::size_t>> bounded_columns_;
  std::optional<Micros> least_;
  std::optional<Micros> most_;
  std::optional<Micros> window_distance_;
};

}  // namespace

Relation SideBySide(const Relation& left, const Relation& right) {
  Relation both{.columns = left.columns};
  for (const Attribute& column : right.columns)
    both.columns.emplace_back(column).value =
        column.value.Renumbered([&](std::uint32_t index) { return WidthOf(left) + index; });
  return both;
}

Relation PlanJoin(GraphWriter& writer, Relation left, Relation right, const JoinRequest& request) {
  return JoinPlanner(writer, std::move(left), std::move(right), request).Plan();
}

void PlanUnnest(GraphWriter& writer, Relation& relation, const FromItem& item) {
  const std::size_t offset = item.arguments[0].offset;
  if (item.join != JoinSettings::INNER && item.join != JoinSettings::LEFT)
    throw TextError(offset, "UNNEST takes a cross join or a left join");
  writer.Materialize(relation, offset);
  Bound array = writer.BinderOf(relation).Value(item.arguments[0]);
  const std::string text = array.expression.text();
  if (array.type.kind() == TypeKind::kMap) array = BindFunction("map_entries", {array}, offset);
  if (array.type.kind() != TypeKind::kArray)
    throw TextError(offset, fmt::format("UNNEST takes an array or a map, not {}", array.type.ToString()));
  const Type element = array.type.children()[0].type;
  if (item.join == JoinSettings::LEFT) {
    const Bound has_any = BindFunction(">", {BindFunction("cardinality", {array}, offset), Bound::OfNumber(0)}, offset);
    array = BindFunction("if", {has_any, array, BindFunction("array", {Bound::OfNull(element)}, offset)}, offset);
  }
  array.expression.set_text(text);
  const Bound added = Bound::OfColumn(relation.stream.schema.size(), element);
  writer.Follow(relation, "unnest",
                DraftUnnest(relation.stream, {fmt::format("element${}", relation.stream.schema.size()), array}));
  if (element.kind() != TypeKind::kRow)
    return relation.columns.push_back({.name = item.alias.empty() ? "f0" : item.alias.text, .value = added});
  for (const Field& field : element.children())
    relation.columns.push_back(
        {.name = field.name, .value = BindFunction(".", {added, Bound::OfText(field.name)}, offset)});
}

}  // namespace weir::sql
