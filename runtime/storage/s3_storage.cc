#include <algorithm>

#include "runtime/base/hash.h"
#include "runtime/storage/s3_client.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

constexpr std::size_t kPartBytes = 8 << 20;
// Parts grow after this many, so that 10,000 of them hold over 400 GB.
constexpr std::size_t kPartsOfOneSize = 1000;

class S3File final : public WritableFile {
 public:
  S3File(S3Client client, std::string path) : client_(std::move(client)), path_(std::move(path)) {}

  void Append(std::string_view bytes) override {
    WEIR_CHECK(!complete_);
    unsent_ += bytes;
    if (unsent_.size() < kPartBytes * (1 + (upload_ ? upload_->parts() / kPartsOfOneSize : 0))) return;
    if (!upload_) upload_.emplace(client_, path_);
    upload_->Add(unsent_);
    unsent_.clear();
  }

  void Sync() override {
    if (complete_) return;
    if (upload_ && !unsent_.empty()) {
      upload_->Add(unsent_);
      unsent_.clear();
    }
    upload_ ? upload_->Complete() : client_.Put(path_, unsent_);
    complete_ = true;
  }

 private:
  const S3Client client_;
  const std::string path_;
  std::string unsent_;
  std::optional<S3Client::Upload> upload_;
  bool complete_ = false;
};

class S3 final : public Storage {
 public:
  explicit S3(const proto::Aws& settings) : client_(settings) {}

  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    return std::make_unique<S3File>(client_, path);
  }

  std::string Read(const std::string& path) override {
    std::string bytes;
    ReadPieces(path, [&](std::string_view piece) { bytes += piece; });
    return bytes;
  }

  void ReadPieces(const std::string& path, const std::function<void(std::string_view)>& take) override {
    const S3Object object = Find(path);
    for (std::uint64_t offset = 0; offset < object.size; offset += kPartBytes) take(PieceAt(object, offset));
  }

  // The listing goes first, as only its refusals say why.
  bool Exists(const std::string& path) override {
    bool found = false;
    client_.List(path + "/", true, [&](const S3Object&) { return !(found = true); });
    return found || client_.Head(path);
  }

  FileDigest DigestOf(const std::string& path) override {
    const S3Object object = Find(path);
    std::uint64_t offset = 0;
    std::string piece;
    return {object.size, HashPieces([&] {
              offset += (piece = PieceAt(object, offset)).size();
              return std::string_view(piece);
            })};
  }

  std::vector<std::string> List(const std::string& folder) override {
    std::vector<std::string> names;
    client_.List(folder + "/", true, [&](const S3Object& object) {
      const std::string name = object.path.substr(folder.size() + 1);
      if (!name.empty()) names.push_back(name.substr(0, name.find('/')));
      return true;
    });
    std::ranges::sort(names);
    return names;
  }

  void Rename(const std::string& from, const std::string& to) override {
    client_.Copy(Find(from), to);
    client_.Delete(from);
  }

  void SyncFolder(const std::string& /*folder*/) override {}

  void Remove(const std::string& path) override {
    std::vector<std::string> paths;
    client_.List(path + "/", false, [&](const S3Object& object) {
      paths.push_back(object.path);
      return true;
    });
    if (paths.empty()) paths.push_back(path);
    for (const std::string& each : paths) client_.Delete(each);
  }

  void CopyStart(const std::string& from, const std::string& to, std::uint64_t size) override {
    const S3Object object = Find(from);
    if (object.size != size)
      Throw(Fault::kPermanent, "{} does not have the {} bytes that were written to it", from, size);
    client_.Copy(object, to);
  }

  void Upload(const std::string& local_path, const std::string& path) override {
    CopyBetween(*LocalStorage(), local_path, *this, path);
  }

  void Download(const std::string& path, const std::string& local_path) override {
    CopyBetween(*this, path, *LocalStorage(), local_path);
  }

  std::shared_ptr<void> TryLock(const std::string& /*path*/) override { return std::make_shared<bool>(); }

  void WriteAtomically(const std::string& path, std::string_view bytes) override { client_.Put(path, bytes); }

 private:
  S3Object Find(const std::string& path) const {
    std::optional<S3Object> object = client_.Head(path);
    if (!object) Throw(Fault::kTransient, "cannot read {}: there is no such object", path);
    return std::move(*object);
  }

  std::string PieceAt(const S3Object& object, std::uint64_t offset) const {
    return client_.Get(object, offset, std::min<std::uint64_t>(kPartBytes, object.size - offset));
  }

  const S3Client client_;
};

}  // namespace

std::shared_ptr<Storage> S3Storage(const proto::Aws& settings) { return std::make_shared<S3>(settings); }

}  // namespace weir
