#include "operators/registry.h"
#include "operators/sink/sink.pb.h"

namespace weir {
namespace {

// Turns a changelog into each key's new rows and deletes. The key includes the stream's own, so a key's rows come
// from one task, in order, and a -U stands right before its +U unless the key changed between them.
class Upsert final : public Operator {
 public:
  explicit Upsert(OperatorContext& context)
      : Operator(context), settings_(Unpack<proto::Sink>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    if (!batch.kinds) return context().Emit(OperatorContext::kMainOutput, batch);
    const Keys keys = Keys::Of(batch, AsRows(settings_.key()));
    const auto starts_pair = [&](std::size_t row) {
      return row + 1 < batch.rows && batch.KindAt(row) == RowKind::kUpdateBefore &&
             batch.KindAt(row + 1) == RowKind::kUpdateAfter && keys[row] == keys[row + 1];
    };
    Selection kept;
    Column kinds = KindColumn();
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      const bool updates = starts_pair(row);
      if (updates) ++row;
      kept.push_back(row);
      kinds.Append(updates                           ? RowKind::kUpdateAfter
                   : IsRetraction(batch.KindAt(row)) ? RowKind::kDelete
                                                     : RowKind::kInsert);
    }
    Batch upserts = batch.Take(kept);
    upserts.kinds = Share(std::move(kinds));
    context().Emit(OperatorContext::kMainOutput, upserts);
  }

 private:
  proto::Sink settings_;
};

}  // namespace

NodeKind UpsertKind() { return {.name = "upsert", .make = Make<Upsert>}; }

}  // namespace weir
