#include "operators/registry.h"
#include "operators/sink/sink.pb.h"

namespace weir {
namespace {

// Folds its input into the current table, and gives a `complete` sink all of it before a barrier, if it has changed.
// With a key, the value is the key's latest row. Without, the row is the key, and the value how often it is there.
class Table final : public Operator {
 public:
  explicit Table(OperatorContext& context)
      : Operator(context), settings_(Unpack<proto::Sink>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    const ColumnPtr rows = Share(EncodeRows(batch.columns, batch.rows));
    const Keys keys = keyed_ ? Keys::Of(batch, AsRows(settings_.key())) : Keys::OfEncoded(rows);
    StateTable& table = *rows_[0];
    const std::vector<StateTable::Entry> entries = table.FindOrAdd(keys, RowRange(0, batch.rows));
    for (std::size_t row = 0; row < batch.rows; ++row) {
      const Slot value = table.Edit(entries[row]);
      const bool retracts = IsRetraction(batch.KindAt(row));
      Store<std::int64_t>(value.fixed, keyed_ ? (retracts ? 0 : 1) : Copies(value) + (retracts ? -1 : 1));
      if (keyed_) *value.tail = rows->GetString(row);
    }
    for (const StateTable::Entry entry : entries) {
      if (Copies(table.View(entry)) == 0) table.Erase(entry);
    }
    context().Counter("in") += static_cast<std::int64_t>(batch.rows);
    context().Counter("written") += static_cast<std::int64_t>(batch.rows);
    changed_ = true;
  }

  void BeforeBarrier(const Barrier& /*barrier*/) override {
    if (!std::exchange(changed_, false)) return;
    std::vector<Column> nulls = ColumnsFor(context().OutputSchema());
    for (Column& column : nulls) column.AppendNull();
    Batch start = Batch::Of(std::move(nulls));
    start.kinds = Repeat(KindColumn().type(), RowKind::kDelete, 1);
    context().Emit(OperatorContext::kMainOutput, start);
    cursor_.emplace(rows_[0]);
  }

  Step Work() override {
    if (cursor_ && !cursor_->Next()) cursor_.reset();
    if (!cursor_) return Step::kDone;
    std::vector<Column> columns = ColumnsFor(context().OutputSchema());
    const auto emit = [&] {
      context().Emit(OperatorContext::kMainOutput,
                     Batch::Of(std::exchange(columns, ColumnsFor(context().OutputSchema()))));
    };
    for (std::size_t i = 0; i < cursor_->keys().size(); ++i) {
      const Slot& value = cursor_->values()[i];
      for (std::int64_t copy = 0; copy < Copies(value); ++copy) {
        DecodeRow(keyed_ ? *value.tail : cursor_->keys()[i], columns);
        if (columns[0].size() == kBatchRows) emit();
      }
    }
    emit();
    return Step::kMore;
  }

 private:
  static std::int64_t Copies(const Slot& value) { return Load<std::int64_t>(value.fixed); }

  const proto::Sink settings_;
  const bool keyed_ = settings_.key_size() > 0;
  TableFamily& rows_ = context().task().state().Family(0, {sizeof(std::int64_t), keyed_});
  std::optional<StateTable::Cursor> cursor_;
  bool changed_ = true;
};

class TableReader final : public StateReader {
 public:
  TableReader(const PlanView& plan, std::uint32_t node) : schema_(plan.OutputSchema(node, 0)) {}

  void Describe(KeyPrefix /*prefix*/, std::string_view key, std::string_view value, const Sink& sink) override {
    ByteReader in(value);
    const auto copies = in.Read<std::int64_t>();
    sink(StateEntry("row").Row("row", schema_, in.empty() ? key : in.rest()).Number("copies", copies));
  }

 private:
  Schema schema_;
};

}  // namespace

NodeKind TableKind() { return {.name = "table", .make = Make<Table>, .make_state_reader = MakeReader<TableReader>}; }

}  // namespace weir
