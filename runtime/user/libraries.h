#pragma once

#include <map>

#include "runtime/user/host.h"

namespace weir {

/// What a function says of itself.
struct Description {
  struct Output {
    std::string name;
    Schema schema;
  };

  std::string kind;
  InputSlots slots;
  std::vector<Output> outputs;
  bool needs_time = false;
  bool never_ends = false;
  bool commits = false;
  /// A timer's rows may be dated two microseconds before it, as a session's are.
  bool holds_back = false;
};

/// A scalar or an aggregate function that a job has given a name.
struct NamedFunction {
  proto::UserFunction function;
  bool aggregates = false;
  Schema parameters;
  Type result;
};

/// The libraries of the job that this thread is planning, for as long as it lives. A name in any expression of the
/// job may be a user's function, so it is found here, and not handed down through all of the planner.
/// Its calls block, and throw an invalid-input error.
class Libraries {
 public:
  /// `variables` are for a library that defines its own job.
  explicit Libraries(Pairs variables);
  Libraries(const Libraries&) = delete;
  Libraries& operator=(const Libraries&) = delete;
  ~Libraries();

  static Libraries& Current();
  /// By its name in lower case. Null if there is none, or no job is being planned.
  static const NamedFunction* FunctionNamed(const std::string& name);

  proto::UserFunction Load(const std::string& path, const std::string& name, const Pairs& params);
  /// Requires a function of one of these kinds.
  Description Describe(const proto::UserFunction& function, const InputSlots& slots,
                       const std::vector<std::string>& kinds);
  /// The text of the job that a library defines.
  std::string JobOf(const std::string& path);

  void Name(const std::string& name, const proto::UserFunction& function);
  /// Whether there was one.
  bool Forget(const std::string& name);

  /// All that have been loaded.
  CodeSet code() const;

 private:
  Host& HostOf(const proto::UserFunction& function);

  Libraries* outer_;
  Pairs variables_;
  std::map<std::string, std::shared_ptr<const Code>> by_path_;
  std::map<std::string, Host> hosts_;  // By hash.
  std::map<std::string, NamedFunction> named_;
};

}  // namespace weir
