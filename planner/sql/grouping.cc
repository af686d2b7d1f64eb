#include "planner/sql/grouping.h"

#include <algorithm>

#include "planner/sql/windowing.h"
#include "runtime/base/text.h"
#include "runtime/expr/function.h"
#include "runtime/user/libraries.h"

namespace weir::sql {
namespace {

using proto::Window;

constexpr std::string_view kRemedy = "group by a window, or SET 'table.exec.state.ttl'";

// One grouping node, and how its keys and aggregates come out of it.
class Grouping {
 public:
  /// With `sessions_by_keys`, a waiting session is partitioned by whatever else is grouped.
  Grouping(GraphWriter& writer, Relation input, std::vector<Attribute> keys, std::vector<const Syntax*> calls,
           bool sessions_by_keys, std::size_t offset)
      : writer_(writer),
        relation_(std::move(input)),
        keys_(std::move(keys)),
        calls_(std::move(calls)),
        offset_(offset) {
    if (relation_.window && FitsWindow(sessions_by_keys)) {
      window_ = *std::exchange(relation_.window, std::nullopt);
      labels_from_ = relation_.stream.schema.size();
      std::erase_if(relation_.columns,
                    [&](const Attribute& column) { return ReadsLabels(column.value, *labels_from_); });
      return;
    }
    const bool by_clock = relation_.window && relation_.window->processing_time();
    writer_.LabelWindows(relation_, offset_);
    by_bound_ = !by_clock && relation_.stream.timed &&
                std::ranges::any_of(keys_, [](const Attribute& key) { return key.window_offset.has_value(); });
    // A group with a window's bound among its keys has rows of one event time, and is whole once that has passed.
    window_.set_shape(by_bound_ ? Window::ALIGNED : Window::GROUP);
    if (by_bound_) {
      window_.set_size(1);
      window_.set_every_micros(1);
    } else if (!writer.options().batch) {
      window_.set_revises(relation_.stream.revises || !calls_.empty());
      window_.set_time_to_live_micros(writer.time_to_live());
    }
  }

  /// Its columns are the keys, and then the calls.
  Relation Plan() {
    GraphWriter::Wanted wanted;
    for (const Attribute& key : keys_) {
      if (!IsLabel(key)) wanted.values.push_back(key.value);
    }
    const Selection key_columns = writer_.Materialize(relation_, offset_, wanted);
    Selection unique;
    for (const std::uint32_t column : key_columns) {
      if (std::ranges::find(unique, column) == unique.end()) unique.push_back(column);
    }
    window_.mutable_key()->Assign(unique.begin(), unique.end());

    NodeDraft noted;
    AggregateCollector aggregates(relation_.stream.schema, relation_.stream.revises, noted);
    const Binder binder = writer_.BinderOf(relation_);
    std::vector<Bound> values;
    values.reserve(calls_.size());
    for (const Syntax* call : calls_)
      values.push_back(AddAggregate(aggregates, *call, [&](const Syntax& argument) { return binder.Value(argument); }));
    calls_.empty() ? aggregates.AddResult("present", Bound::OfNumber(1)) : aggregates.AddCallsAsResults();
    const bool windowed = window_.shape() != Window::GROUP;
    NodeDraft draft = DraftWindow(relation_.stream, window_, aggregates.Finish(), std::move(noted));
    if (by_bound_)
      draft.summary =
          "groups, when their window closes, by " + Join(FieldNames(FieldsAt(relation_.stream.schema, unique)));
    writer_.Follow(relation_, windowed ? "window" : "groups", std::move(draft));
    writer_.WarnOfGrowth(relation_, offset_, kRemedy);

    relation_.columns.clear();
    for (std::size_t i = 0, plain = 0; i < keys_.size(); ++i) {
      Attribute& key = relation_.columns.emplace_back(keys_[i]);
      const bool is_label = IsLabel(key);
      const std::size_t index = is_label
                                    ? unique.size() + std::min<std::size_t>(*key.value.AsColumn() - *labels_from_, 1)
                                    : std::ranges::find(unique, key_columns[plain++]) - unique.begin();
      key.value = Bound::OfColumn(index, is_label ? key.value.type : relation_.stream.schema[index].type);
      if (is_label && key.time == Attribute::Time::kEvent)
        key.value = BindFunction(
            "-", {key.value, BindFunction("interval", {Bound::OfText("millisecond"), Bound::OfText("1")}, offset_)},
            offset_);
      if (!windowed || !key.window_offset) key.ForgetEventTime();
      if (key.time == Attribute::Time::kProcessing) key.time = Attribute::Time::kNone;
      key.in_primary_key = false;
    }
    const auto first_result = static_cast<std::uint32_t>(unique.size() + (windowed ? 2 : 0));
    for (std::size_t i = 0; i < calls_.size(); ++i)
      relation_.columns.push_back(
          {.value = values[i].Renumbered([&](std::uint32_t call) { return first_result + call; }),
           .hidden = true,
           .origin = calls_[i]});
    return std::move(relation_);
  }

 private:
  static bool ReadsLabels(const Bound& value, std::size_t first_label) {
    return ColumnSpan(value) && ColumnSpan(value)->second >= first_label;
  }
  bool IsLabel(const Attribute& key) const { return labels_from_ && ReadsLabels(key.value, *labels_from_); }

  // Whether the rows can be aggregated without first being labelled, each once for every window.
  bool FitsWindow(bool sessions_by_keys) const {
    const std::size_t width = relation_.stream.schema.size();
    const auto reads_labels = [&](const Bound& value) { return ReadsLabels(value, width); };
    bool tells_window = false;
    Selection others;
    for (const Attribute& key : keys_) {
      if (reads_labels(key.value) && !key.value.AsColumn()) return false;
      reads_labels(key.value) ? void(tells_window = tells_window || key.window_offset)
                              : others.push_back(key.value.AsColumn().value_or(UINT32_MAX));
    }
    bool fits = tells_window && std::ranges::none_of(relation_.conditions, reads_labels);
    for (const Syntax* call : calls_) {
      Walk(*call, [&](const Syntax& part) {
        const std::optional<std::size_t> column = writer_.BinderOf(relation_).Find(part);
        fits = fits && !(column && reads_labels(relation_.columns[*column].value));
        return !column;
      });
    }
    if (relation_.window->shape() != Window::SESSION || sessions_by_keys) return fits;
    const Rows partition = AsRows(relation_.window->key());
    if (partition.empty() && !others.empty())
      writer_.Warn(offset_,
                   "this SESSION has no PARTITION BY, so all rows share its sessions, whatever else is grouped; to "
                   "give each key its own, write SESSION(TABLE t PARTITION BY key, ...)");
    // A filter must not change where the sessions end.
    return fits && relation_.conditions.empty() && std::ranges::is_permutation(others, partition);
  }

  GraphWriter& writer_;
  Relation relation_;
  std::vector<Attribute> keys_;
  std::vector<const Syntax*> calls_;
  std::size_t offset_;
  Window window_;
  std::optional<std::size_t> labels_from_;
  bool by_bound_ = false;
};

bool IsGroupWindow(const Syntax& syntax) {
  return (syntax.IsCall("tumble") || syntax.IsCall("hop") || syntax.IsCall("session")) && !syntax.arguments.empty();
}

Bound OfSet(const std::vector<std::int64_t>& by_set, const Bound& set, std::size_t offset) {
  std::vector<Bound> elements;
  elements.reserve(by_set.size());
  for (const std::int64_t number : by_set)
    elements.push_back(Convert(Bound::OfNumber(number), TypeKind::kBigInt, offset));
  return BindFunction("[]", {BindFunction("array", std::move(elements), offset), set}, offset);
}

// Reads GROUP BY, and finds in the expressions over the groups what is a key and what an aggregate.
class GroupBy {
 public:
  GroupBy(GraphWriter& writer, Relation input, const Select& select, std::size_t offset)
      : writer_(writer), input_(std::move(input)), select_(select), offset_(offset) {}

  Relation Plan(const std::vector<const Syntax*>& further_keys, const std::vector<const Syntax*>& uses) {
    const auto window = std::ranges::find_if(select_.group_keys, IsGroupWindow);
    if (window != select_.group_keys.end()) AddGroupWindow(*window);
    if (select_.grouping_sets.size() > 1) ExpandSets();
    for (const Syntax& key : select_.group_keys) keys_.push_back(IsGroupWindow(key) ? Label(1) : KeyOf(key));
    for (const Syntax* key : further_keys) {
      // They are in every grouping set, though an equal key of GROUP BY may not be.
      key_uses_.emplace_back(key, keys_.size());
      keys_.push_back(writer_.BinderOf(input_).Column(*key));
    }
    first_label_key_ = keys_.size();
    for (std::size_t i = 0; group_window_ != nullptr && i < 3; ++i) keys_.push_back(Label(i));
    for (const Syntax* use : uses) {
      if (std::ranges::count(further_keys, use) == 0) Walk(*use, [&](const Syntax& part) { return Classify(part); });
    }

    std::vector<Attribute> grouped = keys_;
    if (set_column_) grouped.push_back({.value = *set_column_, .hidden = true});
    for (std::size_t i = 0; set_column_ && i < select_.group_keys.size(); ++i) {
      const std::vector<std::int64_t> left_out = LeftOut(i);
      if (std::ranges::count(left_out, 1) == 0) continue;
      const Bound in_set = BindFunction("=", {OfSet(left_out, *set_column_, offset_), Bound::OfNumber(0)}, offset_);
      grouped[i].value =
          BindFunction("case", {in_set, grouped[i].value, Bound::OfNull(grouped[i].value.type)}, offset_);
      grouped[i].value.expression.set_text(keys_[i].value.expression.text());
      grouped[i].ForgetEventTime();
    }
    Relation groups = Grouping(writer_, input_, grouped, calls_, group_window_ != nullptr, offset_).Plan();
    for (const auto& [part, key] : key_uses_) {
      Attribute column = groups.columns[key];
      if (group_window_ != nullptr && part->IsCall(group_window_->text + "_proctime"))
        column = {.value = Bind({.kind = Syntax::Kind::kCall, .text = "now", .target = column.value.type}, {}),
                  .time = Attribute::Time::kProcessing};
      column.table.clear();
      column.hidden = true;
      column.origin = part;
      groups.columns.push_back(std::move(column));
    }
    for (const auto& [part, column] : constants_)
      groups.columns.push_back(
          {.name = input_.columns[column].name, .value = input_.columns[column].value, .hidden = true, .origin = part});
    for (const auto& [part, bits] : groupings_) {
      const Bound set = set_column_ ? groups.columns[keys_.size()].value : Bound::OfNumber(1);
      groups.columns.push_back({.value = OfSet(bits, set, offset_), .hidden = true, .origin = part});
    }
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const bool repeats = std::any_of(keys_.begin(), keys_.begin() + static_cast<std::ptrdiff_t>(i),
                                       [&](const Attribute& other) { return other.value.SameAs(keys_[i].value); });
      if (repeats) groups.columns[i].table.clear();
      groups.columns[i].hidden = groups.columns[i].hidden || repeats || groups.columns[i].name.empty();
    }
    return groups;
  }

 private:
  void AddGroupWindow(const Syntax& call) {
    if (select_.grouping_sets.size() > 1)
      throw TextError(call.offset, "with grouping sets, write the window in FROM, as TABLE(TUMBLE(...))");
    group_window_ = &call;
    AddWindow(writer_, input_, {{call.text, call.offset}, call.arguments[0], std::span(call.arguments).subspan(1), {}});
    for (auto label = input_.columns.end() - 3; label != input_.columns.end(); ++label) label->hidden = true;
  }

  Attribute Label(std::size_t index) const { return input_.columns[input_.columns.size() - 3 + index]; }

  // Each row comes once for each set, with the set's number from 1.
  void ExpandSets() {
    writer_.Materialize(input_, offset_);
    std::vector<Bound> numbers;
    while (numbers.size() < select_.grouping_sets.size()) numbers.push_back(Bound::OfNumber(std::ssize(numbers) + 1));
    Bound sets = BindFunction("array", std::move(numbers), offset_);
    sets.expression.set_text("the grouping sets");
    set_column_ = Bound::OfColumn(input_.stream.schema.size(), TypeKind::kInt);
    writer_.Follow(input_, "sets", DraftUnnest(input_.stream, {"set$", sets}));
  }

  // A name that no column has may be an alias of SELECT.
  Attribute KeyOf(const Syntax& key) const {
    const Binder binder = writer_.BinderOf(input_);
    if (key.kind == Syntax::Kind::kNumber)
      throw TextError(key.offset, "GROUP BY takes expressions, not their positions");
    for (const SelectItem& item : select_.items) {
      if (key.kind == Syntax::Kind::kName && item.alias.text == key.text && !binder.Find(key))
        return binder.Column(item.value);
    }
    return binder.Column(key);
  }

  // For each set, 1 if it lacks the key.
  std::vector<std::int64_t> LeftOut(std::size_t key) const {
    std::vector<std::int64_t> left_out;
    left_out.reserve(select_.grouping_sets.size());
    for (const Selection& set : select_.grouping_sets)
      left_out.push_back(
          std::ranges::none_of(set, [&](std::uint32_t other) { return keys_[other].value.SameAs(keys_[key].value); })
              ? 1
              : 0);
    return left_out;
  }

  std::optional<std::size_t> FindKey(const Syntax& part) const {
    const std::optional<Bound> value = writer_.BinderOf(input_).TryValue(part);
    const auto found = std::ranges::find_if(
        keys_, [&](const Attribute& key) { return value && !value->constant && key.value.SameAs(*value); });
    return found == keys_.end() ? std::nullopt : std::optional<std::size_t>(found - keys_.begin());
  }

  // Returns whether to look at its parts.
  bool Classify(const Syntax& part) {
    if (IsAggregate(part)) {
      calls_.push_back(&part);
      return false;
    }
    if (part.IsCall("grouping") || part.IsCall("grouping_id")) {
      std::vector<std::int64_t> bits(select_.grouping_sets.size());
      for (const Syntax& argument : part.arguments) {
        const std::optional<std::size_t> key = FindKey(argument);
        if (!key || *key >= select_.group_keys.size() || part.arguments.size() > 62)
          throw TextError(argument.offset, "GROUPING takes up to 62 keys of GROUP BY");
        std::ranges::transform(bits, LeftOut(*key), bits.begin(),
                               [](std::int64_t before, std::int64_t bit) { return 2 * before + bit; });
      }
      groupings_.emplace_back(&part, std::move(bits));
      return false;
    }
    const Words parts_of_window{"_start", "_end", "_rowtime", "_proctime"};
    for (std::size_t i = 0; group_window_ != nullptr && i < parts_of_window.size(); ++i) {
      if (!part.IsCall(group_window_->text + parts_of_window[i])) continue;
      const Binder binder = writer_.BinderOf(input_);
      if (!std::ranges::equal(part.arguments, group_window_->arguments, [&](const Syntax& a, const Syntax& b) {
            return binder.Value(a).SameAs(binder.Value(b));
          }))
        throw TextError(part.offset, "this must have the same arguments as the window in GROUP BY");
      key_uses_.emplace_back(&part, first_label_key_ + std::min<std::size_t>(i, 2));
      return false;
    }
    if (const std::optional<std::size_t> key = FindKey(part)) {
      key_uses_.emplace_back(&part, *key);
      return false;
    }
    const Binder binder = writer_.BinderOf(input_);
    if (const std::optional<std::size_t> column = binder.Find(part)) {
      if (input_.columns[*column].value.constant) {
        constants_.emplace_back(&part, *column);
        return false;
      }
      throw TextError(part.offset,
                      fmt::format("the column {0} must be in GROUP BY, or inside an aggregate such as MAX({0})",
                                  input_.columns[*column].name));
    }
    // An unknown name or function is the mistake to report, and not what is inside it.
    const bool is_unknown = part.kind == Syntax::Kind::kCall && !part.attachment && !part.IsCall("case of") &&
                            Functions().Find(part.text) == nullptr && Libraries::FunctionNamed(part.text) == nullptr;
    if (part.kind == Syntax::Kind::kName || is_unknown) binder.Value(part);
    return true;
  }

  GraphWriter& writer_;
  Relation input_;
  const Select& select_;
  std::size_t offset_;
  const Syntax* group_window_ = nullptr;
  std::optional<Bound> set_column_;
  std::vector<Attribute> keys_;
  std::size_t first_label_key_ = 0;
  std::vector<const Syntax*> calls_;
  std::vector<std::pair<const Syntax*, std::size_t>> key_uses_;
  /// Uses of the input's columns that have one value, and so need not be grouped.
  std::vector<std::pair<const Syntax*, std::size_t>> constants_;
  std::vector<std::pair<const Syntax*, std::vector<std::int64_t>>> groupings_;
};

}  // namespace

bool IsAggregate(const Syntax& syntax) {
  return !syntax.attachment && (AggregateCollector::IsAggregate(syntax) || syntax.IsCall("listagg"));
}

Bound AddAggregate(AggregateCollector& aggregates, const Syntax& call, const AggregateCollector::ArgumentBinder& bind) {
  // The copy's parts stand for the call's own, which columns may have been computed for.
  const auto add_as = [&](const char* function) {
    Syntax other = call;
    other.text = function;
    other.distinct = call.distinct && !call.IsCall("listagg");
    if (call.IsCall("listagg")) other.arguments.resize(1);
    return aggregates.Add(other, [&](const Syntax& part) {
      return bind(&part == other.arguments.data() ? call.arguments[0] : call.filter[0]);
    });
  };
  if (call.IsCall("listagg")) {
    const Bound separator = call.arguments.size() == 2 ? bind(call.arguments[1]) : Bound::OfText(",");
    if (call.arguments.empty() || call.arguments.size() > 2 || !separator.constant)
      throw TextError(call.offset, "listagg takes a text, and perhaps a constant separator");
    const Bound texts =
        call.distinct ? BindFunction("array_distinct", {add_as("array_agg")}, call.offset) : add_as("array_agg");
    const Bound any = BindFunction(">", {add_as("count"), Bound::OfNumber(0)}, call.offset);
    return BindFunction(
        "if", {any, BindFunction("array_join", {texts, separator}, call.offset), Bound::OfNull(TypeKind::kString)},
        call.offset);
  }
  const Type argument =
      call.arguments.size() == 1 && (call.IsCall("sum") || call.IsCall("avg")) ? bind(call.arguments[0]).type : Type();
  if (!argument.IsInteger() && (call.IsCall("sum") || argument.kind() != TypeKind::kDecimal))
    return aggregates.Add(call, bind);
  Bound value = call.IsCall("sum") ? add_as("sum") : BindFunction("/", {add_as("sum"), add_as("count")}, call.offset);
  value = Convert(std::move(value), argument.IsInteger() ? argument : Type::Decimal(38, std::max(argument.scale(), 6)),
                  call.offset);
  return value;
}

Relation PlanGroups(GraphWriter& writer, Relation input, const Select& select,
                    const std::vector<const Syntax*>& further_keys, const std::vector<const Syntax*>& uses,
                    std::size_t offset) {
  return GroupBy(writer, std::move(input), select, offset).Plan(further_keys, uses);
}

Relation PlanDistinct(GraphWriter& writer, Relation input, std::size_t offset) {
  std::vector<Attribute> keys = input.columns;
  return Grouping(writer, std::move(input), std::move(keys), {}, false, offset).Plan();
}

}  // namespace weir::sql
