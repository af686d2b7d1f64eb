#pragma once

#include "runtime/aws/environment.h"
#include "runtime/net/http_client.h"

namespace weir {

/// Not encoded.
using Query = std::map<std::string, std::string>;

/// Signs requests with AWS's Signature Version 4. Before 8.3, curl's own signing gets paths and queries wrong.
struct Signer {
  AwsCredentials credentials;
  std::string region;
  std::string service;
  Micros time = SystemTime();

  /// `request.url` has its path encoded, and gets `query`.
  void Sign(HttpRequest& request, const Query& query) const;

  /// A URL to GET that carries its own signature.
  std::string Presign(const std::string& url, Query query, int seconds) const;
};

}  // namespace weir
