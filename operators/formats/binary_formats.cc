#include "operators/formats/binary_formats.h"

#include <mutex>
#include <set>

#include "runtime/base/json.h"
#include "runtime/base/path_text.h"
#include "runtime/base/retry.h"
#include "runtime/base/secret.h"
#include "runtime/expr/program.h"
#include "runtime/net/http_client.h"

namespace weir {
namespace {

namespace json = boost::json;

// A zero, and the schema's id in four bytes, big-endian.
constexpr std::size_t kFrameBytes = 5;
constexpr std::size_t kMaxKnownSchemas = 10'000;
constexpr std::size_t kMaxReferences = 100;
constexpr int kNotFound = 404;

std::optional<std::uint32_t> SchemaIdOf(std::string_view message) {
  if (message.size() < kFrameBytes || message[0] != 0) return std::nullopt;
  return __builtin_bswap32(Load<std::uint32_t>(&message[1]));
}

// Null if a schema that is asked for is not there.
json::value Ask(const proto::SchemaRegistry& registry, const std::string& path, const std::string& body = "") {
  const std::string url = WithoutLastSlashes(Reveal(registry.url()));
  return Retrying([&] {
    const HttpResponse response = Send({.method = body.empty() ? "GET" : "POST",
                                        .url = url + path,
                                        .headers = {{"content-type", "application/vnd.schemaregistry.v1+json"}},
                                        .body = body,
                                        .user = Reveal(registry.user()),
                                        .password = Reveal(registry.password())});
    if (response.status == kNotFound && path.starts_with("/schemas/ids/")) return json::value();
    if (response.ok()) return ParseJson(response.body, "the answer of the schema registry");
    Throw(response.IsBusy() ? Fault::kOutage : Fault::kPermanent, "the schema registry at {} refuses {}: {}",
          OriginOf(url), path, response.Describe());
  });
}

// The first schema stays first. Any other comes after those that it refers to.
void AddWithReferences(const std::string& name, const json::value& answer, proto::Format& format) {
  const int place = format.schemas_size();
  proto::SchemaText& schema = *format.add_schemas();
  schema.set_name(name);
  schema.set_text(StringIn(answer, "schema"));
  for (const json::value& reference : ArrayIn(answer, "references")) {
    const std::string imported = StringIn(reference, "name");
    if (std::ranges::any_of(format.schemas(), [&](const auto& known) { return known.name() == imported; })) continue;
    if (std::cmp_greater(format.schemas_size(), kMaxReferences))
      Throw(Fault::kPermanent, "a schema refers to more than {} others", kMaxReferences);
    const std::string path = fmt::format("/subjects/{}/versions/{}", UrlEncode(StringIn(reference, "subject")),
                                         NumberIn(reference, "version"));
    AddWithReferences(imported, Ask(format.registry(), path), format);
  }
  for (int i = place; place > 0 && i + 1 < format.schemas_size(); ++i) format.mutable_schemas()->SwapElements(i, i + 1);
}

Transcoder Refusing(const std::string& cause) {
  return [cause](std::string_view, std::string&) { throw Error(Fault::kPermanent, cause); };
}

class TranscodingDecoder final : public MessageDecoder {
 public:
  TranscodingDecoder(const proto::Source& source, proto::Format format, TranscoderFactory make)
      : format_(std::move(format)), make_(std::move(make)), rows_(MakeJsonDecoder(source, {})) {
    if (!format_.has_registry()) own_ = make_(format_);
  }

  void Prepare(const Payloads& payloads) override {
    std::set<std::uint32_t> ids;
    for (std::size_t i = 0; i < payloads.size() && !own_; ++i) {
      if (const std::optional<std::uint32_t> id = SchemaIdOf(payloads[i])) ids.insert(*id);
    }
    for (const std::uint32_t id : ids) {
      if (Find(id) != nullptr) continue;
      Transcoder fetched = Fetch(id);
      const std::scoped_lock lock(mutex_);
      if (by_id_.size() == kMaxKnownSchemas)
        Throw(Fault::kPermanent, "the messages name more than {} schemas", WithCommas(kMaxKnownSchemas));
      by_id_.try_emplace(id, std::move(fetched));
    }
  }

  Records DecodeEach(const Payloads& payloads) const override {
    Payloads objects;
    RowErrors errors;
    std::string object;
    for (std::uint32_t i = 0; i < payloads.size(); ++i) {
      try {
        object.clear();
        Transcode(payloads[i], object);
        objects.Add(object);
      } catch (const Error& error) {
        errors.push_back({i, error.what()});
        objects.Add("{}");
      }
    }
    objects.Pad();
    Records records = rows_->DecodeEach(objects);
    std::ranges::move(errors, std::back_inserter(records.malformed));
    SortErrors(records.malformed);
    return records;
  }

 private:
  const Transcoder* Find(std::uint32_t id) const {
    const std::scoped_lock lock(mutex_);
    const auto found = by_id_.find(id);
    return found != by_id_.end() ? &found->second : nullptr;
  }

  Transcoder Fetch(std::uint32_t id) const {
    const json::value answer = Ask(format_.registry(), fmt::format("/schemas/ids/{}", id));
    if (answer.is_null()) return Refusing(fmt::format("the registry has no schema {}", id));
    proto::Format fetched = format_;
    fetched.clear_schemas();
    AddWithReferences("registered.proto", answer, fetched);
    try {
      return make_(fetched);
    } catch (const Error& error) {
      return Refusing(fmt::format("the registry's schema {}: {}", id, error.what()));
    }
  }

  void Transcode(std::string_view message, std::string& object) const {
    if (!format_.has_registry()) return own_(message, object);
    const std::optional<std::uint32_t> id = SchemaIdOf(message);
    if (!id) Throw(Fault::kPermanent, "the message does not start with the id of a schema");
    (*Find(*id))(message.substr(kFrameBytes), object);
  }

  const proto::Format format_;
  const TranscoderFactory make_;
  const std::unique_ptr<Decoder> rows_;
  Transcoder own_;
  mutable std::mutex mutex_;
  std::map<std::uint32_t, Transcoder> by_id_;
};

}  // namespace

std::unique_ptr<MessageDecoder> MakeTranscodingDecoder(const proto::Source& source, const proto::Format& format,
                                                       TranscoderFactory make_transcoder) {
  return std::make_unique<TranscodingDecoder>(source, format, std::move(make_transcoder));
}

std::string RegisterSchema(const proto::Format& format) {
  if (!format.has_registry()) return "";
  json::object request{{"schema", format.schemas(0).text()}};
  if (format.kind() == proto::Format::PROTOBUF) request["schemaType"] = "PROTOBUF";
  const json::value answer = Ask(format.registry(), "/subjects/" + UrlEncode(format.registry().subject()) + "/versions",
                                 json::serialize(request));
  std::string frame(1, '\0');
  AppendRaw(frame, __builtin_bswap32(static_cast<std::uint32_t>(NumberIn(answer, "id"))));
  return frame;
}

void TryRegistry(const proto::Format& format) {
  if (format.has_registry()) Ask(format.registry(), "/subjects");
}

}  // namespace weir
