#include "runtime/aws/environment.h"

#include <cstdlib>
#include <fstream>
#include <mutex>
#include <pugixml.hpp>

#include "runtime/base/json.h"
#include "runtime/base/path_text.h"
#include "runtime/base/secret.h"
#include "runtime/net/http_client.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr Micros kRenewBefore = 5 * kMinute;
// Files may be replaced by a tool that rotates keys.
constexpr Micros kRereadAfter = kMinute;
constexpr std::string_view kContainerAgent = "http://169.254.170.2";

std::string Variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string FirstOf(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

std::string ReadToken(const std::string& path) { return Reveal(fmt::format("{0}file:{1}{0}", kSecretMark, path)); }

class Profile {
 public:
  explicit Profile(const proto::Aws& settings) {
    const std::string name = FirstOf({settings.profile(), Variable("AWS_PROFILE"), "default"});
    const std::string folder = Variable("HOME") + "/.aws/";
    Read(FirstOf({Variable("AWS_CONFIG_FILE"), folder + "config"}), name == "default" ? name : "profile " + name);
    Read(FirstOf({Variable("AWS_SHARED_CREDENTIALS_FILE"), folder + "credentials"}), name);
  }

  std::string operator[](const std::string& key) const { return values_.contains(key) ? values_.at(key) : ""; }

 private:
  // Not an INI library's job: they refuse the nested keys that these files have.
  void Read(const std::string& path, const std::string& wanted) {
    std::ifstream file(path);
    std::string section;
    for (std::string line; std::getline(file, line);) {
      const std::string_view text = Trim(line);
      const std::size_t equals = text.find('=');
      if (text.starts_with('[')) section = Trim(text.substr(1, text.find(']') - 1));
      if (section == wanted && equals != std::string_view::npos)
        values_[std::string(Trim(text.substr(0, equals)))] = Trim(text.substr(equals + 1));
    }
  }

  std::map<std::string, std::string> values_;
};

struct Lease {
  AwsCredentials credentials;
  Micros renew_at = SystemTime() + kRereadAfter;
};

HttpResponse AskForRole(const HttpRequest& request) {
  HttpResponse response = Send(request);
  if (response.ok()) return response;
  Throw(response.IsBusy() ? Fault::kOutage : Fault::kPermanent, "{} gives no AWS credentials: {}",
        OriginOf(request.url), response.Describe());
}

Lease LeaseFrom(const std::function<std::string(const char*)>& field, const char* token_field) {
  const Micros expiry = ParseIsoTimestamp(field("Expiration")).value_or(0);
  return {{field("AccessKeyId"), field("SecretAccessKey"), field(token_field)}, expiry - kRenewBefore};
}

Lease AssumeWithWebIdentity(proto::Aws settings, const std::string& role, const std::string& token_file) {
  settings.clear_endpoint();
  const std::string form = fmt::format(
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={}&RoleSessionName={}&WebIdentityToken={}",
      UrlEncode(role), UrlEncode(FirstOf({Variable("AWS_ROLE_SESSION_NAME"), "weir"})),
      UrlEncode(ReadToken(token_file)));
  const std::string url =
      FirstOf({EndpointOf(settings, "STS"), fmt::format("https://sts.{}.amazonaws.com", RegionOf(settings))});
  const HttpResponse response =
      AskForRole({"POST", url + "/", {{"content-type", "application/x-www-form-urlencoded"}}, form});
  pugi::xml_document answer;
  answer.load_string(response.body.c_str());
  const pugi::xml_node credentials = answer.select_node("//Credentials").node();
  return LeaseFrom([&](const char* name) { return credentials.child_value(name); }, "SessionToken");
}

Lease AskContainerAgent(const std::string& url) {
  HttpRequest request{.url = url};
  const std::string token_file = Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  request.headers["authorization"] =
      token_file.empty() ? Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : ReadToken(token_file);
  boost::json::error_code ignored;
  const boost::json::value answer = boost::json::parse(AskForRole(request).body, ignored);
  return LeaseFrom([&](const char* name) { return StringIn(answer, name); }, "Token");
}

Lease FindCredentials(const proto::Aws& settings) {
  if (!settings.access_key_id().empty())
    return {{Reveal(settings.access_key_id()), Reveal(settings.secret_access_key()), Reveal(settings.session_token())}};
  if (settings.profile().empty() && !Variable("AWS_ACCESS_KEY_ID").empty())
    return {{Variable("AWS_ACCESS_KEY_ID"), Variable("AWS_SECRET_ACCESS_KEY"), Variable("AWS_SESSION_TOKEN")}};
  if (settings.profile().empty() && !Variable("AWS_WEB_IDENTITY_TOKEN_FILE").empty())
    return AssumeWithWebIdentity(settings, Variable("AWS_ROLE_ARN"), Variable("AWS_WEB_IDENTITY_TOKEN_FILE"));
  const Profile profile(settings);
  if (!profile["web_identity_token_file"].empty())
    return AssumeWithWebIdentity(settings, profile["role_arn"], profile["web_identity_token_file"]);
  if (!profile["aws_access_key_id"].empty() && profile["role_arn"].empty())
    return {{profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]}};
  if (!FirstOf({settings.profile(), Variable("AWS_PROFILE"), profile["role_arn"]}).empty())
    Throw(Fault::kPermanent, "the AWS profile {} is not there, or has neither keys of its own nor a web identity",
          Quote(FirstOf({settings.profile(), Variable("AWS_PROFILE"), "default"})));
  if (const std::string path = Variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty())
    return AskContainerAgent(std::string(kContainerAgent) + path);
  if (const std::string url = Variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"); !url.empty())
    return AskContainerAgent(url);
  return {};
}

}  // namespace

std::string RegionOf(const proto::Aws& settings) {
  const std::string given = FirstOf({settings.region(), Variable("AWS_REGION"), Variable("AWS_DEFAULT_REGION")});
  return !given.empty() ? given : FirstOf({Profile(settings)["region"], "us-east-1"});
}

std::string EndpointOf(const proto::Aws& settings, const std::string& service) {
  std::string url =
      FirstOf({settings.endpoint(), Variable("AWS_ENDPOINT_URL_" + service), Variable("AWS_ENDPOINT_URL")});
  if (url.empty()) url = Profile(settings)["endpoint_url"];
  return WithoutLastSlashes(url);
}

AwsCredentials CredentialsOf(const proto::Aws& settings) {
  static std::mutex mutex;
  static auto* const leases = new std::map<std::string, Lease>;
  const std::scoped_lock lock(mutex);
  std::erase_if(*leases, [](const auto& entry) { return entry.second.renew_at <= SystemTime(); });
  const std::string key = settings.SerializeAsString();
  if (const auto found = leases->find(key); found != leases->end()) return found->second.credentials;
  const Lease lease = FindCredentials(settings);
  if (lease.credentials.access_key_id.empty() || lease.credentials.secret_access_key.empty()) {
    Throw(
        Fault::kPermanent,
        "there are no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run with a "
        "container's or a web identity's role");
  }
  KeepSecret(lease.credentials.secret_access_key);
  KeepSecret(lease.credentials.session_token);
  return ((*leases)[key] = lease).credentials;
}

}  // namespace weir
