#include <boost/json/serialize.hpp>

#include "coordinator/election/lease.h"
#include "runtime/base/base64.h"

namespace weir {
namespace {

namespace json = boost::json;

// The gateway writes numbers as text, and leaves out what is empty.
std::string TextAt(const json::value& document, std::string_view pointer) {
  boost::system::error_code missing;
  const json::value* found = document.find_pointer(pointer, missing);
  return found != nullptr && found->is_string() ? std::string(found->get_string()) : "";
}

class Etcd final : public Lease {
 public:
  explicit Etcd(LeaseSettings settings)
      : settings_(std::move(settings)), key_(ToBase64(fmt::format("/weir/{}/leader", settings_.name))) {}

  // The read comes last: it needs a majority, whereas a member that is cut off may still grant a renewal.
  Leader Claim() override {
    if (!id_.empty() && TextAt(Call("lease/keepalive", {{"ID", id_}}), "/result/TTL").empty()) id_.clear();
    Leader leader = Read();
    if (!leader.is_self && !leader.url.empty()) id_.clear();
    if (!leader.url.empty()) return leader;
    if (id_.empty()) id_ = TextAt(Call("lease/grant", {{"TTL", settings_.length.count() / kSecond}}), "/ID");
    if (id_.empty()) throw Error(Fault::kOutage, "etcd has granted no lease");
    const json::object is_absent{{"key", key_}, {"target", "CREATE"}, {"create_revision", 0}};
    const json::object put{{"key", key_}, {"value", ToBase64(settings_.own_url)}, {"lease", id_}};
    Call("kv/txn",
         {{"compare", json::array(1, is_absent)}, {"success", json::array(1, json::object{{"request_put", put}})}});
    return Read();
  }

  void Release() override {
    if (!id_.empty()) Call("lease/revoke", {{"ID", std::exchange(id_, "")}});
  }

 private:
  Leader Read() {
    const json::value found = Call("kv/range", {{"key", key_}});
    const std::string revision = TextAt(found, "/kvs/0/create_revision");
    if (revision.empty()) return {};
    return {FromBase64(TextAt(found, "/kvs/0/value")).value_or(""), std::stoull(revision),
            !id_.empty() && TextAt(found, "/kvs/0/lease") == id_};
  }

  // A member that fails leaves the next call to another.
  json::object Call(const std::string& route, const json::object& arguments) {
    const std::size_t member = std::exchange(member_, (member_ + 1) % settings_.urls.size());
    const std::string body = json::serialize(arguments);
    HttpRequest request = LeaseRequest(settings_, "POST", OriginOf(settings_.urls[member]) + "/v3/" + route);
    request.body = body;
    json::object answer = LeaseAnswer(request, Send(request));
    if (answer.contains("error"))
      Throw(Fault::kOutage, "{} answers {}", OriginOf(request.url), json::serialize(answer));
    member_ = member;
    return answer;
  }

  LeaseSettings settings_;
  std::string key_;
  std::size_t member_ = 0;
  /// Of our lease in etcd, or empty.
  std::string id_;
};

}  // namespace

std::unique_ptr<Lease> EtcdLease(LeaseSettings settings) {
  if (settings.urls.empty()) throw Error(Fault::kInvalid, "--election etcd needs --election-url");
  return std::make_unique<Etcd>(std::move(settings));
}

}  // namespace weir
