#include "operators/remote/service_settings.h"

#include <re2/re2.h>

#include <algorithm>

#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/net/http_client.h"

namespace weir {
namespace {

bool IsUrlWithPassword(const std::string& text) {
  static const RE2 pattern("^[a-z:]+://(?:[^/@]*:[^/@]+@|.*[?&]password=)");
  return RE2::PartialMatch(text, pattern);
}

}  // namespace

Words AwsKeys() { return {"region", "endpoint", "credentials"}; }

proto::Aws ReadAws(const Setting& map, const JobOptions& job) {
  proto::Aws aws;
  aws.set_region(map.TextOr("region", ""));
  if (!std::ranges::all_of(aws.region(), [](char c) { return IsLetter(c) || IsDigit(c) || c == '-'; }))
    map.Get("region").Fail("expected a region, such as eu-west-1");
  if (const Setting* endpoint = map.Find("endpoint")) endpoint->Read(CheckUrl);
  aws.set_endpoint(map.TextOr("endpoint", ""));
  const Setting* credentials = map.Find("credentials");
  if (credentials == nullptr) return aws;
  credentials->AllowOnly({"profile", "access_key_id", "secret_access_key", "session_token"});
  aws.set_profile(credentials->TextOr("profile", ""));
  if (!aws.profile().empty() && credentials->children.size() == 1) return aws;
  for (const char* required : {"access_key_id", "secret_access_key"}) credentials->Get(required);
  aws.set_access_key_id(job.SecretText(*credentials, "access_key_id"));
  aws.set_secret_access_key(job.SecretText(*credentials, "secret_access_key"));
  aws.set_session_token(job.SecretText(*credentials, "session_token"));
  return aws;
}

std::string ReadUrl(const Setting& given, const JobOptions& job) {
  std::string url = given.Check([&job, &text = given.AsSecretText()] { return AnchorSecretText(text, job.folder); });
  given.Check([&] { CheckUrl(url); });
  return url;
}

std::string ReadCaFile(const Setting& map, const JobOptions& job) {
  const Setting* tls = map.Find("tls");
  if (tls == nullptr) return "";
  tls->AllowOnly({"ca"});
  return job.Resolve(tls->Get("ca"));
}

void WarnOfPlainPasswords(const Setting& node, NodeDraft& draft) {
  for (const Setting& entry : node.children) {
    if (entry.key == "schema" || entry.key == "fields" || entry.key == "partition_by") continue;
    WarnOfPlainPasswords(entry, draft);
    const std::string key = AsciiLower(entry.key);
    const bool is_password = key.ends_with("password") || key == "secret_access_key" || key == "session_token" ||
                             key == "authorization" || IsUrlWithPassword(entry.text);
    if (is_password && entry.IsText() && !entry.text.empty() && !HasSecret(entry.text))
      draft.warnings.push_back(
          entry.Describe("this is stored with the job; write ${env:NAME} or ${file:PATH} to keep it secret"));
  }
}

}  // namespace weir
