#pragma once

#include <atomic>

#include "coordinator/http/access.h"
#include "coordinator/http/server.h"

namespace weir {

/// The API of a coordinator that does not lead. It has its own probes and metrics, and passes all else to the leader,
/// so that any coordinator's address will do. It runs on the control executor.
///
/// A 503 with Retry-After means that nothing was done. After a 502 that is not known.
class Standby final : public ApiHandler {
 public:
  /// `ca_file` is empty without TLS.
  Standby(std::shared_ptr<Executor> control, Access access, std::string version, std::string ca_file)
      : control_(std::move(control)),
        access_(std::move(access)),
        version_(std::move(version)),
        ca_file_(std::move(ca_file)) {}

  /// Empty if there is none. Requests that wait for the last one are given up.
  void Follow(const std::string& leader_url);

  Admission Admit(const ApiRequest& request) const override;
  void Handle(const ApiRequest& request, const Respond& respond) override;

 private:
  bool IsTrusted(const ApiRequest& request) const;
  /// It blocks.
  ApiResponse Forward(const ApiRequest& request, const std::string& leader, std::uint64_t leaders_seen) const;

  std::shared_ptr<Executor> control_;
  Access access_;
  std::string version_;
  std::string ca_file_;
  std::string leader_;
  std::atomic<std::uint64_t> leaders_seen_ = 0;
  int under_way_ = 0;
};

}  // namespace weir
