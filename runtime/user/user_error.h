#pragma once

#include "runtime/base/error.h"

namespace weir {

/// A failure of a user's function, which does not know the node that has called it.
class UserError : public Error {
 public:
  using Error::Error;
};

/// Returns `work()`, and gives such a failure in it the node's name.
template <typename Work>
decltype(auto) CalledFrom(const std::string& node, Work work) {
  try {
    return work();
  } catch (const UserError& error) {
    Throw(error.fault(), "{}: {}", node, error.what());
  }
}

}  // namespace weir
