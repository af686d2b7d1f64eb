#include "operators/drafts.h"
#include "operators/registry.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// A key's value is its row's event time, and then the row. A key that has none is not stored.
class LatestRows final : public Operator {
 public:
  explicit LatestRows(OperatorContext& context) : Operator(context) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    const Column rows = EncodeRows(batch.columns, batch.rows);
    const Keys keys = Keys::Of(batch, AsRows(context().node().inputs(0).key()));
    StateTable& table = *latest_[0];
    const std::vector<StateTable::Entry> entries = table.FindOrAdd(keys, RowRange(0, batch.rows));
    Changes changes;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      const Slot stored = table.Edit(entries[row]);
      const bool had_row = !stored.tail->empty();
      const bool deletes = IsRetraction(batch.KindAt(row));
      if (!deletes && *stored.tail == rows.GetString(row)) continue;
      if (had_row) changes.Add(stored, deletes ? RowKind::kDelete : RowKind::kUpdateBefore, batch.WatermarkAt(row));
      *stored.tail = deletes ? "" : rows.GetString(row);
      Store(stored.fixed, batch.times ? batch.times->Get<Micros>(row) : 0);
      if (!deletes) changes.Add(stored, had_row ? RowKind::kUpdateAfter : RowKind::kInsert, batch.WatermarkAt(row));
    }
    for (const StateTable::Entry entry : entries) {
      if (table.View(entry).tail->empty()) table.Erase(entry);
    }
    context().Emit(OperatorContext::kMainOutput, changes.Finish(context().OutputSchema(), batch));
  }

  bool NeedsInputsInStep() const override { return false; }

 private:
  struct Changes {
    Column rows{TypeKind::kBytes};
    Column kinds = KindColumn();
    Column times{TypeKind::kTimestamp};
    Column watermarks{TypeKind::kTimestamp};

    void Add(const Slot& stored, RowKind kind, Micros watermark) {
      rows.Append(*stored.tail);
      kinds.Append(kind);
      times.Append(Load<Micros>(stored.fixed));
      watermarks.Append(watermark);
    }

    Batch Finish(const Schema& schema, const Batch& input) {
      std::vector<Column> columns = ColumnsFor(schema);
      DecodeRows(rows, columns);
      Batch batch = Batch::Of(std::move(columns));
      batch.kinds = Share(std::move(kinds));
      if (input.times) batch.times = Share(std::move(times));
      if (input.watermarks) batch.watermarks = Share(std::move(watermarks));
      return batch;
    }
  };

  TableFamily& latest_ = context().task().state().Family(0, {sizeof(Micros), true});
};

class LatestRowsReader final : public StateReader {
 public:
  LatestRowsReader(const PlanView& plan, std::uint32_t node) : schema_(plan.OutputSchema(node, 0)) {}

  void Describe(KeyPrefix /*prefix*/, std::string_view /*key*/, std::string_view value, const Sink& sink) override {
    sink(StateEntry("row").Row("row", schema_, value.substr(sizeof(Micros))));
  }

 private:
  Schema schema_;
};

}  // namespace

NodeDraft DraftLatestRows(const Stream& upserts, const Selection& key) {
  Stream output = upserts;
  output.revises = true;
  for (const std::uint32_t column : key) output.own_key.push_back({upserts.schema[column].name, {column}});
  const std::string names = Join(FieldNames(FieldsAt(upserts.schema, key)));
  return {.kind = LatestRowsKind().name,
          .placement = NodeDraft::Placement::kByKey,
          .key = key,
          .reads = RowRange(0, upserts.schema.size()),
          .outputs = {{"", output}},
          .state_signature = fmt::format("the latest ({}) by ({})", ToString(upserts.schema), names),
          .summary = "keep the latest row by " + names};
}

NodeKind LatestRowsKind() {
  return {.name = "latest rows", .make = Make<LatestRows>, .make_state_reader = MakeReader<LatestRowsReader>};
}

}  // namespace weir
