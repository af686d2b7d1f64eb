#pragma once

#include <string>

#include "runtime/aws/aws.pb.h"

namespace weir {

struct AwsCredentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
};

// Each of these looks at the settings, then the environment, then the profile files.

/// us-east-1 if none is set.
std::string RegionOf(const proto::Aws& settings);

/// Empty for AWS's own. `service` is as in the variable AWS_ENDPOINT_URL_<SERVICE>.
std::string EndpointOf(const proto::Aws& settings, const std::string& service);

/// Keys, a web identity's role, or a container's. Those of a role are kept until shortly before they expire. Blocks,
/// and is thread-safe.
AwsCredentials CredentialsOf(const proto::Aws& settings);

}  // namespace weir
