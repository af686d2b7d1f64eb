#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weir/detail/runner.h"
#include "weir/detail/stored.h"
#include "weir/detail/yaml.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// The names of a job's own functions start with this, and those that a library registers do not.
inline constexpr std::string_view kJobPrefix = "job/";

/// A job that is being built: its YAML, and the functions that this names.
class JobGraph {
 public:
  explicit JobGraph(std::string library) : library_(std::move(library)) {}

  void Set(const std::string& key, const std::string& yaml) { settings_[key] = yaml; }

  /// `section` is sources, operators or sinks.
  void AddNode(const std::string& section, const std::string& name, const std::string& yaml) {
    if (!nodes_.insert(name).second) throw Error("the job has two nodes named " + Quoted(name));
    AddEntry(section, name, yaml);
  }

  void AddEntry(const std::string& section, const std::string& name, const std::string& yaml) {
    settings_[section] += YamlText(name) + ":\n" + Indented(yaml, 2);
  }

  /// Returns the keys by which the job names the function.
  Pairs AddFunction(const std::string& name, RunnerFactory factory) {
    const std::string function = std::string(kJobPrefix) + name;
    functions_[function] = std::move(factory);
    return {{"library", YamlName(library_)}, {"function", YamlName(function)}};
  }

  /// A name for a node that has no state. It follows from its input's, so edits elsewhere in the job leave it alone.
  std::string NameAfter(const std::vector<std::string>& from, const std::string& operation) const {
    constexpr std::size_t kLongest = 70;
    std::string stem = from.front();
    std::replace(stem.begin(), stem.end(), '.', '_');
    if (stem.size() > kLongest) stem = "node" + std::to_string(FingerprintOf(stem));
    stem += "_" + operation;
    std::string name = stem;
    for (int number = 2; nodes_.contains(name); ++number) name = stem + std::to_string(number);
    return name;
  }

  std::string Yaml() const {
    std::string yaml;
    for (const auto& [key, value] : settings_) yaml += YamlText(key) + ":\n" + Indented(value, 2);
    return yaml;
  }

  const std::map<std::string, RunnerFactory>& functions() const { return functions_; }

 private:
  std::string library_;
  std::map<std::string, std::string> settings_;
  std::set<std::string> nodes_;
  std::map<std::string, RunnerFactory> functions_;
};

/// Where a stream's rows come from.
struct Link {
  JobGraph* graph = nullptr;
  std::vector<std::string> from = {};
  std::vector<std::string> key = {};
  /// Whether the key's columns were added to the rows.
  bool key_is_added = false;
};

/// Adds a node that passes on just the row's columns.
inline Link Selected(Link link, const std::string& name, const Type& row) {
  Pairs columns;
  for (const Type& column : row.children) columns.emplace_back(column.name, YamlName(Backticked(column.name)));
  link.graph->AddNode("operators", name, YamlMap({{"from", YamlNames(link.from)}, {"select", YamlMap(columns)}}));
  link.from = {name};
  return link;
}

/// A connected or a broadcast input is one node, so a union needs its own.
inline Link AsOneNode(const Link& link, const Type& row) {
  return link.from.size() == 1 ? link : Selected(link, link.graph->NameAfter(link.from, "union"), row);
}

/// The inputs of a `process` node.
struct Wiring {
  Link input;
  Link connected = {};
  Link broadcast = {};
  bool ordered = false;

  Pairs::value_type KeyEntry() const { return {"key", YamlNames(input.key)}; }

  /// `entries` are further keys of `process`.
  void AddProcess(const std::string& name, RunnerFactory factory, Pairs entries = {}) const {
    for (auto& entry : input.graph->AddFunction(name, std::move(factory))) entries.push_back(std::move(entry));
    if (ordered) entries.emplace_back("ordered", "true");
    if (!connected.from.empty()) {
      Pairs connect{{"from", YamlName(connected.from[0])}};
      if (!connected.key.empty()) connect.emplace_back("key", YamlNames(connected.key));
      entries.emplace_back("connect", YamlMap(connect));
    }
    if (!broadcast.from.empty()) entries.emplace_back("broadcast", YamlName(broadcast.from[0]));
    AddOperator(name, "process", YamlMap(entries));
  }

  void AddOperator(const std::string& name, const std::string& kind, const std::string& yaml) const {
    input.graph->AddNode("operators", name, YamlMap({{"from", YamlNames(input.from)}, {kind, yaml}}));
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace weir
