#pragma once

#include <string>
#include <utility>

#include "weir/library.h"
#include "weir/stream.h"
#include "weir/windowed_stream.h"

namespace weir {
inline namespace v1 {

/// The job that a library defines. WEIR_JOB gives one. Its scalar, table and aggregate functions are for its SQL.
///
/// Settings are YAML, as in a job file, so `${NAME}` works in them. Paths are relative to the working directory.
class Job final : public Functions {
 public:
  Job(detail::JobGraph& graph, Params variables) : graph_(graph), variables_(std::move(variables)) {}

  /// Those of `--set`.
  const Params& variables() const { return variables_; }

  /// Sets a key of the job, as in `set("checkpoint", "{interval: 10s}")`.
  void set(const std::string& key, const std::string& yaml) {
    for (const char* section : {"sources", "operators", "sinks", "functions"}) {
      if (key == section) throw Error("set() cannot give the job its " + key + "; they have methods of their own");
    }
    graph_.Set(key, yaml);
  }

  /// `settings` are a source's keys as a YAML map, such as "{connector: file, path: in.csv, time: {column: ts}}".
  /// T is the row, which gives the `schema` unless they have one. Or T is a Source, constructed from the arguments.
  template <typename T, typename... Arguments>
  auto source(const std::string& name, const std::string& settings = "", Arguments... arguments) {
    if constexpr (detail::SourceClass<T>) {
      using Runner = detail::SourceRunnerOf<T>;
      detail::Pairs entries = graph_.AddFunction(name, detail::FactoryOf<Runner, T>(std::move(arguments)...));
      entries.emplace_back("connector", "custom");
      return AddNode<typename Runner::Row>("sources", name, detail::WithSettings(entries, settings));
    } else {
      static_assert(sizeof...(Arguments) == 0, "only a class that derives from weir::Source takes arguments");
      detail::Pairs schema = detail::SchemaOf(detail::RowTypeOf<T>());
      for (auto& [column, type] : schema) type = detail::YamlName(type);
      return AddNode<T>("sources", name, detail::WithSettings({{"schema", detail::YamlMap(schema)}}, settings));
    }
  }

  /// A query, whose tables are the job's named nodes. T's fields are among its columns.
  template <typename T>
  Stream<T> sql(const std::string& name, const std::string& query) {
    return AddNode<T>("operators", name, detail::YamlMap({{"sql", detail::YamlText(query)}}));
  }

 private:
  void Add(const std::string& name, detail::RunnerFactory factory) override {
    const std::string own = "functions/" + name;
    if (graph_.functions().contains(std::string(detail::kJobPrefix) + own)) {
      throw Error("the job has two functions named " + detail::Quoted(name));
    }
    graph_.AddEntry("functions", name, detail::YamlMap(graph_.AddFunction(own, std::move(factory))));
  }

  template <typename T>
  Stream<T> AddNode(const std::string& section, const std::string& name, const std::string& yaml) {
    graph_.AddNode(section, name, yaml);
    return {detail::Wiring{{&graph_}}, name};
  }

  detail::JobGraph& graph_;
  Params variables_;
};

}  // namespace v1
}  // namespace weir
