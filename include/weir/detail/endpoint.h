#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weir/job.h"
#include "weir/library.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// What a library's macros define. The blocks run within calls, so that what they throw reaches the user.
struct Definitions {
  std::vector<std::function<void(Library&)>> libraries;
  std::vector<std::function<void(Job&)>> jobs;
  /// Functions that need no block.
  std::map<std::string, RunnerFactory> functions;
};

/// A library's end of the protocol.
class Endpoint {
 public:
  explicit Endpoint(Definitions definitions) : definitions_(std::move(definitions)) {}

  /// The answer lasts until the next call.
  std::string_view Call(std::string_view request) {
    try {
      answer_.Clear();
      answer_.Int(0);
      FrameReader reader(Aligned(request));
      Dispatch(reader);
    } catch (const std::exception& error) {
      Refuse(error.what());
    } catch (...) {
      Refuse("the function threw something that is no std::exception");
    }
    return answer_.View();
  }

 private:
  // Columns are read in place.
  std::string_view Aligned(std::string_view request) {
    if (reinterpret_cast<std::uintptr_t>(request.data()) % 8 == 0) return request;
    copy_.Truncate();
    copy_.Append(request);
    return copy_.View();
  }

  void Refuse(const char* message) {
    answer_.Clear();
    answer_.Int(1);
    answer_.Text(message);
  }

  void Dispatch(FrameReader& request) {
    const std::string_view call = request.Text();
    if (call == "job") {
      const std::string path(request.Text());
      answer_.Text(BuildJob(path, ReadParams(request, "variable")).Yaml());
    } else if (call == "describe") {
      const std::unique_ptr<Runner> runner = MakeRunner(request);
      Write(runner->Describe(request.AllSlots()));
    } else if (call == "start") {
      running_ = MakeRunner(request);
      running_->Describe(request.AllSlots());
      running_->Begin(
          {static_cast<int>(request.Int()), static_cast<int>(request.Int()), request.Int() != 0, request.Text()});
    } else if (!running_ || !running_->Answer(call, request, answer_)) {
      throw Error("the library did not expect the call " + Quoted(call));
    }
  }

  static Params ReadParams(FrameReader& request, const char* noun) {
    const Pairs pairs = request.NamedTexts();
    return {{pairs.begin(), pairs.end()}, noun};
  }

  JobGraph BuildJob(const std::string& path, Params variables) const {
    if (definitions_.jobs.size() > 1) throw Error("the library has more than one WEIR_JOB");
    if (definitions_.jobs.empty()) {
      throw Error("the library defines no job; add a WEIR_JOB, or name its functions in a YAML or SQL job");
    }
    JobGraph graph(path);
    Job job(graph, std::move(variables));
    definitions_.jobs[0](job);
    return graph;
  }

  std::unique_ptr<Runner> MakeRunner(FrameReader& request) const {
    const std::string name(request.Text());
    const Params params = ReadParams(request, "parameter");
    const Params variables = ReadParams(request, "variable");
    if (name.starts_with(kJobPrefix)) {
      const JobGraph graph = BuildJob("", variables);
      if (graph.functions().contains(name)) return graph.functions().at(name)(params);
      throw Error("the job was built again, and now lacks " + Quoted(name) +
                  "; WEIR_JOB must build the same job from the same variables");
    }
    std::map<std::string, RunnerFactory> functions = definitions_.functions;
    Library library(functions);
    for (const auto& define : definitions_.libraries) define(library);
    if (functions.contains(name)) return functions.at(name)(params);
    std::string known;
    for (const auto& [other, factory] : functions) known += (known.empty() ? "" : ", ") + other;
    throw Error("the library has no function " + Quoted(name) + "; " +
                (known.empty() ? "add it in a WEIR_LIBRARY" : "it has " + known));
  }

  void Write(const Description& description) {
    answer_.Text(description.kind);
    answer_.AllSlots(description.Spelled());
    answer_.Int(static_cast<std::int64_t>(description.outputs.size()));
    for (const auto& [name, type] : description.outputs) {
      answer_.Text(name);
      answer_.NamedTexts(SchemaOf(type));
    }
    answer_.Int(description.flags);
  }

  Definitions definitions_;
  std::unique_ptr<Runner> running_;
  Buffer copy_;
  FrameWriter answer_;
};

/// Those of this library, from all its files.
[[gnu::visibility("hidden")]] inline Definitions& OwnDefinitions() {
  static Definitions definitions;
  return definitions;
}

/// It is never destroyed, as the function that it holds may use statics that would be gone by then.
[[gnu::visibility("hidden")]] inline Endpoint& OwnEndpoint() {
  static auto* const endpoint = new Endpoint(OwnDefinitions());
  return *endpoint;
}

inline bool Define(void (*block)(Library&)) {
  return static_cast<bool>(OwnDefinitions().libraries.emplace_back(block));
}
inline bool Define(void (*block)(Job&)) { return static_cast<bool>(OwnDefinitions().jobs.emplace_back(block)); }

}  // namespace detail
}  // namespace v1
}  // namespace weir
