#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "operators/connectors/file/file_listing.h"
#include "operators/connectors/file/source_file.h"
#include "runtime/base/text.h"
#include "runtime/storage/s3_client.h"

namespace weir {
namespace {

using Names = std::span<const std::string>;

// A request costs much, but of many files only the first row may be wanted.
constexpr std::size_t kFirstFetchBytes = 64 << 10;
constexpr std::size_t kMostFetchBytes = 8 << 20;

std::vector<std::string> PartsOf(std::string_view path) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < path.size(); at += parts.back().size() + 1)
    parts.emplace_back(path.substr(at, path.find('/', at) - at));
  return parts;
}

// As on a disk, a pattern that ends at a folder takes all in it.
bool Matches(Names pattern, Names names) {
  if (pattern.empty()) return std::ranges::none_of(names, IsHiddenName);
  if (pattern[0] == "**" && Matches(pattern.subspan(1), names)) return true;
  if (names.empty() || (IsHiddenName(names[0]) && names[0][0] != pattern[0][0])) return false;
  if (pattern[0] == "**") return Matches(pattern, names.subspan(1));
  return (pattern[0] == names[0] || fnmatch(pattern[0].c_str(), names[0].c_str(), 0) == 0) &&
         Matches(pattern.subspan(1), names.subspan(1));
}

class S3Stream final : public ByteStream {
 public:
  S3Stream(S3Client client, S3Object object) : client_(std::move(client)), object_(std::move(object)) {}

  std::size_t Read(char* into, std::size_t size) override {
    if (offset_ >= object_.size) return 0;
    if (offset_ >= fetched_at_ + fetched_.size()) {
      const std::size_t wanted = std::clamp(8 * fetched_.size(), kFirstFetchBytes, kMostFetchBytes);
      fetched_ = client_.Get(object_, fetched_at_ = offset_, std::min<std::uint64_t>(wanted, object_.size - offset_));
    }
    const std::size_t count = fetched_.copy(into, size, offset_ - fetched_at_);
    offset_ += count;
    return count;
  }

  bool Skip(std::uint64_t count) override { return (offset_ += count) <= object_.size; }

 private:
  const S3Client client_;
  const S3Object object_;
  std::uint64_t offset_ = 0;
  std::uint64_t fetched_at_ = 0;
  std::string fetched_;
};

class S3SourceFile final : public SourceFile {
 public:
  S3SourceFile(const proto::Aws& aws, S3Object object) : client_(aws), object_(std::move(object)) {}

  std::unique_ptr<ByteStream> Bytes() override { return std::make_unique<S3Stream>(client_, object_); }
  std::uint64_t Size() const override { return object_.size; }
  std::string BytesAt(std::uint64_t offset, std::size_t size) const override {
    return client_.Get(object_, offset, std::min<std::uint64_t>(size, object_.size - std::min(offset, object_.size)));
  }

 private:
  const S3Client client_;
  const S3Object object_;
};

}  // namespace

std::vector<FileFacts> ListS3Files(const std::string& path, const proto::Aws& aws) {
  const std::vector<std::string> pattern = PartsOf(path);
  const bool is_bucket = std::ranges::count(path, '/') == 2;
  std::vector<FileFacts> files;
  S3Client(aws).List(is_bucket ? path + "/" : path.substr(0, path.find_first_of("*?[")), false,
                     [&](const S3Object& object) {
                       if (object.path.ends_with('/') || !Matches(pattern, PartsOf(object.path))) return true;
                       if (files.size() == kMaxFiles)
                         Throw(Fault::kInvalid, "{}: a source reads at most {} files", path, WithCommas(kMaxFiles));
                       files.push_back({.path = object.path,
                                        .identity = object.path,
                                        .size = static_cast<std::int64_t>(object.size),
                                        .etag = object.etag});
                       return true;
                     });
  std::ranges::sort(files, {}, &FileFacts::path);
  return files;
}

std::unique_ptr<SourceFile> OpenS3Object(const proto::FileSplit& split, const proto::FileSource& source) {
  return std::make_unique<S3SourceFile>(source.aws(), S3Object{split.path(), split.size(), split.etag()});
}

}  // namespace weir
