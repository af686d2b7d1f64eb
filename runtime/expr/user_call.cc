#include "runtime/expr/user_call.h"

#include "runtime/base/text.h"

namespace weir {

bool ConvertsForUser(const Type& from, const Type& to) {
  if (from.kind() == TypeKind::kTimestamp && to.kind() == TypeKind::kTimestamp) return true;
  return CommonType(from, to) == to;
}

std::vector<Bound> FitArguments(const Syntax& call, const NamedFunction& function, std::vector<Bound> arguments) {
  if (arguments.size() != function.parameters.size()) {
    throw TextError(call.offset, fmt::format("{} takes {}, not {}", call.text,
                                             Plural(std::ssize(function.parameters), "argument"), arguments.size()));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Type& wanted = function.parameters[i].type;
    if (!ConvertsForUser(arguments[i].type, wanted)) {
      throw TextError(call.offset,
                      fmt::format("{0} takes {1} as argument {2}, not {3}; convert with CAST(value AS {1})", call.text,
                                  wanted.ToString(), i + 1, arguments[i].type.ToString()));
    }
    arguments[i] = Convert(std::move(arguments[i]), wanted, call.offset);
  }
  return arguments;
}

Overload UserOverload(const proto::UserFunction& function, const Signature& signature) {
  Schema parameters;
  for (const Type& type : signature.types) parameters.push_back({fmt::format("_{}", parameters.size()), type});
  const auto host = std::make_shared<Host>(function, Host::Start{{parameters}});
  return {signature.types, signature.target, [host](const Call& call) {
            if (call.rows == 0) return Column(call.result);
            return host->Call(
                WireWriter("scalar").Table({call.rows, {call.arguments.begin(), call.arguments.end()}}),
                [&](WireReader& answer) { return answer.Values(call.result, call.rows, "its result"); }, kQuickCall);
          }};
}

}  // namespace weir
