#include "cli/flag_defaults.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "planner/yaml_reader.h"
#include "runtime/base/text.h"
#include "runtime/net/address.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

std::string VariableOf(const std::string& flag) {
  std::string name = "WEIR_" + flag;
  std::ranges::transform(name, name.begin(),
                         [](char c) { return c == '-' ? '_' : static_cast<char>(std::toupper(c)); });
  return name;
}

std::vector<FlagDefault> ReadConfig(const Words& flags, const Words& lists, const std::string& path) {
  if (!LocalStorage()->Exists(path)) Throw(Fault::kInvalid, "there is no file of settings at {}", path);
  const Setting file = ReadYaml(LocalStorage()->Read(path), path);
  std::vector<FlagDefault> found;
  if (file.shape == Setting::Shape::kNothing) return found;
  for (const Setting& entry : file.Entries()) {
    FlagDefault given{ReplaceAll(entry.key, "_", "-"), {}, entry.place.ToString()};
    if (std::ranges::find(flags, given.flag) == flags.end())
      entry.FailAtKey(fmt::format("unknown setting{}", Suggest(given.flag, flags)));
    for (const Setting& item : entry.Items()) given.values.push_back(item.AsText());
    if (std::ranges::find(lists, given.flag) == lists.end()) given.values = {Join(given.values, ",")};
    found.push_back(std::move(given));
  }
  return found;
}

}  // namespace

std::vector<FlagDefault> FlagDefaults(const Words& flags, const Words& lists, const std::string& config) {
  std::vector<FlagDefault> found = config.empty() ? std::vector<FlagDefault>() : ReadConfig(flags, lists, config);
  for (const std::string& flag : flags) {
    const char* value = std::getenv(VariableOf(flag).c_str());
    if (value == nullptr || *value == '\0') continue;
    std::erase_if(found, [&](const FlagDefault& each) { return each.flag == flag; });
    found.push_back(
        {flag, std::ranges::find(lists, flag) != lists.end() ? SplitAtCommas(value) : Words{value}, VariableOf(flag)});
  }
  return found;
}

}  // namespace weir
