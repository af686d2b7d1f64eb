#include "runtime/aws/service.h"

#include <array>

#include "runtime/base/json.h"

namespace weir {
namespace {

struct Facts {
  const char* title;
  const char* host;
  const char* signing_name;
  const char* variable;
  const char* target;
  const char* json_version;
};

// In the order of AwsService::Kind.
constexpr std::array<Facts, 5> kServices{{
    {"Kinesis", "kinesis", "kinesis", "KINESIS", "Kinesis_20131202", "1.1"},
    {"Firehose", "firehose", "firehose", "FIREHOSE", "Firehose_20150804", "1.1"},
    {"DynamoDB", "dynamodb", "dynamodb", "DYNAMODB", "DynamoDB_20120810", "1.0"},
    {"DynamoDB Streams", "streams.dynamodb", "dynamodb", "DYNAMODB_STREAMS", "DynamoDBStreams_20120810", "1.0"},
    {"Lambda", "lambda", "lambda", "LAMBDA", "", ""},
}};

const Facts& FactsOf(AwsService::Kind kind) { return kServices[static_cast<std::size_t>(kind)]; }

}  // namespace

bool IsThrottling(std::string_view code) {
  return code.find("Throttl") != std::string_view::npos || code.find("ThroughputExceeded") != std::string_view::npos ||
         code.find("LimitExceeded") != std::string_view::npos;
}

AwsService::AwsService(Kind kind, proto::Aws settings)
    : kind_(kind),
      settings_(std::move(settings)),
      region_(RegionOf(settings_)),
      endpoint_(EndpointOf(settings_, FactsOf(kind).variable)) {
  if (endpoint_.empty()) endpoint_ = fmt::format("https://{}.{}.amazonaws.com", FactsOf(kind).host, region_);
}

HttpResponse AwsService::Send(HttpRequest request) const {
  request.url = endpoint_ + request.url;
  Signer{CredentialsOf(settings_), region_, FactsOf(kind_).signing_name}.Sign(request, {});
  return weir::Send(request);
}

boost::json::value AwsService::Call(const std::string& action, const boost::json::object& parameters) const {
  const Facts& facts = FactsOf(kind_);
  const std::string body = boost::json::serialize(parameters);
  const HttpResponse response = Send({"POST",
                                      "/",
                                      {{"content-type", fmt::format("application/x-amz-json-{}", facts.json_version)},
                                       {"x-amz-target", fmt::format("{}.{}", facts.target, action)}},
                                      body});
  if (response.ok()) return ParseJson(response.body, fmt::format("the answer of {}", facts.title));
  boost::json::error_code ignored;
  const boost::json::value answer = boost::json::parse(response.body, ignored);
  const std::string type = StringIn(answer, "__type");
  const std::string code = type.substr(type.find('#') + 1);
  const std::string cause =
      code.empty() ? response.Describe() : code + ": " + StringIn(answer, "message") + StringIn(answer, "Message");
  const bool may_pass =
      response.IsBusy() || IsThrottling(code) || code.starts_with("Expired") || code == "ResourceInUseException";
  throw AwsError(may_pass ? Fault::kOutage : Fault::kPermanent,
                 fmt::format("{} refuses {}: {}", facts.title, action, cause), code);
}

proto::Aws InRegionOf(const std::string& name, proto::Aws settings) {
  if (!name.starts_with("arn:") || !settings.region().empty()) return settings;
  std::size_t start = 0;
  for (int field = 0; field < 3; ++field) start = name.find(':', start) + 1;
  settings.set_region(UrlEncode(name.substr(start, name.find(':', start) - start)));
  return settings;
}

}  // namespace weir
