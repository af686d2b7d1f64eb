#include "runtime/storage/s3_client.h"

#include <algorithm>
#include <pugixml.hpp>

#include "runtime/base/log.h"
#include "runtime/base/retry.h"
#include "runtime/base/text.h"
#include "runtime/base/write_permit.h"

namespace weir {
namespace {

constexpr std::size_t kSchemeBytes = std::string_view("s3://").size();
constexpr int kNotFound = 404;
constexpr int kChanged = 412;
constexpr std::size_t kMaxParts = 10'000;
// One request could copy 5 GiB, but not within its time-out.
constexpr std::uint64_t kCopiedPartBytes = 512 << 20;

std::string BucketOf(const std::string& path) {
  return path.substr(kSchemeBytes, path.find('/', kSchemeBytes) - kSchemeBytes);
}
std::string RootOf(const std::string& path) { return "s3://" + BucketOf(path) + "/"; }
std::string KeyOf(const std::string& path) { return path.substr(std::min(RootOf(path).size(), path.size())); }
std::string CopySource(const S3Object& object) { return UrlEncode(object.path.substr(kSchemeBytes - 1), "/"); }

class Xml {
 public:
  explicit Xml(const std::string& text) { document_.load_buffer(text.data(), text.size()); }
  pugi::xml_node root() const { return document_.document_element(); }
  std::string operator[](const char* name) const { return root().child_value(name); }

 private:
  pugi::xml_document document_;
};

// A copy or a completion that fails late still has the status 200.
bool HasFailed(const HttpRequest& request, const HttpResponse& response) {
  return !response.ok() || (request.method != "GET" && std::string_view(Xml(response.body).root().name()) == "Error");
}

[[noreturn]] void Fail(const HttpResponse& response, const std::string& path) {
  const Xml error(response.body);
  const bool may_pass = response.ok() || response.IsBusy() || response.status == 409 ||
                        error["Code"] == "RequestTimeout" || error["Code"] == "ExpiredToken";
  std::string cause =
      error["Code"].empty() ? response.Describe() : fmt::format("{}: {}", error["Code"], error["Message"]);
  if (const auto region = response.headers.find("x-amz-bucket-region");
      region != response.headers.end() && (response.status == 301 || response.status == 400))
    cause += "; the bucket's region is " + region->second;
  const bool is_gone =
      error["Code"] == "NoSuchKey" || error["Code"] == "NoSuchUpload" || error["Code"] == "InvalidPart";
  Throw(may_pass ? Fault::kOutage : is_gone ? Fault::kTransient : Fault::kPermanent, "S3 refuses {}: {}", path, cause);
}

}  // namespace

S3Client::S3Client(proto::Aws settings)
    : settings_(std::move(settings)), region_(RegionOf(settings_)), endpoint_(EndpointOf(settings_, "S3")) {}

HttpResponse S3Client::Call(HttpRequest request, const std::string& path, const Query& query, int expected) const {
  const std::string bucket = BucketOf(path);
  // A certificate does not cover a host name with more dots.
  request.url = !endpoint_.empty() ? fmt::format("{}/{}", endpoint_, bucket)
                : bucket.find('.') != std::string::npos
                    ? fmt::format("https://s3.{}.amazonaws.com/{}", region_, bucket)
                    : fmt::format("https://{}.s3.{}.amazonaws.com", bucket, region_);
  request.url += "/" + UrlEncode(KeyOf(path), "/");
  return Retrying([&] {
    HttpRequest sent = request;
    Signer{CredentialsOf(settings_), region_, "s3"}.Sign(sent, query);
    if (sent.method != "GET" && sent.method != "HEAD") CheckWritePermit();
    HttpResponse response = Send(sent);
    if (response.status != expected && HasFailed(request, response)) Fail(response, path);
    return response;
  });
}

std::optional<S3Object> S3Client::Head(const std::string& path) const {
  if (KeyOf(path).empty()) return std::nullopt;
  HttpResponse response = Call({"HEAD"}, path, {}, kNotFound);
  // Some stores answer for a folder as if it were an object.
  if (!response.ok() || response.headers["content-type"].find("directory") != std::string::npos) return std::nullopt;
  return S3Object{path, std::strtoull(response.headers["content-length"].c_str(), nullptr, 10),
                  response.headers["etag"]};
}

void S3Client::List(const std::string& prefix, bool folds, const std::function<bool(const S3Object&)>& visit) const {
  Query query{{"list-type", "2"}, {"prefix", KeyOf(prefix)}};
  if (folds) query["delimiter"] = "/";
  const std::string root = RootOf(prefix);
  while (true) {
    const Xml page(Call({}, root, query).body);
    if (std::string_view(page.root().name()) != "ListBucketResult")
      Throw(Fault::kPermanent, "the answer for {} is no listing; check the endpoint", prefix);
    for (const pugi::xml_node entry : page.root().children("Contents")) {
      if (!visit({root + entry.child_value("Key"), entry.child("Size").text().as_ullong(), entry.child_value("ETag")}))
        return;
    }
    for (const pugi::xml_node entry : page.root().children("CommonPrefixes")) {
      if (!visit({root + entry.child_value("Prefix")})) return;
    }
    if (page["IsTruncated"] != "true") return;
    if (std::exchange(query["continuation-token"], page["NextContinuationToken"]) == page["NextContinuationToken"])
      Throw(Fault::kPermanent, "the listing of {} is cut off, and does not say where to go on", prefix);
  }
}

std::string S3Client::Get(const S3Object& object, std::uint64_t offset, std::size_t size) const {
  if (size == 0) return "";
  HttpRequest request{.headers = {{"range", fmt::format("bytes={}-{}", offset, offset + size - 1)}}};
  if (!object.etag.empty()) request.headers["if-match"] = object.etag;
  HttpResponse response = Call(request, object.path, {}, kChanged);
  if (response.status == kChanged)
    Throw(Fault::kPermanent, "{} was overwritten while it was read; put it back, or start again with --fresh",
          object.path);
  if (response.body.size() != size)
    Throw(Fault::kOutage, "S3 gave {} bytes of {} where {} were due", response.body.size(), object.path, size);
  return std::move(response.body);
}

void S3Client::Put(const std::string& path, std::string_view bytes) const {
  Call({.method = "PUT", .body = bytes}, path);
}

void S3Client::Copy(const S3Object& from, const std::string& to) const {
  if (from.size <= kCopiedPartBytes)
    return void(Call({.method = "PUT", .headers = {{"x-amz-copy-source", CopySource(from)}}}, to));
  Upload upload(*this, to);
  for (std::uint64_t offset = 0; offset < from.size; offset += kCopiedPartBytes)
    upload.AddCopy(from, offset, std::min(kCopiedPartBytes, from.size - offset));
  upload.Complete();
}

void S3Client::Delete(const std::string& path) const { Call({"DELETE"}, path, {}, kNotFound); }

S3Client::Upload::Upload(const S3Client& client, std::string path)
    : client_(client),
      path_(std::move(path)),
      id_(Xml(client.Call({"POST"}, path_, {{"uploads", ""}}).body)["UploadId"]) {}

S3Client::Upload::~Upload() {
  if (id_.empty()) return;
  try {
    const Impatience once;
    client_.Call({"DELETE"}, path_, {{"uploadId", id_}}, kNotFound);
  } catch (const std::exception& error) {
    LogWarning("an unfinished upload stays in the bucket: {}", error.what());
  }
}

Query S3Client::Upload::NextPart() const {
  if (parts() == kMaxParts) Throw(Fault::kPermanent, "{} is over S3's limit of 10,000 parts", path_);
  return {{"partNumber", std::to_string(parts() + 1)}, {"uploadId", id_}};
}

void S3Client::Upload::Add(std::string_view bytes) {
  etags_.push_back(client_.Call({.method = "PUT", .body = bytes}, path_, NextPart()).headers["etag"]);
  size_ += bytes.size();
}

void S3Client::Upload::AddCopy(const S3Object& from, std::uint64_t offset, std::uint64_t size) {
  const HttpHeaders headers{{"x-amz-copy-source", CopySource(from)},
                            {"x-amz-copy-source-range", fmt::format("bytes={}-{}", offset, offset + size - 1)}};
  etags_.push_back(Xml(client_.Call({.method = "PUT", .headers = headers}, path_, NextPart()).body)["ETag"]);
  size_ += size;
}

void S3Client::Upload::Complete() {
  std::string list = "<CompleteMultipartUpload>";
  for (std::size_t i = 0; i < parts(); ++i)
    list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, etags_[i]);
  list += "</CompleteMultipartUpload>";
  const HttpResponse response = client_.Call({.method = "POST", .body = list}, path_, {{"uploadId", id_}}, kNotFound);
  // An earlier try, whose answer was lost, may have completed it.
  if (!response.ok() && client_.Head(path_).value_or(S3Object()).size != size_) Fail(response, path_);
  id_.clear();
}

}  // namespace weir
