#include "planner/sql/table_options.h"

#include <algorithm>

#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"

namespace weir::sql {

OptionReader::OptionReader(GraphWriter& writer, const std::vector<Option>& options, std::size_t offset)
    : writer_(writer), offset_(offset) {
  for (const Option& option : options) options_[option.key.text] = option;
}

const Word* OptionReader::Find(const std::string& key) {
  known_.insert(key);
  const auto found = options_.find(key);
  return found == options_.end() ? nullptr : &found->second.value;
}

const Word& OptionReader::Get(const std::string& key) {
  if (const Word* value = Find(key)) return *value;
  for (const auto& [given, option] : options_) {
    if (Suggest(given, {key}).ends_with('?'))
      throw TextError(option.key.offset, fmt::format("unknown option {}; did you mean {}?", Quote(given), Quote(key)));
  }
  throw TextError(offset_, fmt::format("the option '{}' is missing from this table's WITH (...)", key));
}

std::string OptionReader::Choice(const std::string& key, const Words& choices, const std::string& fallback) {
  const Word* value = fallback.empty() ? &Get(key) : Find(key);
  if (value == nullptr) return fallback;
  if (HasSecret(value->text)) throw TextError(value->offset, std::string(kTakesNoSecret));
  const auto found =
      std::ranges::find_if(choices, [&](const std::string& choice) { return EqualsIgnoringCase(choice, value->text); });
  if (found == choices.end())
    throw TextError(value->offset, fmt::format("'{}' = {} is not supported{}", key, Quote(value->text),
                                               Suggest(value->text, choices)));
  return *found;
}

Words OptionReader::NamesAfter(const std::string& prefix) const {
  Words names;
  for (const auto& option : options_) {
    if (option.first.starts_with(prefix)) names.push_back(option.first.substr(prefix.size()));
  }
  return names;
}

void OptionReader::Copy(const std::string& key, Setting& map, const std::string& name) {
  if (const Word* value = Find(key)) Put(map, name, At(value->text, value->offset, key));
}

void OptionReader::CopyRequired(const std::string& key, Setting& map, const std::string& name) {
  Get(key);
  Copy(key, map, name);
}

void OptionReader::CopyDuration(const std::string& key, Setting& map, const std::string& name) {
  if (const Word* span = Find(key)) Put(map, name, DurationAt(*span, key));
}

void OptionReader::Forbid(const std::string& key, const std::string& cause) {
  if (const auto found = options_.find(key); found != options_.end())
    throw TextError(found->second.key.offset, fmt::format("{} is not supported: {}", Quote(key), cause));
}

Setting OptionReader::DurationAt(const Word& value, const std::string& label) const {
  return At(std::ranges::all_of(value.text, IsDigit) ? value.text + "ms" : value.text, value.offset, label);
}

Setting OptionReader::At(const std::string& text, std::size_t offset, const std::string& label) const {
  Setting setting = TextSetting(text);
  setting.path = label;
  setting.key_place = setting.place = writer_.PlaceOf(offset);
  return setting;
}

void OptionReader::Finish(const Words& tuning, const Words& for_other_use) {
  for (const auto& [key, option] : options_) {
    const auto is_among = [&, name = key](const Words& prefixes) {
      return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return name.starts_with(prefix); });
    };
    if (known_.contains(key) || is_among(for_other_use)) continue;
    const std::string suggestion = Suggest(key, {known_.begin(), known_.end()});
    if (!is_among(tuning))
      throw TextError(option.key.offset, fmt::format("unknown or unsupported option {}{}", Quote(key), suggestion));
    writer_.Warn(option.key.offset, fmt::format("{} only tunes Flink, and is ignored{}", Quote(key),
                                                suggestion.ends_with('?') ? suggestion : ""));
  }
}

Setting ListOf(const OptionReader& options, const Word& text) {
  std::vector<Word> parts;
  for (std::size_t at = 0; at <= text.text.size();) {
    const std::size_t end = std::min(text.text.find(';', at), text.text.size());
    parts.push_back({std::string(Trim(std::string_view(text.text).substr(at, end - at))), text.offset});
    at = end + 1;
  }
  return ListOf(options, parts);
}

Setting ListOf(const OptionReader& options, const std::vector<Word>& names) {
  Setting list = options.At("", names[0].offset);
  list.shape = Setting::Shape::kList;
  for (const Word& name : names) list.children.push_back(options.At(name.text, name.offset));
  return list;
}

std::string PlainPath(const Word& path) {
  constexpr std::string_view kScheme = "file://";
  return path.text.substr(path.text.starts_with(kScheme) ? kScheme.size() : 0);
}

}  // namespace weir::sql
