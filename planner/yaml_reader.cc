#include "planner/yaml_reader.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "runtime/base/text.h"

namespace weir {
namespace {

// An alias is a copy, so a few of them can stand for millions of values.
constexpr std::size_t kMaxValues = 100'000;
constexpr std::size_t kMaxTextBytes = 16 << 20;
constexpr std::size_t kMaxDepth = 32;

// YAML would take the braces of ${NAME} for a map's inside [ ] and { }. These stand in for them while it parses.
constexpr char kHiddenOpen = '\x01';
constexpr char kHiddenClose = '\x02';

std::string HideBraces(std::string text) {
  for (std::size_t start = 0; (start = text.find("${", start)) != std::string::npos; ++start) {
    const std::size_t end = text.find_first_of("{}\n\"'", start + 2);
    if (end == std::string::npos || text[end] != '}') continue;
    text[start + 1] = kHiddenOpen;
    text[end] = kHiddenClose;
  }
  return text;
}

std::string ShowBraces(std::string text) {
  std::ranges::replace(text, kHiddenOpen, '{');
  std::ranges::replace(text, kHiddenClose, '}');
  return text;
}

[[noreturn]] void FailAt(const Place& place, std::string_view cause) {
  Throw(Fault::kInvalid, "{}: {}", place.ToString(), cause);
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, Place start) : text_(text), start_(std::move(start)) {
    root_.place = root_.key_place = start_;
  }

  Setting TakeRoot() { return std::move(root_); }
  Place PlaceOf(const YAML::Mark& mark) const { return {start_.file, mark.line + 1, mark.column + 1}; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string_view written = At(mark).substr(0, 4);
    Add({.place = PlaceOf(mark), .text = std::string(EqualsIgnoringCase(written, "null") ? written : "")}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (tag != "?" && tag != "!") FailAt(PlaceOf(mark), "a value that starts with ! must be in quotes");
    if (!IsUtf8(value)) FailAt(PlaceOf(mark), "this escape is not a character");
    const int quote = tag == "!" ? 1 : 0;
    const bool verbatim = !At(mark).empty() && At(mark).substr(quote).starts_with(value);
    Add({.shape = Setting::Shape::kText,
         .place = PlaceOf(mark),
         .text = ShowBraces(value),
         .text_column = verbatim ? mark.column + 1 + quote : 0},
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) FailAt(PlaceOf(mark), "this alias is inside the value that it names");
    Count(found->second, open_.size(), PlaceOf(mark));
    Attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Setting::Shape::kList, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Setting::Shape::kMap, mark, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Container {
    Setting setting;
    YAML::anchor_t anchor;
    std::optional<Setting> key;
    std::set<std::string> keys;
  };

  std::string_view At(const YAML::Mark& mark) const {
    return text_.substr(std::min<std::size_t>(mark.pos, text_.size()));
  }

  void Count(const Setting& value, std::size_t depth, const Place& place) {
    if (depth > kMaxDepth) FailAt(place, fmt::format("the job nests deeper than the limit of {} levels", kMaxDepth));
    text_bytes_ += value.text.size() + value.key.size();
    if (++values_ > kMaxValues || text_bytes_ > kMaxTextBytes) {
      FailAt(place, fmt::format("with its aliases written out, the job is over the limit of {} values or 16 MiB",
                                WithCommas(kMaxValues)));
    }
    for (const Setting& child : value.children) Count(child, depth + 1, place);
  }

  void Open(Setting::Shape shape, const YAML::Mark& mark, YAML::anchor_t anchor) {
    open_.push_back({{.shape = shape, .place = PlaceOf(mark)}, anchor});
    Count(open_.back().setting, open_.size(), PlaceOf(mark));
  }

  void Close() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    if (closed.anchor != YAML::NullAnchor) anchors_[closed.anchor] = closed.setting;
    Attach(std::move(closed.setting));
  }

  void Add(Setting value, YAML::anchor_t anchor) {
    Count(value, open_.size(), value.place);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    Attach(std::move(value));
  }

  void Attach(Setting value) {
    value.key_place = value.place;
    if (open_.empty()) {
      if (value.shape == Setting::Shape::kNothing) return;
      if (root_.shape != Setting::Shape::kNothing)
        FailAt(value.place, "a job file holds one YAML document; remove the --- above");
      root_ = std::move(value);
      return;
    }
    Container& parent = open_.back();
    if (parent.setting.IsMap() && !parent.key) {
      if (value.text.empty()) FailAt(value.place, "expected a key here");
      if (!parent.keys.insert(value.text).second)
        FailAt(value.place, fmt::format("the key {} is there twice", Quote(value.text)));
      parent.key = std::move(value);
      return;
    }
    if (parent.key) {
      value.key = parent.key->text;
      value.key_place = parent.key->place;
      if (value.shape == Setting::Shape::kNothing) value.place = value.key_place;
      parent.key.reset();
    }
    parent.setting.children.push_back(std::move(value));
  }

  std::string_view text_;
  Place start_;
  Setting root_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, Setting> anchors_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

void SetPaths(Setting& setting) {
  constexpr std::size_t kLongestPath = 200;
  for (Setting& child : setting.children) {
    child.path = child.key.empty() || setting.path.size() + child.key.size() > kLongestPath ? setting.path
                 : setting.path.empty()                                                     ? child.key
                                        : setting.path + "." + child.key;
    SetPaths(child);
  }
}

// The parser's own messages for these do not say what is wrong.
void CheckCharacters(std::string_view text, Place place) {
  for (; !text.empty(); ++place.line) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const bool control = std::ranges::any_of(line, [](char c) { return c >= 0 && c < ' ' && !IsSpace(c); });
    if (control || !IsUtf8(line)) FailAt(place, "the line is not plain text; save the job file as UTF-8");
    if (line.starts_with('\t') && !Trim(line).empty()) FailAt(place, "YAML is indented with spaces, not tabs");
  }
}

}  // namespace

Setting ReadYaml(std::string text, const std::string& file) {
  const Place start{std::make_shared<const std::string>(file)};
  if (text.size() > kMaxJobBytes) FailAt(start, "the job file is over the limit of 1 MiB");
  CheckCharacters(text, start);
  text = HideBraces(std::move(text));
  TreeBuilder builder(text, start);
  try {
    std::istringstream stream(text);
    // yaml-cpp 0.7 finds no end of empty documents after some stray characters.
    std::size_t documents = 0;
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
      if (++documents > kMaxDepth)
        FailAt(start, "this is not valid YAML: a comma or a bracket stands outside any list or map");
    }
  } catch (const YAML::Exception& error) {
    const char* advice = error.msg.find("escape") != std::string::npos
                             ? "; in double quotes a backslash is written twice, and in single quotes once"
                             : "; check the indentation, and put a value that holds : , { [ ` or # in quotes";
    FailAt(builder.PlaceOf(error.mark), fmt::format("this is not valid YAML: {}{}", RepairUtf8(error.msg), advice));
  }
  Setting root = builder.TakeRoot();
  SetPaths(root);
  return root;
}

}  // namespace weir
