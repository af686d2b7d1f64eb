#include "runtime/base/error.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "runtime/base/secret.h"

namespace weir {

Error Error::From(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return {error.fault(), WithoutSecrets(error.what())};
  } catch (const std::bad_alloc&) {
    return {Fault::kTransient, "out of memory"};
  } catch (const std::system_error& error) {
    return {Fault::kTransient, error.what()};
  } catch (const std::exception& error) {
    return {Fault::kPermanent, WithoutSecrets(error.what())};
  }
}

void ThrowErrno(std::string_view action, std::string_view subject) {
  const int code = errno;
  Throw(Fault::kTransient, "cannot {} {}: {}", action, subject, std::generic_category().message(code));
}

void AbortOnBrokenInvariant(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: this is a bug in Weir: {} does not hold\n", file, line, condition);
  std::abort();
}

}  // namespace weir
