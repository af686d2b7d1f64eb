#pragma once

#include <fmt/core.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace weir {

/// What can be done about an error.
enum class Fault {
  kInvalid,    ///< The job file or the call is wrong.
  kPermanent,  ///< The data is wrong, so a retry would fail the same way.
  kTransient,  ///< A disk, a connection or a process failed, and may recover.
  kOutage,     ///< A service outside Weir does not answer, or is overloaded. It is waited for.
};

constexpr bool MayPass(Fault fault) { return fault == Fault::kTransient || fault == Fault::kOutage; }

/// An error that the user can act on. Its text names the place and the cause.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  /// Any exception as an Error, with no secret in its text. One of an unknown type is permanent.
  static Error From(const std::exception_ptr& exception);

  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

template <typename... Args>
[[noreturn]] void Throw(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

/// Throws a transient error: "cannot <action> <subject>: <errno's text>".
[[noreturn]] void ThrowErrno(std::string_view action, std::string_view subject);

[[noreturn]] void AbortOnBrokenInvariant(const char* condition, const char* file, int line);

}  // namespace weir

/// Stops the process, in release builds too, if an invariant of our own code is broken. Never use it on input.
#define WEIR_CHECK(condition)                                 \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() \
                                                     : ::weir::AbortOnBrokenInvariant(#condition, __FILE__, __LINE__))
