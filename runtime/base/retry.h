#pragma once

#include <chrono>

#include "runtime/base/error.h"

namespace weir {

/// How long a blocking call goes on trying through an outage, before the job has to wait for its end.
constexpr std::chrono::seconds kPatience(10);

/// While one lives, calls of this thread are not tried again.
class Impatience {
 public:
  Impatience();
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience();

 private:
  bool was_impatient_;
};

/// Pauses that double from 50 ms to 2 s, each cut by up to half at random.
class BackOff {
 public:
  void Sleep();

  /// Sleeps, unless kPatience is spent.
  [[nodiscard]] bool SleepWithinPatience();

  /// The same, unless an Impatience lives.
  [[nodiscard]] bool SleepIfPatient();

 private:
  std::chrono::steady_clock::time_point begun_ = std::chrono::steady_clock::now();
  std::chrono::milliseconds pause_{50};
};

/// Calls again while `call` throws an outage error, for up to kPatience. Blocks.
template <typename Call>
auto Retrying(const Call& call) {
  for (BackOff back_off;;) {
    try {
      const Impatience inner_calls;
      return call();
    } catch (const Error& error) {
      if (error.fault() != Fault::kOutage || !back_off.SleepIfPatient()) throw;
    }
  }
}

}  // namespace weir
