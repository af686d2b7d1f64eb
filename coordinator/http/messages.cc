#include "coordinator/http/messages.h"

#include <curl/curl.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <ranges>

#include "runtime/base/confinement.h"
#include "runtime/base/text.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

namespace json = boost::json;

std::string Decode(std::string_view encoded) {
  const std::string spaced = ReplaceAll(encoded, "+", " ");
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded(curl_easy_unescape(nullptr, spaced.c_str(), 0, &size),
                                                       curl_free);
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<std::size_t>(size)};
}

std::string AsText(const json::value& value, const std::string& name, std::string_view shape) {
  if (!value.is_string()) Throw(Fault::kInvalid, "{} must be {}", name, shape);
  return std::string(value.get_string());
}

}  // namespace

std::string ApiRequest::Parameter(const std::string& name) const {
  for (const auto part : std::views::split(query, '&')) {
    const std::string_view pair(part.begin(), part.end());
    if (pair.starts_with(name + "=")) return Decode(pair.substr(name.size() + 1));
  }
  return "";
}

ApiResponse JsonResponse(const json::value& document) { return {.body = json::serialize(document) + "\n"}; }

ApiResponse Refusal(unsigned status, std::string_view message) {
  ApiResponse response = JsonResponse(json::object{{"error", RepairUtf8(message)}});
  response.status = status;
  return response;
}

ApiResponse Refusal(const Error& error) {
  return Refusal(error.fault() == Fault::kInvalid ? 400 : error.fault() == Fault::kPermanent ? 409 : 500, error.what());
}

ApiResponse AllIsWell() { return JsonResponse(json::object{{"status", "ok"}}); }

BodyFields::BodyFields(const std::string& body, const Words& allowed) {
  boost::system::error_code malformed;
  json::value given = Trim(body).empty() ? json::object() : json::parse(body, malformed);
  if (!given.is_object()) throw Error(Fault::kInvalid, "the body must be a JSON object");
  fields_ = std::move(given.get_object());
  for (const auto& field : fields_) {
    const std::string key(field.key());
    if (std::ranges::find(allowed, key) == allowed.end())
      Throw(Fault::kInvalid, "unknown field {}{}", Quote(key), Suggest(key, allowed));
  }
}

void BodyFields::Require(const std::string& name) const {
  if (!fields_.contains(name)) Throw(Fault::kInvalid, "the field {} is missing", name);
}

std::string BodyFields::Text(const std::string& name) const {
  return fields_.contains(name) ? AsText(fields_.at(name), name, "a string") : "";
}

std::string BodyFields::Path(const std::string& name) const {
  std::string path = fields_.contains(name) ? AsText(fields_.at(name), name, "a path") : "";
  if (path.find('\0') != std::string::npos) Throw(Fault::kInvalid, "{} must be a path", name);
  return path;
}

std::string BodyFields::AllowedPath(const std::string& name) const {
  std::string path = Path(name);
  if (!path.empty()) CheckPathIsAllowed(path);
  return path;
}

bool BodyFields::Flag(const std::string& name) const {
  const json::value* value = fields_.if_contains(name);
  if (value != nullptr && !value->is_bool()) Throw(Fault::kInvalid, "{} must be true or false", name);
  return value != nullptr && value->get_bool();
}

std::uint32_t BodyFields::Parallelism() const {
  const json::value* value = fields_.if_contains("parallelism");
  if (value == nullptr) return 0;
  if (!value->is_int64() || value->get_int64() < 1 || value->get_int64() > kMaxParallelism)
    Throw(Fault::kInvalid, "parallelism must be a whole number from 1 to {}", kMaxParallelism);
  return value->get_int64();
}

Words BodyFields::Texts(const std::string& name) const {
  Words texts;
  if (!fields_.contains(name)) return texts;
  if (!fields_.at(name).is_array()) Throw(Fault::kInvalid, "{} must be a list of strings", name);
  for (const json::value& item : fields_.at(name).get_array()) texts.push_back(AsText(item, name, "a list of strings"));
  return texts;
}

std::map<std::string, std::string> BodyFields::TextsByName(const std::string& name) const {
  std::map<std::string, std::string> texts;
  if (!fields_.contains(name)) return texts;
  if (!fields_.at(name).is_object()) Throw(Fault::kInvalid, "{} must be an object of strings", name);
  for (const auto& item : fields_.at(name).get_object())
    texts[std::string(item.key())] = AsText(item.value(), name, "an object of strings");
  return texts;
}

}  // namespace weir
