#include <mutex>

#include "runtime/aws/aws.pb.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

class Any final : public Storage {
 public:
  std::unique_ptr<WritableFile> Create(const std::string& path) override { return At(path).Create(path); }
  std::string Read(const std::string& path) override { return At(path).Read(path); }
  void ReadPieces(const std::string& path, const std::function<void(std::string_view)>& take) override {
    At(path).ReadPieces(path, take);
  }
  bool Exists(const std::string& path) override { return At(path).Exists(path); }
  FileDigest DigestOf(const std::string& path) override { return At(path).DigestOf(path); }
  std::vector<std::string> List(const std::string& folder) override { return At(folder).List(folder); }
  void Rename(const std::string& from, const std::string& to) override { At(from).Rename(from, to); }
  void SyncFolder(const std::string& folder) override { At(folder).SyncFolder(folder); }
  void Remove(const std::string& path) override { At(path).Remove(path); }

  void CopyStart(const std::string& from, const std::string& to, std::uint64_t size) override {
    &At(from) == &At(to) ? At(from).CopyStart(from, to, size) : CopyBetween(At(from), from, At(to), to);
  }

  void Upload(const std::string& local_path, const std::string& path) override { At(path).Upload(local_path, path); }
  void Download(const std::string& path, const std::string& local_path) override {
    At(path).Download(path, local_path);
  }
  std::shared_ptr<void> TryLock(const std::string& path) override { return At(path).TryLock(path); }
  void WriteAtomically(const std::string& path, std::string_view bytes) override {
    At(path).WriteAtomically(path, bytes);
  }

 private:
  Storage& At(const std::string& path) {
    if (!IsS3Path(path)) return *local_;
    std::call_once(s3_made_, [this] { s3_ = S3Storage({}); });
    return *s3_;
  }

  const std::shared_ptr<Storage> local_ = LocalStorage();
  std::once_flag s3_made_;
  std::shared_ptr<Storage> s3_;
};

}  // namespace

std::shared_ptr<Storage> AnyStorage() { return std::make_shared<Any>(); }

}  // namespace weir
