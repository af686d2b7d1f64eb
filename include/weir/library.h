#pragma once

#include <map>
#include <string>
#include <utility>

#include "weir/detail/connector_runners.h"
#include "weir/detail/expression_runners.h"
#include "weir/detail/job_graph.h"
#include "weir/detail/process_runner.h"

namespace weir {
inline namespace v1 {

/// Where functions for expressions and queries are added: a Library, or a Job.
///
/// A function that is given as a class F is constructed from the arguments that follow its name. If its constructor
/// takes a `const Params&` before those, it gets the `params` of the job that names it.
class Functions {
 public:
  Functions() = default;
  Functions(const Functions&) = delete;
  Functions& operator=(const Functions&) = delete;
  virtual ~Functions() = default;

  /// Its parameters and its result have the types of fields. A NULL for a parameter that is not optional gives NULL.
  template <typename F>
  void scalar(const std::string& name, F function) {
    Add(name, detail::FactoryOf<detail::ScalarRunner<F>, F>(std::move(function)));
  }
  template <typename F, typename... Arguments>
  void scalar(const std::string& name, Arguments... arguments) {
    Add(name, detail::FactoryOf<detail::ScalarRunner<F>, F>(std::move(arguments)...));
  }

  /// Its last parameter is an `Emitter<Row>&`. A NULL for a parameter that is not optional gives no rows.
  template <typename F>
  void table(const std::string& name, F function) {
    Add(name, detail::FactoryOf<detail::TableRunner<F>, F>(std::move(function)));
  }
  template <typename F, typename... Arguments>
  void table(const std::string& name, Arguments... arguments) {
    Add(name, detail::FactoryOf<detail::TableRunner<F>, F>(std::move(arguments)...));
  }

  /// A is the accumulator: a struct with WEIR_FIELDS, `add(parameters...)`, `merge(const A&)` and `result() const`.
  /// A row with a NULL for a parameter that is not optional is left out.
  template <typename A, typename... Arguments>
  void aggregate(const std::string& name, Arguments... arguments) {
    Add(name, detail::FactoryOf<detail::AggregateRunner<A>, A>(std::move(arguments)...));
  }

 protected:
  virtual void Add(const std::string& name, detail::RunnerFactory factory) = 0;
};

/// The functions that YAML and SQL jobs can name. WEIR_LIBRARY gives one.
class Library final : public Functions {
 public:
  explicit Library(std::map<std::string, detail::RunnerFactory>& functions) : functions_(functions) {}

  /// F is a Process, a KeyedProcess or a BatchProcess.
  template <typename F, typename... Arguments>
  void process(const std::string& name, Arguments... arguments) {
    Add(name, detail::ProcessFactory<F>(std::move(arguments)...));
  }

  template <typename F, typename... Arguments>
  void source(const std::string& name, Arguments... arguments) {
    static_assert(detail::SourceClass<F>, "a source derives publicly from weir::Source");
    Add(name, detail::FactoryOf<detail::SourceRunnerOf<F>, F>(std::move(arguments)...));
  }

  template <typename F, typename... Arguments>
  void sink(const std::string& name, Arguments... arguments) {
    static_assert(detail::SinkClass<F>, "a sink derives publicly from weir::Sink or weir::TwoPhaseSink");
    Add(name, detail::FactoryOf<detail::SinkRunnerOf<F>, F>(std::move(arguments)...));
  }

 private:
  void Add(const std::string& name, detail::RunnerFactory factory) override {
    if (name.starts_with(detail::kJobPrefix)) throw Error("a function's name cannot start with \"job/\"");
    if (!functions_.emplace(name, std::move(factory)).second) {
      throw Error("the library has two functions named " + detail::Quoted(name));
    }
  }

  std::map<std::string, detail::RunnerFactory>& functions_;
};

}  // namespace v1
}  // namespace weir
