#include "operators/connectors/opensearch/opensearch.pb.h"
#include "operators/registry.h"
#include "operators/remote/bulk.h"
#include "operators/remote/service_settings.h"
#include "operators/sink/destination.h"
#include "operators/sink/sink_plan.h"
#include "runtime/aws/signature.h"
#include "runtime/base/json.h"
#include "runtime/base/path_text.h"
#include "runtime/base/secret.h"
#include "runtime/data/value_printer.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr BulkLimits kLimits{1000, 5 << 20};
constexpr std::size_t kMaxIdBytes = 512;
constexpr int kNotFound = 404;
constexpr int kTooLarge = 413;

class OpenSearchDestination final : public Destination {
 public:
  explicit OpenSearchDestination(const SinkIdentity& identity) : sink_(identity.sink) {}

  // Only a key's last row is sent, so that one that is sent again cannot overtake another.
  RowErrors Write(const Batch& batch) override {
    Selection sound;
    RowErrors errors;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      const std::size_t id_bytes = IdOf(batch, row).size();
      sink_.key().empty() || (id_bytes > 0 && id_bytes <= kMaxIdBytes)
          ? sound.push_back(row)
          : errors.push_back({row, "its key is NULL, empty, or over the limit of 512 bytes"});
    }
    std::vector<BulkEntry> entries;
    for (const std::uint32_t row : sink_.key().empty() ? sound : LastOfEachKey(batch, sound, AsRows(sink_.key()))) {
      const std::string id = IdOf(batch, row);
      const bool deletes = IsRetraction(batch.KindAt(row));
      std::string text = id.empty() ? R"({"create":{)" : deletes ? R"({"delete":{"_id":)" : R"({"index":{"_id":)";
      if (!id.empty()) AppendJsonString(text, id);
      text += deletes ? "}}\n" : "}}\n" + RowToJson(schema_, batch, row) + "\n";
      entries.push_back({row, text, text.size()});
    }
    SendInBulk(std::move(entries), kLimits, [&](std::span<const BulkEntry> some) { return Put(some); }, errors);
    return errors;
  }

  // An index that is not there yet is made by its first row.
  void Try() {
    for (int others = settings_.hosts_size() - 1;; --others) {
      try {
        return void(Call({"HEAD"}, "", kNotFound));
      } catch (const Error& error) {
        if (error.fault() != Fault::kOutage || others == 0) throw;
      }
    }
  }

 private:
  // The parts of a key are joined by _, so they have that escaped.
  std::string IdOf(const Batch& batch, std::size_t row) const {
    Words parts;
    for (const std::uint32_t column : sink_.key()) {
      if (batch.columns[column]->IsNull(row)) return "";
      AppendText(parts.emplace_back(), *batch.columns[column], row);
      if (sink_.key_size() > 1) parts.back() = ReplaceAll(ReplaceAll(parts.back(), "\\", "\\\\"), "_", "\\_");
    }
    return Join(parts, "_");
  }

  // Each call goes to the next host.
  HttpResponse Call(HttpRequest request, const std::string& action, int expected) {
    const std::string host =
        WithoutLastSlashes(Reveal(settings_.hosts(static_cast<int>(calls_++ % settings_.hosts_size()))));
    request.url = fmt::format("{}/{}{}", host, UrlEncode(settings_.index()), action);
    request.user = Reveal(settings_.user());
    request.password = Reveal(settings_.password());
    request.ca_file = settings_.ca_file();
    if (settings_.has_iam()) {
      const bool is_serverless = host.find(".aoss.") != std::string::npos;
      Signer{CredentialsOf(settings_.iam()), RegionOf(settings_.iam()), is_serverless ? "aoss" : "es"}.Sign(request,
                                                                                                            {});
    }
    HttpResponse response = Send(request);
    if (response.ok() || response.status == expected) return response;
    Throw(response.IsBusy() ? Fault::kOutage : Fault::kPermanent, "OpenSearch at {} refuses the index {}: {}{}",
          OriginOf(host), settings_.index(), response.Describe(),
          response.status == 401 ? "; check the user and the password" : "");
  }

  std::vector<BulkVerdict> Put(std::span<const BulkEntry> entries) {
    std::string body;
    for (const BulkEntry& entry : entries) body += entry.text;
    const HttpResponse response = Call(
        {.method = "POST", .headers = {{"content-type", "application/x-ndjson"}}, .body = body}, "/_bulk", kTooLarge);
    if (response.status == kTooLarge && entries.size() == 1)
      return {{BulkVerdict::Kind::kRefused, "it is too large for OpenSearch"}};
    if (response.status == kTooLarge) {
      std::vector<BulkVerdict> verdicts = Put(entries.first(entries.size() / 2));
      std::ranges::move(Put(entries.subspan(entries.size() / 2)), std::back_inserter(verdicts));
      return verdicts;
    }
    const json::value answer = ParseJson(response.body, "the answer of OpenSearch");
    std::vector<BulkVerdict> verdicts;
    for (const json::value& item : ArrayIn(answer, "items")) verdicts.push_back(VerdictOn(item));
    return verdicts;
  }

  static BulkVerdict VerdictOn(const json::value& item) {
    const bool deletes = Member(item, "delete").is_object();
    const json::value& result = Member(item, deletes                             ? "delete"
                                             : Member(item, "index").is_object() ? "index"
                                                                                 : "create");
    const HttpResponse as_response{static_cast<int>(NumberIn(result, "status"))};
    if (as_response.ok() || (deletes && as_response.status == kNotFound)) return {};
    const json::value& error = Member(result, "error");
    const std::string type = StringIn(error, "type");
    const std::string cause = fmt::format("OpenSearch says {}: {}", type, StringIn(error, "reason"));
    // These are about the index or the user, and would be said of every row.
    if (type.find("index_") != std::string::npos || type == "security_exception") throw Error(Fault::kPermanent, cause);
    return {as_response.IsBusy() || type == "cluster_block_exception" ? BulkVerdict::Kind::kAgain
                                                                      : BulkVerdict::Kind::kRefused,
            cause};
  }

  const proto::Sink sink_;
  const Schema schema_ = ToSchema(sink_.fields());
  const proto::OpenSearchSink settings_ = Unpack<proto::OpenSearchSink>(sink_.connector());
  std::size_t calls_ = 0;
};

void ReadAuth(const Setting& auth, const JobOptions& job, proto::OpenSearchSink& search) {
  if (auth.ChoiceOr("mechanism", {"basic", "aws"}, "basic") == "aws") {
    auth.AllowOnly({"mechanism", "region", "credentials"});
    *search.mutable_iam() = ReadAws(auth, job);
    return;
  }
  auth.AllowOnly({"mechanism", "user", "password"});
  for (const char* required : {"user", "password"}) auth.Get(required);
  search.set_user(job.SecretText(auth, "user"));
  search.set_password(job.SecretText(auth, "password"));
}

NodeDraft PlanOpenSearch(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SinkKeys() + Words{"hosts", "index", "auth", "tls"});
  proto::Sink sink = ReadServiceSinkSettings(request, false);
  RequireKeyForRevisions(request, sink);
  proto::OpenSearchSink search;
  for (const Setting& host : node.Get("hosts").Items()) search.add_hosts(ReadUrl(host, request.job));
  if (search.hosts().empty()) node.Get("hosts").Fail("expected at least one URL");
  const std::string& index = node.Get("index").AsText();
  if (index.empty() || index != AsciiLower(index) || index.find_first_of(R"( \/*?"<>|,#:{})") != std::string::npos ||
      index.find_first_of("_-+") == 0 || index == "." || index == "..")
    node.Get("index").Fail("expected the name of one index, in lower case");
  search.set_index(index);
  if (const Setting* auth = node.Find("auth")) ReadAuth(*auth, request.job, search);
  search.set_ca_file(ReadCaFile(node, request.job));
  sink.set_connector(search.SerializeAsString());
  return PlanServiceSink(request, sink, fmt::format("write to the index {} of OpenSearch", index));
}

}  // namespace

NodeKind OpenSearchSinkKind() {
  return {.name = "opensearch sink",
          .role = NodeKind::Role::kSink,
          .word = "opensearch",
          .plan = PlanOpenSearch,
          .make = [](OperatorContext& context) { return MakeServiceSink(context, ConnectTo<OpenSearchDestination>); },
          .try_connection = TryDestination<OpenSearchDestination>};
}

}  // namespace weir
