#include "operators/drafts.h"
#include "operators/registry.h"
#include "operators/select/select.pb.h"

namespace weir {
namespace {

constexpr std::uint32_t kBefore = 0;
constexpr std::uint32_t kAfter = 1;
constexpr std::uint32_t kOperation = 2;

class Changelog final : public Operator {
 public:
  explicit Changelog(OperatorContext& context)
      : Operator(context), settings_(Unpack<proto::Select>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    std::vector<Column> columns = ColumnsFor(context().OutputSchema());
    Column kinds = KindColumn();
    Column watermarks(TypeKind::kTimestamp);
    RowErrors errors;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      const auto emit = [&](std::uint32_t image, RowKind kind) {
        for (std::size_t i = 0; i < columns.size(); ++i) columns[i].AppendRange(batch.columns[image]->child(i), row, 1);
        kinds.Append(kind);
        watermarks.Append(batch.WatermarkAt(row));
      };
      const std::string_view operation =
          batch.columns[kOperation]->IsNull(row) ? "" : batch.columns[kOperation]->GetString(row);
      const bool removes = operation == "u" || operation == "d";
      const bool adds = operation == "u" || operation == "c" || operation == "r";
      if (!removes && !adds) {
        errors.push_back(
            {row,
             R"(expected "op" to be c, r, u or d; if the rows are inside "payload", set 'debezium-json.schema-include' = 'true')"});
      } else if (removes && !IsWhole(*batch.columns[kBefore], row)) {
        errors.push_back(
            {row, R"("before" is missing, or its time is; for PostgreSQL, set the table's REPLICA IDENTITY to FULL)"});
      } else if (adds && !IsWhole(*batch.columns[kAfter], row)) {
        errors.push_back({row, R"("after" is missing, or its time is)"});
      } else {
        if (removes) emit(kBefore, adds ? RowKind::kUpdateBefore : RowKind::kDelete);
        if (adds) emit(kAfter, removes ? RowKind::kUpdateAfter : RowKind::kInsert);
      }
    }
    context().Reject(context().InputSchema(), batch, errors);
    Batch changes = Batch::Of(std::move(columns));
    changes.kinds = Share(std::move(kinds));
    if (settings_.has_time_column()) {
      changes.times = changes.columns[settings_.time_column()];
      changes.watermarks = Share(std::move(watermarks));
    }
    context().Counter("in") += static_cast<std::int64_t>(batch.rows);
    context().Counter("out") += static_cast<std::int64_t>(changes.rows);
    context().Emit(OperatorContext::kMainOutput, changes);
  }

 private:
  bool IsWhole(const Column& images, std::size_t row) const {
    return !images.IsNull(row) && !(settings_.has_time_column() && images.child(settings_.time_column()).IsNull(row));
  }

  const proto::Select settings_;
};

}  // namespace

NodeDraft DraftChangelog(const Stream& envelopes, std::optional<std::uint32_t> time_column) {
  proto::Select settings;
  if (time_column) settings.set_time_column(*time_column);
  Stream output = envelopes;
  output.schema = envelopes.schema[kAfter].type.children();
  output.ReviseWithoutKey();
  NodeDraft draft{.kind = ChangelogKind().name,
                  .settings = settings.SerializeAsString(),
                  .reads = {kBefore, kAfter, kOperation},
                  .outputs = {{"", output}},
                  .counters = {"in", "out"},
                  .summary = "read Debezium's changes"};
  draft.AddErrorsOutput(envelopes);
  return draft;
}

NodeKind ChangelogKind() { return {.name = "changes", .make = Make<Changelog>}; }

}  // namespace weir
