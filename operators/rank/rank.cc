#include "operators/rank/rank.h"

#include <algorithm>

#include "operators/registry.h"
#include "operators/rows/sorted_operator.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::Rank;

// A row that has been emitted for good is kept with this time, so that it gets no timer again.
constexpr Micros kEmitted = kBeginningOfTime;

bool GoesByWatermark(const Rank& settings) {
  return settings.when() == Rank::WINDOW_END || settings.when() == Rank::SETTLED;
}

class Ranking final : public SortedOperator {
 public:
  explicit Ranking(OperatorContext& context) : Ranking(context, Unpack<Rank>(context.node().settings())) {}

 private:
  Ranking(OperatorContext& context, Rank settings)
      : SortedOperator(context,
                       {settings.order(), settings.by_arrival(), settings.input_revises() ? SIZE_MAX : settings.limit(),
                        GoesByWatermark(settings), settings.time_to_live_micros()}),
        settings_(std::move(settings)) {}

  struct Output {
    ChangedRows rows;
    Column places{TypeKind::kBigInt};

    void Add(RowKind kind, std::span<const StoredRow> top, std::size_t index) {
      rows.Add(kind, top[index]);
      places.Append(static_cast<std::int64_t>(index + 1));
    }
  };

  std::span<const StoredRow> Top(std::span<const StoredRow> rows) const {
    return rows.first(std::min<std::size_t>(rows.size(), settings_.limit()));
  }

  bool NeedsInputsInStep() const override { return GoesByWatermark(settings_); }

  void Publish(std::span<const Change> changes) override {
    Output output{ChangedRows(codec(0))};
    const bool shows_places = context().node().outputs(0).used(static_cast<int>(context().InputSchema().size()));
    for (const Change& change : changes) {
      if (settings_.when() == Rank::ALWAYS) {
        (shows_places || settings_.limit() == 1 ? CompareByPlace : CompareAsSets)(Top(change.before), Top(change.after),
                                                                                  output);
      } else if (!change.after.empty() && change.after[0].time != kEmitted) {
        RemindBy(GoesByWatermark(settings_) ? change.after[0].time + 1 : kEndOfTime - 1, change.key, change.value);
      }
    }
    Emit(output);
  }

  static void CompareByPlace(std::span<const StoredRow> before, std::span<const StoredRow> after, Output& output) {
    for (std::size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
      const bool in_both = i < before.size() && i < after.size();
      if (in_both && before[i].row == after[i].row) continue;
      if (i < before.size()) output.Add(in_both ? RowKind::kUpdateBefore : RowKind::kDelete, before, i);
      if (i < after.size()) output.Add(in_both ? RowKind::kUpdateAfter : RowKind::kInsert, after, i);
    }
  }

  // A row that only moves is no change.
  static void CompareAsSets(std::span<const StoredRow> before, std::span<const StoredRow> after, Output& output) {
    const auto place = [](const StoredRow& row) { return std::tie(row.order, row.row); };
    Selection entering;
    for (std::size_t old = 0, next = 0; old < before.size() || next < after.size();) {
      if (next == after.size() || (old < before.size() && place(before[old]) < place(after[next]))) {
        output.Add(RowKind::kDelete, before, old++);
      } else if (old == before.size() || place(after[next]) < place(before[old])) {
        entering.push_back(next++);
      } else {
        ++old;
        ++next;
      }
    }
    for (const std::uint32_t index : entering) output.Add(RowKind::kInsert, after, index);
  }

  void Fire(const Keys& keys) override {
    if (settings_.when() == Rank::ALWAYS) return SortedOperator::Fire(keys);
    Output output{ChangedRows(codec(0))};
    StateTable& lists = table(0);
    const std::vector<StateTable::Entry> entries = lists.Find(keys, RowRange(0, keys.size()));
    for (const StateTable::Entry entry : entries) {
      if (!TimerIsDue(lists, entry)) continue;
      std::string& list = *lists.Edit(entry).tail;
      std::vector<StoredRow> rows = ReadRows(list);
      for (std::size_t i = 0; i < Top(rows).size(); ++i) output.Add(RowKind::kInsert, rows, i);
      rows[0].time = kEmitted;
      settings_.when() == Rank::SETTLED ? void(list = WriteRows(rows)) : lists.Erase(entry);
    }
    Emit(output);
  }

  void Emit(Output& output) {
    Batch batch = output.rows.Finish();
    batch.columns.push_back(Share(std::move(output.places)));
    EmitResults(batch);
  }

  const Rank settings_;
};

}  // namespace

NodeDraft DraftRank(const Stream& input, Rank settings) {
  settings.set_input_revises(input.revises);
  if (settings.when() != Rank::ALWAYS) settings.clear_time_to_live_micros();
  const Selection key(settings.key().begin(), settings.key().end());
  const bool first_come = settings.order().empty() && settings.by_arrival() > 0 && !input.revises;
  Stream output = input.Untimed(input.schema);
  output.timed = input.timed && (settings.when() == Rank::ALWAYS ? first_come : GoesByWatermark(settings));
  output.revises = settings.when() == Rank::ALWAYS && !first_come;
  for (std::size_t i = 0; output.revises && i < key.size(); ++i)
    output.own_key.push_back({input.schema[key[i]].name, {key[i]}});
  if (output.revises && settings.limit() > 1)
    output.own_key.push_back({"its place", {static_cast<std::uint32_t>(input.schema.size())}});
  output.schema.push_back({fmt::format("place${}", input.schema.size()), TypeKind::kBigInt});

  Words order;
  if (!settings.order().empty()) order.push_back(DescribeOrder(settings.order(), input.schema));
  if (settings.by_arrival() != 0) order.emplace_back(settings.by_arrival() > 0 ? "arrival" : "arrival desc");
  constexpr const char* kWhen[] = {"", ", when the window closes", ", once that is settled", ", at the end"};
  NodeDraft draft = DraftOfRows(
      RankKind(), input, key, output,
      fmt::format("{}{}{}{}{}{}",
                  settings.limit() == kNoLimit
                      ? "all rows"
                      : "the first " + Plural(static_cast<std::int64_t>(settings.limit()), "row"),
                  order.empty() ? "" : " in the order of ", Join(order), input.revises ? " with retractions" : "",
                  kWhen[settings.when()], settings.time_to_live_micros() > 0 ? ", expiring" : ""));
  for (const proto::SortKey& sort : settings.order()) draft.reads.push_back(sort.column());
  draft.settings = settings.SerializeAsString();
  draft.calls_late = GoesByWatermark(settings);
  draft.grows = settings.when() != Rank::WINDOW_END && settings.time_to_live_micros() == 0 &&
                (!key.empty() || input.revises || settings.limit() == kNoLimit);
  if (settings.time_to_live_micros() > 0) draft.variations.emplace_back(kStateExpires);
  if (settings.by_arrival() != 0 && !input.one_order)
    draft.variations.emplace_back(
        "ties go by arrival, which varies unless each key's rows come from one split by one path");
  return draft;
}

NodeKind RankKind() { return {.name = "rank", .make = Make<Ranking>, .make_state_reader = MakeRowsReader}; }

}  // namespace weir
