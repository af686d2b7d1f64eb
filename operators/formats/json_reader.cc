#include "operators/formats/json_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <numeric>

#include "operators/formats/decoder.h"

namespace weir {

namespace json = simdjson::ondemand;

static_assert(kTextPadding >= simdjson::SIMDJSON_PADDING);

class JsonReader::Walker {
 public:
  explicit Walker(const proto::Format& format)
      : null_values_(format.null_values().begin(), format.null_values().end()) {}

  // Runs `read` on a document, which must then be at its end.
  template <typename Read>
  bool Walk(std::string_view text, std::string& complaint, Read read) {
    thread_local json::parser parser;
    complaint_ = &complaint;

    json::document document;
    if (!Ok(parser.iterate(text.data(), text.size(), text.size() + kTextPadding).get(document)) || !read(document))
      return false;
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS || Complain("other text follows the JSON");
  }

  bool Record(json::document& document, const FieldReader& fields, Column& row, std::size_t size) {
    json::object object;
    if (!Ok(document.get_object().get(object))) return false;
    for (auto member : object) {
      json::field field;
      std::string_view name;
      if (!Ok(std::move(member).get(field)) || !Ok(field.unescaped_key().get(name))) return false;
      const FieldReader* reader = Find(fields, name);
      if (reader != nullptr && !Member(field.value(), *reader, row.child(reader - fields.children.data()), size))
        return false;
    }
    return true;
  }

  bool Nested(json::document& document, const FieldReader& reader, Column& into) {
    json::value value;
    return Ok(document.get_value().get(value)) && Value(value, reader, into);
  }

 private:
  bool Complain(std::string complaint) {
    *complaint_ = std::move(complaint);
    return false;
  }

  bool Ok(simdjson::error_code error) {
    if (error == simdjson::SUCCESS) [[likely]]
      return true;
    if (error == simdjson::UTF8_ERROR) return Complain(std::string(kNotUtf8));
    return Complain(error == simdjson::UNESCAPED_CHARS ? "the JSON has a control character in a string"
                                                       : "the JSON is cut off or not well formed");
  }

  static const FieldReader* Find(const FieldReader& row, std::string_view name) {
    const auto found = std::ranges::find(row.children, name, &FieldReader::name);
    return found != row.children.end() && found->used ? &*found : nullptr;
  }

  // Of a key that is there twice, the last counts.
  bool Member(json::value& value, const FieldReader& reader, Column& into, std::size_t size) {
    if (into.size() > size) into.Truncate(size);
    return Value(value, reader, into);
  }

  bool Value(json::value& value, const FieldReader& reader, Column& into) {
    // Numbers are taken from their text, so that none passes through a double.
    std::string_view text = Trim(value.raw_json_token());
    if (text.empty()) return Ok(simdjson::TAPE_ERROR);
    if (text[0] == '{' || text[0] == '[') return Structure(value, text[0], reader, into);
    const bool quoted = text[0] == '"';
    if (quoted && text.find('\\') != std::string_view::npos) {
      if (value.get_string().get(text) != simdjson::SUCCESS)
        return Complain(reader.Complaint("the string has an escape that is not valid"));
    } else if (quoted) {
      text = text.substr(1, text.size() - 2);
    }
    if ((!quoted && text == "null") || std::ranges::find(null_values_, text) != null_values_.end()) {
      into.AppendNull();
      return true;
    }
    if (reader.type.IsNested())
      return Complain(reader.Complaint(fmt::format("expected {}, but found {}", reader.type.ToString(), Quote(text))));
    if (!quoted && reader.type.IsVariableWidth() && !IsLiteral(text)) return Ok(simdjson::TAPE_ERROR);
    return reader.AppendText(text, into, *complaint_);
  }

  static bool IsLiteral(std::string_view text) {
    return text == "true" || text == "false" || text.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  }

  bool Structure(json::value& value, char opening, const FieldReader& reader, Column& into) {
    const TypeKind kind = reader.type.kind();
    if (kind == TypeKind::kString) {
      std::string_view text;
      if (!Ok(simdjson::to_json_string(value).get(text))) return false;
      into.Append(Trim(text));
      return true;
    }
    if (!reader.type.IsNested() || (opening == '[') != (kind == TypeKind::kArray)) {
      return Complain(reader.Complaint(
          fmt::format("expected {}, but found {}", reader.type.ToString(), opening == '[' ? "an array" : "an object")));
    }
    if (!(kind == TypeKind::kArray ? Array(value, reader, into) : Object(value, reader, into))) return false;
    into.CloseNested();
    return true;
  }

  bool Array(json::value& value, const FieldReader& reader, Column& into) {
    json::array array;
    if (!Ok(value.get_array().get(array))) return false;
    for (auto item : array) {
      json::value element;
      if (!Ok(std::move(item).get(element)) || !Value(element, reader.children[0], into.child(0))) return false;
    }
    return true;
  }

  bool Object(json::value& value, const FieldReader& reader, Column& into) {
    const bool is_map = reader.type.kind() == TypeKind::kMap;
    json::object object;
    if (!Ok(value.get_object().get(object))) return false;
    const std::size_t first_entry = is_map ? into.child(0).size() : 0;
    for (auto member : object) {
      json::field field;
      std::string_view name;
      if (!Ok(std::move(member).get(field)) || !Ok(field.unescaped_key().get(name))) return false;
      if (is_map) {
        into.child(0).Append(name);
        if (!Value(field.value(), reader.children[1], into.child(1))) return false;
      } else if (const FieldReader* child = Find(reader, name)) {
        if (!Member(field.value(), *child, into.child(child - reader.children.data()), into.size())) return false;
      }
    }
    for (std::size_t i = 0; !is_map && i < reader.children.size(); ++i) {
      if (into.child(i).size() == into.size()) into.child(i).AppendNull();
    }
    if (is_map) KeepLastOfEachKey(into, first_entry);
    return true;
  }

  void KeepLastOfEachKey(Column& map, std::size_t first_entry) {
    const auto key_of = [&](std::uint32_t entry) { return map.child(0).GetString(entry); };
    entries_.resize(map.child(0).size() - first_entry);
    std::iota(entries_.begin(), entries_.end(), first_entry);
    std::ranges::sort(entries_, std::greater(), [&](std::uint32_t entry) { return std::pair(key_of(entry), entry); });
    const auto repeats = std::ranges::unique(entries_, {}, key_of);
    if (repeats.empty()) return;
    entries_.erase(repeats.begin(), repeats.end());
    std::ranges::sort(entries_);
    for (Column* part : {&map.child(0), &map.child(1)}) {
      Column kept(part->type());
      kept.AppendRows(*part, entries_);
      part->Truncate(first_entry);
      part->AppendRange(kept, 0, kept.size());
    }
  }

  std::vector<std::string> null_values_;
  Selection entries_;
  std::string* complaint_ = nullptr;
};

JsonReader::JsonReader(const proto::Format& format) : walker_(std::make_unique<Walker>(format)) {}
JsonReader::~JsonReader() = default;

bool JsonReader::ReadRecord(std::string_view text, const FieldReader& fields, Column& row, std::size_t size,
                            std::string& complaint) {
  return walker_->Walk(text, complaint,
                       [&](json::document& document) { return walker_->Record(document, fields, row, size); });
}

void JsonReader::ReadNested(std::string text, const FieldReader& field, Column& into, std::string& complaint) {
  const std::size_t size = text.size();
  text.append(kTextPadding, ' ');
  const auto read = [&](json::document& document) { return walker_->Nested(document, field, into); };
  if (!walker_->Walk({text.data(), size}, complaint, read) && !complaint.starts_with("column"))
    complaint = field.Complaint(complaint);
}

}  // namespace weir
