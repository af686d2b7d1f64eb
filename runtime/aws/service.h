#pragma once

#include <boost/json/value.hpp>

#include "runtime/aws/signature.h"

namespace weir {

/// What an AWS service says is wrong.
class AwsError : public Error {
 public:
  AwsError(Fault fault, const std::string& message, std::string code) : Error(fault, message), code_(std::move(code)) {}

  /// As in "ResourceNotFoundException".
  const std::string& code() const { return code_; }

 private:
  std::string code_;
};

bool IsThrottling(std::string_view code);

/// An AWS service at one endpoint. Calls block, are not retried, and are thread-safe.
class AwsService {
 public:
  enum class Kind { kKinesis, kFirehose, kDynamoDb, kDynamoDbStreams, kLambda };

  AwsService(Kind kind, proto::Aws settings);

  /// For those that speak AWS's JSON protocol. It throws an AwsError if the call is refused.
  boost::json::value Call(const std::string& action, const boost::json::object& parameters) const;

  /// `request.url` is only the path.
  HttpResponse Send(HttpRequest request) const;

 private:
  Kind kind_;
  proto::Aws settings_;
  std::string region_;
  std::string endpoint_;
};

/// With the region of `name`, if that is an ARN and the settings have none.
proto::Aws InRegionOf(const std::string& name, proto::Aws settings);

}  // namespace weir
