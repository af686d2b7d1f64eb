#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/aws/signature.h"

namespace weir {

struct S3Object {
  /// As `s3://bucket/key`. That of a folder ends in a slash.
  std::string path;
  std::uint64_t size = 0;
  std::string etag;
};

/// The calls of S3 that Weir needs, on `s3://bucket/key`. Each blocks, is retried through an outage, and is
/// thread-safe.
class S3Client {
 public:
  explicit S3Client(proto::Aws settings);

  std::optional<S3Object> Head(const std::string& path) const;

  /// Visits those whose paths start with `prefix`, while `visit` returns true. With `folds`, all in one folder after
  /// the prefix count as that folder.
  void List(const std::string& prefix, bool folds, const std::function<bool(const S3Object&)>& visit) const;

  /// `size` bytes from `offset`, which are known to be there. Throws a permanent error if the object has changed.
  std::string Get(const S3Object& object, std::uint64_t offset, std::size_t size) const;

  void Put(const std::string& path, std::string_view bytes) const;
  void Copy(const S3Object& from, const std::string& to) const;
  void Delete(const std::string& path) const;

  /// An object that is written in parts. It appears whole, or not at all.
  class Upload {
   public:
    Upload(const S3Client& client, std::string path);
    Upload(const Upload&) = delete;
    Upload& operator=(const Upload&) = delete;
    ~Upload();

    /// All but the last must have 5 MiB.
    void Add(std::string_view bytes);
    void AddCopy(const S3Object& from, std::uint64_t offset, std::uint64_t size);
    void Complete();
    std::size_t parts() const { return etags_.size(); }

   private:
    Query NextPart() const;

    const S3Client& client_;
    std::string path_;
    std::string id_;
    std::vector<std::string> etags_;
    std::uint64_t size_ = 0;
  };

 private:
  /// Throws, unless it succeeds or has the status `expected`.
  HttpResponse Call(HttpRequest request, const std::string& path, const Query& query = {}, int expected = 0) const;

  proto::Aws settings_;
  std::string region_;
  std::string endpoint_;
};

}  // namespace weir
