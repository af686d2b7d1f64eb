#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weir/detail/frame.h"
#include "weir/function.h"
#include "weir/params.h"

namespace weir {
inline namespace v1 {
namespace detail {

enum Flag : std::int64_t { kNeedsEventTime = 1, kNeverEnds = 2, kCommitsInTwoPhases = 4, kHoldsWatermarkBack = 8 };

/// The rows of a function's slots.
using SlotTypes = std::array<std::optional<Type>, 4>;

/// The answer to `describe`.
struct Description {
  std::string kind;
  SlotTypes types = {};
  std::vector<std::pair<std::string, Type>> outputs = {};
  std::int64_t flags = 0;

  Slots Spelled() const {
    Slots slots;
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      if (types[slot]) slots[slot] = SchemaOf(*types[slot]);
    }
    return slots;
  }
};

/// What `start` says.
struct Start {
  int task = 0;
  int tasks = 1;
  bool ordered = false;
  std::string_view broadcast_state;
};

/// Answers the protocol's calls for one function.
class Runner {
 public:
  virtual ~Runner() = default;

  /// `given` are the slots as the job has them.
  virtual Description Describe(const Slots& given) = 0;
  virtual void Begin(const Start& /*start*/) {}

  /// Returns false if this kind of function has no such call.
  virtual bool Answer(std::string_view call, FrameReader& request, FrameWriter& answer) = 0;
};

using RunnerFactory = std::function<std::unique_ptr<Runner>(const Params&)>;

/// Constructs users' class from the arguments that they gave, and from the job's `params` if it takes them first.
template <typename F, typename... Arguments>
std::unique_ptr<F> Construct(const Params& params, const Arguments&... arguments) {
  static_assert(!std::is_abstract_v<F>, "the function's class must override all pure virtual methods of its bases");
  if constexpr (std::is_constructible_v<F, const Params&, const Arguments&...>) {
    return std::make_unique<F>(params, arguments...);
  } else {
    static_assert(std::is_constructible_v<F, const Arguments&...>,
                  "the function's class has no public constructor for these arguments, with or without a "
                  "const weir::Params& before them");
    return std::make_unique<F>(arguments...);
  }
}

/// Makes an R, which runs an F that is constructed from the arguments.
template <typename R, typename F, typename... Arguments>
RunnerFactory FactoryOf(Arguments... arguments) {
  return [... kept = std::move(arguments)](const Params& params) -> std::unique_ptr<Runner> {
    return std::make_unique<R>(Construct<F>(params, kept...));
  };
}

/// The parameters and the result of a function, a method or a lambda, with no const or reference.
template <typename F>
struct Callable {
  static_assert(
      requires { &F::operator(); }, "a function's parameters must have their types spelled out, with no auto");
  using Result = typename Callable<decltype(&F::operator())>::Result;
  using Parameters = typename Callable<decltype(&F::operator())>::Parameters;
};
template <typename R, typename... P, bool NoThrow>
struct Callable<R (*)(P...) noexcept(NoThrow)> {
  using Result = std::remove_cvref_t<R>;
  using Parameters = std::tuple<std::remove_cvref_t<P>...>;
};
template <typename R, typename C, typename... P, bool NoThrow>
struct Callable<R (C::*)(P...) noexcept(NoThrow)> : Callable<R (*)(P...)> {};
template <typename R, typename C, typename... P, bool NoThrow>
struct Callable<R (C::*)(P...) const noexcept(NoThrow)> : Callable<R (*)(P...)> {};

template <typename T>
struct EmitterRow {
  static_assert(sizeof(T) == 0, "the function's last parameter must be a weir::Emitter<Out>&");
};

/// The rows of a function whose last parameter is an Emitter.
template <typename F, typename Parameters = typename Callable<F>::Parameters>
using EmittedBy = typename EmitterRow<std::tuple_element_t<std::tuple_size_v<Parameters> - 1, Parameters>>::Row;

template <typename T>
struct EmitterRow<Emitter<T>> {
  using Row = T;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir
