#pragma once

#include "operators/node_draft.h"
#include "operators/user/user.pb.h"
#include "runtime/user/libraries.h"

namespace weir {

/// `library`, `function` and `params`.
Words FunctionKeys();

/// Loads the function that those keys name. Without `function`, it has the name `fallback`.
proto::UserFunction ReadFunction(const Setting& settings, const std::string& fallback, const JobOptions& options);

/// Asks the function, and gives an error the place of its name.
Description DescribeFunction(const Setting& settings, const proto::UserFunction& function, const InputSlots& slots,
                             const std::string& kind);

/// Reads a job's `functions`.
void NameFunctions(const Setting& functions, const JobOptions& options);

/// Gives a function the columns that it wants, by their names, or all if it names none. Adds those that it reads.
proto::Fitting FitColumns(const Setting& place, const Schema& given, const Schema& wanted, Selection& reads);
/// The same by their places, for a key.
proto::Fitting FitKey(const Setting& place, const Schema& given, const Schema& wanted);

/// For `weir explain`.
std::string NameOf(const proto::UserFunction& function);
constexpr std::string_view kRunsUsersCode = "it runs a user's code, which may read the clock or the outside";

}  // namespace weir
