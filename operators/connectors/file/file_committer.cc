#include <algorithm>
#include <set>

#include "operators/connectors/file/sink_folder.h"
#include "runtime/base/text.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

// Publishes by renaming, which is atomic, and which a second try finds done.
class FileCommitter final : public Committer {
 public:
  FileCommitter(const proto::FileSink& settings, SinkRun run)
      : path_(settings.path()), folder_(settings, run.job), run_(std::move(run)) {}

  std::string Target() const override { return path_; }

  bool IsClaimed() override { return ReadMarker() == OwnMarker(); }

  void CheckFree() override {
    const std::string marker = ReadMarker();
    if (marker == OwnMarker() || !HasOutput(path_)) return;
    if (IsOfThisJob(marker))
      Throw(Fault::kInvalid, "{} holds the output of an earlier run; add --fresh to replace it, or choose another path",
            path_);
    Throw(Fault::kInvalid, "{} holds the output of another job; remove it, or choose another path", path_);
  }

  void Claim() override {
    if (!IsClaimed()) storage().WriteAtomically(folder_.Marker(), OwnMarker());
  }

  void Discard() override {
    const bool own = IsOfThisJob(ReadMarker());
    RemoveParts(path_, own);
    if (own) storage().Remove(folder_.Staging());
    if (storage().Exists(path_)) storage().SyncFolder(path_);
  }

  void Commit(const Transactions& transactions) override {
    if (transactions.empty()) return;
    if (!IsClaimed())
      Throw(Fault::kPermanent, "{} was removed, or taken by another job, while this one wrote to it", path_);
    std::set<std::string> folders;
    for (const std::string& transaction : transactions) {
      const auto file = Unpack<proto::StagedFile>(transaction);
      if (file.has_open_size()) continue;
      if (!storage().Exists(StagedPath(file)))
        Throw(Fault::kPermanent, "{} was removed before it could be published", StagedPath(file));
      Publish(StagedPath(file), file, folders);
    }
    for (const std::string& folder : folders) storage().SyncFolder(folder);
  }

  void Recover(const Transactions& transactions) override {
    if (!IsClaimed()) return;
    std::set<std::string> folders;
    for (const std::string& transaction : transactions) {
      const auto file = Unpack<proto::StagedFile>(transaction);
      // One that is no longer staged was published, though perhaps not yet durably. Its reader may have removed it.
      if (storage().Exists(folder_.Path(file.path()))) folders.insert(FolderOf(folder_.Path(file.path())));
      if (!storage().Exists(StagedPath(file))) continue;
      std::string whole = StagedPath(file);
      if (file.has_open_size()) {
        // A copy, as a worker that was only paused may still write to the original.
        whole += ".cut";
        storage().CopyStart(StagedPath(file), whole, file.open_size());
      }
      Publish(whole, file, folders);
    }
    for (const std::string& folder : folders) storage().SyncFolder(folder);
    storage().Remove(folder_.Staging());
  }

 private:
  Storage& storage() const { return *run_.storage; }
  std::string StagedPath(const proto::StagedFile& file) const { return folder_.Staging() + "/" + file.staged_name(); }

  std::string OwnMarker() const { return fmt::format("job {}\nrun {}\n", run_.job, run_.run); }
  std::string ReadMarker() const { return storage().Exists(folder_.Marker()) ? storage().Read(folder_.Marker()) : ""; }
  bool IsOfThisJob(const std::string& marker) const { return marker.starts_with(fmt::format("job {}\n", run_.job)); }

  static bool IsPartition(const std::string& name) { return name.find('=') != std::string::npos; }
  static bool IsTable(const std::string& name) { return name.starts_with(std::string(SinkFolder::kTable) + "."); }

  bool HasOutput(const std::string& folder) const {
    return std::ranges::any_of(storage().List(folder), [&](const std::string& name) {
      return name.starts_with("part-") || IsTable(name) || (IsPartition(name) && HasOutput(folder + "/" + name));
    });
  }

  void RemoveParts(const std::string& folder, bool with_table) {
    for (const std::string& name : storage().List(folder)) {
      const std::string path = fmt::format("{}/{}", folder, name);
      if (name.starts_with(folder_.part_prefix()) || (with_table && IsTable(name))) storage().Remove(path);
      if (!IsPartition(name) || storage().List(path).empty()) continue;
      RemoveParts(path, false);
      if (storage().List(path).empty()) storage().Remove(path);
    }
  }

  void Publish(const std::string& from, const proto::StagedFile& file, std::set<std::string>& folders) {
    storage().Rename(from, folder_.Path(file.path()));
    folders.insert(FolderOf(folder_.Path(file.path())));
  }

  std::string path_;
  SinkFolder folder_;
  SinkRun run_;
};

}  // namespace

std::unique_ptr<Committer> MakeFileCommitter(const proto::FileSink& settings, const SinkRun& run) {
  return std::make_unique<FileCommitter>(settings, run);
}

}  // namespace weir
