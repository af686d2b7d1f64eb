#pragma once

#include "operators/connectors/http/http.pb.h"
#include "operators/formats/encoder.h"
#include "runtime/aws/service.h"

namespace weir {

/// Sends a request for each row, some at a time. Calls block.
class RowCaller {
 public:
  struct Answer {
    std::string body;
    /// Empty if it succeeded.
    std::string failure;
    /// Whether it failed in a way that may pass, each time.
    bool is_busy = false;
  };

  /// With an `owner`, each request has an idempotency key that is made of that and the row.
  RowCaller(proto::HttpCall call, const Schema& input, bool changelog, std::string owner);

  /// In the rows' order. It throws an outage error if the service cannot be reached, or where it `waits_for_busy`, and
  /// a permanent one if it refuses the caller.
  std::vector<Answer> CallEach(const Batch& batch, bool waits_for_busy) const;

  /// Sends no row.
  void Try() const;

 private:
  HttpRequest RequestFor(const Batch& batch, std::size_t row) const;
  HttpResponse Send(const HttpRequest& request) const;
  Answer Call(const HttpRequest& request) const;

  proto::HttpCall call_;
  Encoder encoder_;
  std::string owner_;
  std::optional<AwsService> lambda_;
};

}  // namespace weir
