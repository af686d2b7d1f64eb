#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <memory>
#include <string>

#include "runtime/net/http_client.h"

namespace weir {

struct LeaseSettings {
  /// Of the cluster.
  std::string name;
  /// The service's URLs. For Kubernetes, none stands for the cluster of this pod.
  std::vector<std::string> urls;
  /// Credentials: for etcd ca.crt, tls.crt and tls.key, and for Kubernetes ca.crt, token and namespace.
  std::string folder;
  /// Where others reach this coordinator.
  std::string own_url;
  /// Whole seconds.
  Duration length{};

  /// The time between renewals, the longest wait for an answer, and how long before the lease's end a leader stops.
  Duration step() const { return length / 5; }
};

struct Leader {
  /// Empty if none is known.
  std::string url;
  /// Above 0, and higher for each new leader while the service keeps its data.
  std::uint64_t term = 0;
  bool is_self = false;

  bool operator==(const Leader&) const = default;
};

/// The right to lead, as kept by a service that agrees with itself. Calls block, and throw if it does not answer.
class Lease {
 public:
  virtual ~Lease() = default;

  /// Renews it, or takes it if it is free. If it is ours, it stays so for its length from the start of this call.
  virtual Leader Claim() = 0;
  virtual void Release() = 0;
};

/// The key /weir/NAME/leader, through etcd's JSON gateway.
std::unique_ptr<Lease> EtcdLease(LeaseSettings settings);

/// The Lease object NAME.
std::unique_ptr<Lease> KubernetesLease(LeaseSettings settings);

/// For both: a request to the service, and the object in its answer, which throws unless that is a success.
HttpRequest LeaseRequest(const LeaseSettings& settings, std::string method, std::string url);
boost::json::object LeaseAnswer(const HttpRequest& request, const HttpResponse& response);

}  // namespace weir
