#include "planner/variables.h"

#include <algorithm>

#include "runtime/base/secret.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

std::string ValueOf(const Setting& setting, std::size_t offset, std::string_view reference,
                    const Variables& variables) {
  const std::size_t fallback = reference.find(":-");
  const std::string name(reference.substr(0, fallback));
  if (name.starts_with("env:") || name.starts_with("file:")) {
    if (name.ends_with(':') || fallback != std::string_view::npos)
      setting.FailInText(offset, "a secret is written ${env:NAME} or ${file:PATH}, and has no default");
    return kSecretMark + name + kSecretMark;
  }
  if (name.empty() || !std::ranges::all_of(
                          name, [](char c) { return IsLetter(c) || IsDigit(c) || c == '_' || c == '.' || c == '-'; })) {
    setting.FailInText(offset,
                       fmt::format("{} is not a variable's name; to keep ${{ as it is, write $${{", Quote(name)));
  }
  std::optional<std::string> value = variables(name);
  if (!value && fallback != std::string_view::npos) value = reference.substr(fallback + 2);
  if (!value)
    setting.FailInText(offset,
                       fmt::format("${{{0}}} is not set; add --set {0}=VALUE, or set it in the environment", name));
  if (!IsUtf8(*value)) setting.FailInText(offset, fmt::format("the value of ${{{}}} is not UTF-8", name));
  return *value;
}

}  // namespace

void SubstituteVariables(Setting& tree, const Variables& variables) {
  for (Setting& child : tree.children) SubstituteVariables(child, variables);
  const std::string_view text = tree.text;
  std::string result;
  std::size_t copied = 0;
  for (std::size_t start = 0; (start = text.find("${", copied)) != std::string_view::npos;) {
    result += text.substr(copied, start - copied);
    if (start > copied && text[start - 1] == '$') {
      result.push_back('{');
      copied = start + 2;
      continue;
    }
    const std::size_t end = text.find('}', start);
    if (end == std::string_view::npos)
      tree.FailInText(start, "this ${ is never closed; to keep it as it is, write $${");
    result += ValueOf(tree, start, text.substr(start + 2, end - start - 2), variables);
    copied = end + 1;
  }
  if (copied == 0) return;
  tree.text = result.append(text.substr(copied));
  tree.text_column = 0;
}

}  // namespace weir
