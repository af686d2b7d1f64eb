#include <unordered_set>

#include "operators/remote/waiting_operator.h"
#include "operators/sink/batch_stream.h"
#include "operators/sink/destination.h"
#include "operators/sink/sink_plan.h"
#include "runtime/base/hash.h"
#include "runtime/base/retry.h"
#include "runtime/task/checkpoint_id.h"

namespace weir {
namespace {

constexpr std::size_t kFileBytes = 4 << 20;
// What all tasks of a sink write ahead before they ask for a checkpoint and wait. So a slow destination holds the job
// back, and a transaction stays short.
constexpr std::size_t kCheckpointBytes = 32 << 20;

// They were counted as they were written ahead.
void Unwrite(OperatorContext& context, const proto::Rejections& rejections) {
  context.Reject(rejections);
  context.Counter("written") -= rejections.rows_size();
}

class DirectSink final : public WaitingOperator {
 public:
  DirectSink(OperatorContext& context, const SinkIdentity& identity, const Connect<Destination>& connect)
      : WaitingOperator(context,
                        [identity, connect, kept = std::shared_ptr<Destination>()](const Batch& batch) mutable {
                          return Retrying([&] {
                            const std::shared_ptr<Destination> destination = kept ? std::move(kept) : connect(identity);
                            Outcome outcome{.errors = destination->Write(batch)};
                            kept = destination;
                            return outcome;
                          });
                        }) {}

  // The sink was exactly-once before an upgrade.
  void TakeBack(const proto::Rejections& rejections) override { Unwrite(context(), rejections); }

 private:
  void Count(const Batch& input, const Outcome& outcome) override {
    context().Counter("written") += static_cast<std::int64_t>(input.rows - outcome.errors.size());
  }
};

class WriteAheadSink final : public Operator {
 public:
  explicit WriteAheadSink(OperatorContext& context) : Operator(context) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    AppendBatch(batch, unwritten_);
    if (unwritten_.size() >= kFileBytes) WriteFile();
    context().Counter("in") += static_cast<std::int64_t>(batch.rows);
    context().Counter("written") += static_cast<std::int64_t>(batch.rows);
  }

  Step Work() override {
    if (written_bytes_ + unwritten_.size() < share_ || expected_ >= checkpoint_) return Step::kDone;
    if (!std::exchange(has_asked_, true)) {
      proto::ToCoordinator message;
      message.mutable_checkpoint_wanted();
      context().task().report(std::move(message));
    }
    return Step::kWaiting;
  }

  Activity WaitsFor() const override { return Activity::kWriting; }

  void Expect(std::uint64_t checkpoint) override { expected_ = std::max(expected_, checkpoint); }

  void TakeBack(const proto::Rejections& rejections) override { Unwrite(context(), rejections); }

  void Snapshot(const Barrier& barrier, const std::shared_ptr<proto::NodeState>& state) override {
    if (!unwritten_.empty()) WriteFile();
    for (const proto::StoredFile& file : files_) state->add_transactions(file.SerializeAsString());
    if (!files_.empty()) {
      context().task().writes.Push(
          [storage = context().task().storage, folder = context().task().shared_dir] { storage->SyncFolder(folder); });
    }
    files_.clear();
    written_bytes_ = 0;
    has_asked_ = false;
    checkpoint_ = barrier.checkpoint + 1;
  }

 private:
  void WriteFile() {
    const TaskTools& task = context().task();
    proto::StoredFile& file = files_.emplace_back();
    file.set_stored_name(fmt::format("{}{:016x}-{}-{}", RowsPrefixOf(checkpoint_), Hash(context().node().name()),
                                     task.index, files_.size()));
    file.set_size(unwritten_.size());
    file.set_checksum(Hash(unwritten_));
    written_bytes_ += file.size();
    task.writes.Push(
        [storage = task.storage, path = task.shared_dir + "/" + file.stored_name(),
         bytes = std::exchange(unwritten_, {})] {
          const std::unique_ptr<WritableFile> output = storage->Create(path);
          output->Append(bytes);
          output->Sync();
        },
        nullptr, file.size());
  }

  const std::size_t share_ = kCheckpointBytes / context().task().plan.TasksOf(context().node().stage());
  std::uint64_t checkpoint_ = FirstCheckpointId(context().task().attempt.epoch());
  std::uint64_t expected_ = 0;
  std::string unwritten_;
  std::vector<proto::StoredFile> files_;
  std::size_t written_bytes_ = 0;
  bool has_asked_ = false;
};

}  // namespace

Selection LastOfEachKey(const Batch& batch, Rows rows, Rows key) {
  const Column keys = EncodeRows(batch.Only(key).columns, rows);
  std::unordered_set<std::string_view> seen;
  Selection last;
  for (std::size_t i = rows.size(); i-- > 0;) {
    if (seen.insert(keys.GetString(i)).second) last.push_back(rows[i]);
  }
  return {last.rbegin(), last.rend()};
}

proto::Sink ReadServiceSinkSettings(const NodeRequest& request, bool can_be_exactly_once) {
  proto::Sink sink = ReadSinkSettings(request, can_be_exactly_once);
  if (sink.mode() == proto::Sink::COMPLETE)
    request.node.Get("mode").Fail("this connector cannot replace a whole table; use update, with a key to upsert by");
  ToFields(request.input.schema, *sink.mutable_fields());
  return sink;
}

void RequireKeyForRevisions(const NodeRequest& request, const proto::Sink& sink) {
  if (request.input.revises && sink.key().empty())
    request.node.FailAtKey(R"(the input revises its rows; to upsert them, add "key" (in SQL, a PRIMARY KEY))");
}

NodeDraft PlanServiceSink(const NodeRequest& request, const proto::Sink& sink, const std::string& action) {
  NodeDraft draft = PlanSink(request, sink, action);
  draft.placement = NodeDraft::Placement::kOwnTask;
  return draft;
}

std::unique_ptr<Operator> MakeServiceSink(OperatorContext& context, const Connect<Destination>& connect) {
  const SinkIdentity identity{context.task().attempt.job(), context.node().name(),
                              Unpack<proto::Sink>(context.node().settings())};
  if (identity.sink.exactly_once()) return std::make_unique<WriteAheadSink>(context);
  return std::make_unique<DirectSink>(context, identity, connect);
}

}  // namespace weir
