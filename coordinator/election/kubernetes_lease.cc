#include <fmt/chrono.h>

#include <cstdlib>

#include "coordinator/election/lease.h"
#include "runtime/base/hash.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/base/write_permit.h"
#include "runtime/net/address.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr int kNotFound = 404;
constexpr int kConflict = 409;

std::string NowAsMicroTime() {
  const Micros now = SystemTime();
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(now / kSecond), now % kSecond);
}

// Hosts' clocks may differ, so a lease has run out once it has been seen unchanged for its length.
class Kubernetes final : public Lease {
 public:
  explicit Kubernetes(LeaseSettings settings)
      : settings_(std::move(settings)),
        leases_(fmt::format("{}/apis/coordination.k8s.io/v1/namespaces/{}/leases", OriginOf(settings_.urls.at(0)),
                            UrlEncode(Credential("namespace")))),
        identity_(settings_.own_url + "#" + RandomId()) {}

  Leader Claim() override {
    Observe();
    const std::string holder = StringIn(spec_, "holderIdentity");
    const bool has_run_out =
        TimeSinceBoot() - seen_at_ >= std::chrono::duration<double>(NumberIn(spec_, "leaseDurationSeconds"));
    if (holder != identity_ && !holder.empty() && !has_run_out) return {holder.substr(0, holder.find('#')), Term()};
    json::object spec = spec_;
    if (holder != identity_) {
      spec["holderIdentity"] = identity_;
      spec["acquireTime"] = NowAsMicroTime();
      spec["leaseTransitions"] = spec_.empty() ? 0 : Term();
    }
    spec["leaseDurationSeconds"] = settings_.length.count() / kSecond;
    spec["renewTime"] = NowAsMicroTime();
    if (Write(spec)) return {settings_.own_url, Term(), true};
    if (holder == identity_) throw Error(Fault::kOutage, "the Lease was changed while it was being renewed");
    return {};
  }

  void Release() override {
    Observe();
    if (StringIn(spec_, "holderIdentity") != identity_) return;
    json::object spec = spec_;
    spec.erase("holderIdentity");
    Write(spec);
  }

 private:
  std::uint64_t Term() const { return static_cast<std::uint64_t>(NumberIn(spec_, "leaseTransitions")) + 1; }

  std::string Credential(const std::string& name) const {
    return std::string(Trim(LocalStorage()->Read(settings_.folder + "/" + name)));
  }

  // The token is read each time, since Kubernetes replaces it.
  HttpRequest Request(const std::string& method, const std::string& url) const {
    HttpRequest request = LeaseRequest(settings_, method, url);
    request.headers["authorization"] = "Bearer " + Credential("token");
    return request;
  }

  // If the object has been deleted, its last holder may still be leading, and so is remembered.
  void Observe() {
    const HttpRequest request = Request("GET", leases_ + "/" + settings_.name);
    const HttpResponse response = Send(request);
    const std::string earlier = StringIn(metadata_, "resourceVersion");
    response.status == kNotFound ? metadata_.clear() : Keep(LeaseAnswer(request, response));
    if (StringIn(metadata_, "resourceVersion") != earlier) seen_at_ = TimeSinceBoot();
  }

  void Keep(const json::object& lease) {
    metadata_ = lease.at("metadata").as_object();
    spec_ = lease.contains("spec") ? lease.at("spec").as_object() : json::object();
  }

  // False if another has written it since it was read.
  bool Write(const json::object& spec) {
    const bool exists = !metadata_.empty();
    const std::string body =
        json::serialize(json::object{{"apiVersion", "coordination.k8s.io/v1"},
                                     {"kind", "Lease"},
                                     {"metadata", exists ? metadata_ : json::object{{"name", settings_.name}}},
                                     {"spec", spec}});
    HttpRequest request = exists ? Request("PUT", leases_ + "/" + settings_.name) : Request("POST", leases_);
    request.body = body;
    const HttpResponse response = Send(request);
    if (response.status == kConflict) return false;
    Keep(LeaseAnswer(request, response));
    seen_at_ = TimeSinceBoot();
    return true;
  }

  LeaseSettings settings_;
  std::string leases_;
  std::string identity_;
  json::object metadata_;
  json::object spec_;
  std::chrono::nanoseconds seen_at_{};
};

}  // namespace

std::unique_ptr<Lease> KubernetesLease(LeaseSettings settings) {
  if (settings.folder.empty()) settings.folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  if (settings.urls.empty()) {
    const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
    const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
    if (host == nullptr || port == nullptr)
      throw Error(Fault::kInvalid, "outside a pod, --election kubernetes needs --election-url and --election-dir");
    settings.urls.push_back("https://" + Address{host, port}.ToString());
  }
  return std::make_unique<Kubernetes>(std::move(settings));
}

}  // namespace weir
