#include "coordinator/savepoint.h"

#include "coordinator/job_folder.h"
#include "runtime/base/log.h"
#include "runtime/base/text.h"
#include "runtime/state/stored_file.h"
#include "runtime/storage/sealed_file.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

constexpr std::size_t kMaxFilesNamed = 20;

std::string FindCheckpointFile(const std::shared_ptr<Storage>& storage, const std::string& path) {
  if (!storage->Exists(path)) Throw(Fault::kInvalid, "there is no savepoint at {}: nothing has that path", path);
  const JobFolder job(storage, FolderOf(path), NameOf(path));
  const proto::JobRecord record = job.Read().record;
  const CheckpointFolder folder = record.has_plan() ? job.CheckpointsOf(record) : CheckpointFolder(storage, path);
  if (const Words found = folder.Checkpoints(); !found.empty()) return found.back();
  if (storage->List(path).empty() && NameOf(path).starts_with("checkpoint-")) return path;
  if (storage->Exists(path + "/shared"))
    Throw(Fault::kPermanent, "{} is not a whole savepoint: its file checkpoint-* is missing", path);
  Throw(Fault::kInvalid, "{} is neither a savepoint nor a checkpoint, and holds none", path);
}

}  // namespace

Savepoint::Savepoint(std::shared_ptr<Storage> storage, const std::string& path)
    : storage_(std::move(storage)), file_(FindCheckpointFile(storage_, path)) {
  ReadSealed(*storage_, file_, checkpoint_);
  const PlanView checked(checkpoint_.plan(), 1);
}

void Savepoint::CheckRoomAt(Storage& storage, const std::string& path) {
  if (!path.starts_with('/') && !IsS3Path(path))
    Throw(Fault::kInvalid, "a savepoint needs an absolute path, not {}", Quote(path));
  if (!storage.List(path).empty())
    Throw(Fault::kInvalid, "{} is not empty; a savepoint needs a folder of its own", path);
  try {
    storage.Create(path + "/.probe")->Sync();
    storage.Remove(path + "/.probe");
  } catch (const Error& error) {
    Throw(Fault::kInvalid, "a savepoint cannot be written to {}: {}", path, error.what());
  }
}

void Savepoint::Verify() const {
  Words faults;
  for (const proto::StoreSnapshot& store : checkpoint_.stores()) {
    for (const proto::StoredFile& file : store.files()) {
      try {
        const std::string path = FindStoredFile(*storage_, shared_dir(), file);
        CheckStoredFile(path, file, storage_->DigestOf(path));
      } catch (const Error& error) {
        if (faults.size() < kMaxFilesNamed) faults.emplace_back(error.what());
      }
    }
  }
  if (!faults.empty()) throw Error(Fault::kPermanent, Join(faults, "\n"));
}

void Savepoint::CopyTo(const std::string& folder) const {
  const CheckpointFolder copy(storage_, folder);
  try {
    for (const proto::StoreSnapshot& store : checkpoint_.stores()) {
      for (const proto::StoredFile& file : store.files()) {
        const std::string from = FindStoredFile(*storage_, shared_dir(), file);
        const std::string to = copy.shared_dir() + "/" + file.stored_name();
        CheckStoredFile(from, file, storage_->DigestOf(from));
        storage_->CopyStart(from, to, file.size());
      }
    }
    for (const std::string& name : storage_->List(shared_dir())) {
      if (name.starts_with(RowsPrefixOf(checkpoint_.id())))
        CopyBetween(*storage_, shared_dir() + "/" + name, *storage_, copy.shared_dir() + "/" + name);
    }
    if (storage_->Exists(copy.shared_dir())) storage_->SyncFolder(copy.shared_dir());
    copy.Write(checkpoint_);
  } catch (const Error&) {
    try {
      copy.Sweep(0);
      storage_->Remove(copy.shared_dir());
    } catch (const Error& error) {
      LogWarning("removing a part of a savepoint: {}", error.what());
    }
    throw;
  }
}

}  // namespace weir
