#include <algorithm>

#include "operators/sink/batch_stream.h"
#include "operators/sink/destination.h"
#include "runtime/base/hash.h"
#include "runtime/base/retry.h"
#include "runtime/base/write_permit.h"
#include "runtime/data/value_printer.h"
#include "runtime/state/stored_file.h"
#include "runtime/storage/sealed_file.h"
#include "runtime/task/checkpoint_id.h"

namespace weir {
namespace {

constexpr std::size_t kMaxRejectedBytes = 256 << 20;

// A checkpoint's rows go to the destination in one transaction, with its mark, and then their files are removed. So
// the mark is needed only after a crash between the two.
class WriteAheadCommitter final : public Committer {
 public:
  WriteAheadCommitter(SinkIdentity identity, std::shared_ptr<Storage> storage, std::string target,
                      Connect<TransactionalDestination> connect)
      : identity_(std::move(identity)),
        storage_(std::move(storage)),
        target_(std::move(target)),
        connect_(std::move(connect)) {}

  std::string Target() const override { return target_; }

  // Topics and tables are shared with other writers, and are never emptied.
  bool IsClaimed() override { return true; }
  void CheckFree() override {}
  void Claim() override {}
  void Discard() override {}

  bool HasOutput() override { return LastPublished().has_value(); }

  std::optional<proto::CheckpointName> LastPublished() override {
    return Retrying([&] { return connect_(identity_)->Peek(); });
  }

  void Commit(const Staged& staged) override {
    if (staged.transactions.empty()) return;
    Retrying([&] {
      std::unique_ptr<TransactionalDestination> destination = kept_ ? std::move(kept_) : connect_(identity_);
      Publish(staged, *destination);
      kept_ = std::move(destination);
    });
    RemoveFiles(staged);
  }

  // One file that is gone shows that all were published. If it was lost instead, the mark is that of an earlier
  // checkpoint, or there is none to tell by.
  void Recover(const Staged& staged) override {
    const auto is_there = [&](const std::string& file) { return storage_->Exists(PathOf(staged, file)); };
    if (std::ranges::all_of(staged.transactions, is_there)) return Commit(staged);
    const std::optional<proto::CheckpointName> last = LastPublished();
    const bool is_behind = last && last->run() == staged.checkpoint.run() && last->id() < staged.checkpoint.id();
    is_behind ? Commit(staged) : RemoveFiles(staged);
  }

  proto::Rejections RejectionsOf(const Staged& staged) override {
    proto::Rejections rejections;
    if (!staged.transactions.empty() && storage_->Exists(RejectionsPath(staged)))
      ReadSealed(*storage_, RejectionsPath(staged), rejections);
    return rejections;
  }

 private:
  static std::string PathOf(const Staged& staged, const std::string& transaction) {
    return staged.shared_dir + "/" + NameOf(Unpack<proto::StoredFile>(transaction).stored_name());
  }

  std::string RejectionsPath(const Staged& staged) const {
    return fmt::format("{}/{}{:016x}-rejected", staged.shared_dir, RowsPrefixOf(staged.checkpoint.id()),
                       Hash(identity_.node));
  }

  void RemoveFiles(const Staged& staged) const {
    for (const std::string& transaction : staged.transactions) storage_->Remove(PathOf(staged, transaction));
  }

  std::vector<Batch> ReadFile(const Staged& staged, const std::string& transaction) const {
    const auto file = Unpack<proto::StoredFile>(transaction);
    const std::string path = FindStoredFile(*storage_, staged.shared_dir, file);
    const std::string bytes = storage_->Read(path);
    CheckStoredFile(path, file, {bytes.size(), Hash(bytes)});
    std::vector<Batch> batches;
    BatchScanner(schema_, [&](const Batch& batch) { batches.push_back(batch); }).Scan(bytes);
    return batches;
  }

  void Publish(const Staged& staged, TransactionalDestination& destination) const {
    CheckWritePermit();
    const TransactionalDestination::Mark last = destination.Begin();
    if (last && last->run() == staged.checkpoint.run() && last->id() >= staged.checkpoint.id())
      return destination.Abort();
    proto::Rejections rejections;
    for (const std::string& transaction : staged.transactions) {
      const Batch batch = Concatenate(ReadFile(staged, transaction));
      for (const RowError& error : destination.Write(batch)) {
        rejections.add_rows(RowToJson(schema_, batch, error.row));
        rejections.add_reasons(error.reason);
      }
      if (rejections.ByteSizeLong() > kMaxRejectedBytes)
        Throw(Fault::kPermanent, "{}: the rows of one checkpoint that {} refuses are over the limit of 256 MiB: {}",
              identity_.node, target_, rejections.reasons(0));
    }
    // Stored first, so that they outlast a crash. What an earlier try has stored no longer holds.
    rejections.rows().empty() ? storage_->Remove(RejectionsPath(staged))
                              : WriteSealed(*storage_, RejectionsPath(staged), rejections);
    CheckWritePermit();
    destination.Commit(staged.checkpoint);
  }

  const SinkIdentity identity_;
  const Schema schema_ = ToSchema(identity_.sink.fields());
  const std::shared_ptr<Storage> storage_;
  const std::string target_;
  const Connect<TransactionalDestination> connect_;
  std::unique_ptr<TransactionalDestination> kept_;
};

}  // namespace

std::unique_ptr<Committer> MakeWriteAheadCommitter(const proto::Node& node, const SinkRun& run, std::string target,
                                                   Connect<TransactionalDestination> connect) {
  SinkIdentity identity{run.job, node.name(), Unpack<proto::Sink>(node.settings())};
  if (!identity.sink.exactly_once()) return nullptr;
  return std::make_unique<WriteAheadCommitter>(std::move(identity), run.storage, std::move(target), std::move(connect));
}

}  // namespace weir
