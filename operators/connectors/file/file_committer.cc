#include <algorithm>
#include <set>
#include <sstream>

#include "operators/connectors/file/sink_folder.h"
#include "operators/connectors/file/staged_output.h"
#include "operators/connectors/file/success_files.h"
#include "runtime/base/text.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

// A checkpoint's transactions, by what they say.
struct StagedEntries {
  explicit StagedEntries(const Staged& staged) {
    for (const std::string& transaction : staged.transactions) {
      auto entry = Unpack<proto::StagedFile>(transaction);
      (entry.has_reached_micros() ? tasks : files).push_back(std::move(entry));
    }
  }

  std::vector<proto::StagedFile> files;
  std::vector<proto::StagedFile> tasks;
};

// Publishes by renaming, which is atomic, and which a second try finds done.
class FileCommitter final : public Committer {
 public:
  FileCommitter(proto::Sink sink, const proto::FileSink& settings, SinkRun run)
      : sink_(std::move(sink)),
        path_(settings.path()),
        folder_(settings, run.job),
        run_(std::move(run)),
        storage_(StorageOf(settings, run_.storage)),
        success_name_(settings.has_success_file() ? settings.success_file().name() : SuccessFiles::kUsualName) {}

  std::string Target() const override { return path_; }

  bool IsClaimed() override { return ReadMarker().starts_with(Owner()); }
  bool HasOutput() override { return HasOutputIn(path_); }

  // With at-least-once delivery the tasks publish, so only the run is known.
  std::optional<proto::CheckpointName> LastPublished() override {
    std::istringstream marker(ReadMarker());
    std::string word;
    std::string run;
    std::uint64_t id = 0;
    if (!(marker >> word >> word >> word >> run)) return std::nullopt;
    marker >> word >> run >> id;
    proto::CheckpointName name;
    name.set_run(run);
    name.set_id(id);
    return name;
  }

  void CheckFree() override {
    const std::string marker = ReadMarker();
    if (marker.starts_with(Owner()) || !HasOutput()) return;
    if (IsOfThisJob(marker))
      Throw(Fault::kInvalid, "{} holds the output of an earlier run; add --fresh to replace it, or choose another path",
            path_);
    Throw(Fault::kInvalid, "{} holds the output of another job; remove it, or choose another path", path_);
  }

  void Claim() override {
    if (IsClaimed()) return;
    const std::optional<proto::CheckpointName> last = HasOutput() ? LastPublished() : std::nullopt;
    last && last->id() > 0 ? Mark(last->run(), last->id()) : storage().WriteAtomically(folder_.Marker(), Owner());
  }

  void Discard() override {
    const bool own = IsOfThisJob(ReadMarker());
    // The marks go first, so that none stands for a partition that has lost rows.
    if (own) RemoveMarks(path_);
    RemoveParts(path_, own);
    if (own) storage().Remove(folder_.Staging());
    if (storage().Exists(path_)) storage().SyncFolder(path_);
  }

  void Commit(const Staged& staged) override {
    if (staged.transactions.empty()) return;
    if (!IsClaimed())
      Throw(Fault::kPermanent, "{} was removed, or taken by another job, while this one wrote to it", path_);
    const StagedEntries entries(staged);
    success_files_.Await(entries.files);
    std::set<std::string> folders;
    std::vector<proto::StagedFile> open;
    for (const proto::StagedFile& file : entries.files) {
      if (file.has_open_size()) {
        open.push_back(file);
        continue;
      }
      if (!storage().Exists(StagedPath(file)))
        Throw(Fault::kPermanent, "{} was removed before it could be published", StagedPath(file));
      Publish(staged.checkpoint.id(), StagedPath(file), file, folders);
      for (std::uint32_t piece = 0; piece < file.pieces(); ++piece)
        storage().Remove(PiecePath(StagedPath(file), piece));
    }
    for (const std::string& folder : folders) storage().SyncFolder(folder);
    success_files_.MarkPassed(entries.tasks, open);
  }

  void Recover(const Staged& staged) override {
    if (!IsClaimed()) return;
    const StagedEntries entries(staged);
    const std::vector<std::string> staging = storage().List(folder_.Staging());
    std::set<std::string> folders;
    std::vector<proto::StagedFile> unpublished;
    for (const proto::StagedFile& file : entries.files) {
      // One that is no longer staged was published, though perhaps not yet durably. Its reader may have removed it.
      if (storage().Exists(folder_.Path(file.path()))) folders.insert(FolderOf(folder_.Path(file.path())));
      if (IsStaged(file, staging)) unpublished.push_back(file);
    }
    success_files_.Await(unpublished);
    for (const proto::StagedFile& file : unpublished) {
      std::string whole = StagedPath(file);
      if (file.has_open_size()) {
        // A copy, as a worker that was only paused may still write to the original.
        whole += ".cut";
        WriteKeptPart(sink_, storage(), file, StagedPath(file), whole);
      }
      Publish(staged.checkpoint.id(), whole, file, folders);
    }
    for (const std::string& folder : folders) storage().SyncFolder(folder);
    success_files_.MarkPassed(entries.tasks, {});
    storage().Remove(folder_.Staging());
  }

 private:
  Storage& storage() const { return *storage_; }
  std::string StagedPath(const proto::StagedFile& file) const { return folder_.Staging() + "/" + file.staged_name(); }

  static bool IsStaged(const proto::StagedFile& file, const std::vector<std::string>& names) {
    if (!file.has_open_size() || file.pieces() == 0) return std::ranges::binary_search(names, file.staged_name());
    for (std::uint32_t piece = 0; piece < file.pieces(); ++piece) {
      if (!std::ranges::binary_search(names, PiecePath(file.staged_name(), piece))) return false;
    }
    return true;
  }

  std::string Owner() const { return fmt::format("job {}\nrun {}\n", run_.job, run_.run); }
  void Mark(const std::string& run, std::uint64_t checkpoint) {
    storage().WriteAtomically(folder_.Marker(), fmt::format("{}published {} {}\n", Owner(), run, checkpoint));
  }
  std::string ReadMarker() const { return storage().Exists(folder_.Marker()) ? storage().Read(folder_.Marker()) : ""; }
  bool IsOfThisJob(const std::string& marker) const { return marker.starts_with(fmt::format("job {}\n", run_.job)); }

  static bool IsPartition(const std::string& name) { return name.find('=') != std::string::npos; }
  static bool IsTable(const std::string& name) { return name.starts_with(std::string(SinkFolder::kTable) + "."); }

  bool HasOutputIn(const std::string& folder) const {
    return std::ranges::any_of(storage().List(folder), [&](const std::string& name) {
      return name.starts_with("part-") || IsTable(name) || (IsPartition(name) && HasOutputIn(folder + "/" + name));
    });
  }

  void RemoveMarks(const std::string& folder) {
    for (const std::string& name : storage().List(folder)) {
      const std::string path = fmt::format("{}/{}", folder, name);
      if (name == success_name_ || name == SuccessFiles::kWaitingList) storage().Remove(path);
      if (IsPartition(name)) RemoveMarks(path);
    }
  }

  void RemoveParts(const std::string& folder, bool with_table) {
    for (const std::string& name : storage().List(folder)) {
      const std::string path = fmt::format("{}/{}", folder, name);
      if (folder_.IsOwnPart(name) || (with_table && IsTable(name))) storage().Remove(path);
      if (!IsPartition(name) || storage().List(path).empty()) continue;
      RemoveParts(path, false);
      if (storage().List(path).empty()) storage().Remove(path);
    }
  }

  // The marker goes first, so that it is never behind the output.
  void Publish(std::uint64_t checkpoint, const std::string& from, const proto::StagedFile& file,
               std::set<std::string>& folders) {
    if (std::exchange(marked_, checkpoint) != checkpoint) Mark(run_.run, checkpoint);
    storage().Rename(from, folder_.Path(file.path()));
    folders.insert(FolderOf(folder_.Path(file.path())));
  }

  proto::Sink sink_;
  std::string path_;
  SinkFolder folder_;
  SinkRun run_;
  std::shared_ptr<Storage> storage_;
  std::string success_name_;
  SuccessFiles success_files_{folder_, success_name_, storage_};
  std::uint64_t marked_ = 0;
};

}  // namespace

std::unique_ptr<Committer> MakeFileCommitter(const proto::Node& node, const SinkRun& run) {
  const auto sink = Unpack<proto::Sink>(node.settings());
  return std::make_unique<FileCommitter>(sink, Unpack<proto::FileSink>(sink.connector()), run);
}

}  // namespace weir
