#include "runtime/aws/signature.h"

#include "runtime/base/digest.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr const char* kAlgorithm = "AWS4-HMAC-SHA256";

// As in 20260101T100000Z.
std::string Stamp(Micros time) {
  std::string stamp = FormatTimestamp(time).substr(0, std::string_view("2026-01-01T10:00:00").size());
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  return stamp + "Z";
}

std::string Encoded(const Query& query) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : query) pairs.push_back(UrlEncode(name) + "=" + UrlEncode(value));
  return Join(pairs, "&");
}

std::string HostOf(const std::string& url) { return OriginOf(url).substr(url.find("://") + 3); }

std::string NamesOf(const HttpHeaders& headers) {
  std::vector<std::string> names;
  for (const auto& header : headers) names.push_back(header.first);
  return Join(names, ";");
}

std::string ScopeOf(const Signer& signer) {
  return fmt::format("{}/{}/{}/aws4_request", Stamp(signer.time).substr(0, 8), signer.region, signer.service);
}

std::string SignatureOf(const Signer& signer, const HttpRequest& request, const Query& query, std::string_view digest) {
  const std::string path = request.url.substr(OriginOf(request.url).size());
  // All services but S3 encode the path once more.
  std::string canonical =
      fmt::format("{}\n{}\n{}\n", request.method, signer.service == "s3" ? path : UrlEncode(path, "/"), Encoded(query));
  for (const auto& [name, value] : request.headers) canonical += fmt::format("{}:{}\n", name, Trim(value));
  canonical += fmt::format("\n{}\n{}", NamesOf(request.headers), digest);
  std::string key = "AWS4" + signer.credentials.secret_access_key;
  for (const std::string& part : {Stamp(signer.time).substr(0, 8), signer.region, signer.service, {"aws4_request"}})
    key = HmacSha256(key, part);
  return ToHex(HmacSha256(
      key, fmt::format("{}\n{}\n{}\n{}", kAlgorithm, Stamp(signer.time), ScopeOf(signer), ToHex(Sha256(canonical)))));
}

}  // namespace

void Signer::Sign(HttpRequest& request, const Query& query) const {
  const std::string digest = ToHex(Sha256(request.body));
  request.headers["host"] = HostOf(request.url);
  request.headers["x-amz-date"] = Stamp(time);
  request.headers["x-amz-content-sha256"] = digest;
  if (!credentials.session_token.empty()) request.headers["x-amz-security-token"] = credentials.session_token;
  const std::string authorization =
      fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", kAlgorithm, credentials.access_key_id,
                  ScopeOf(*this), NamesOf(request.headers), SignatureOf(*this, request, query, digest));
  request.headers["authorization"] = authorization;
  if (!query.empty()) request.url += "?" + Encoded(query);
}

std::string Signer::Presign(const std::string& url, Query query, int seconds) const {
  query["X-Amz-Algorithm"] = kAlgorithm;
  query["X-Amz-Credential"] = credentials.access_key_id + "/" + ScopeOf(*this);
  query["X-Amz-Date"] = Stamp(time);
  query["X-Amz-Expires"] = std::to_string(seconds);
  query["X-Amz-SignedHeaders"] = "host";
  if (!credentials.session_token.empty()) query["X-Amz-Security-Token"] = credentials.session_token;
  const std::string signature = SignatureOf(*this, {"GET", url, {{"host", HostOf(url)}}}, query, ToHex(Sha256("")));
  return fmt::format("{}?{}&X-Amz-Signature={}", url, Encoded(query), signature);
}

}  // namespace weir
