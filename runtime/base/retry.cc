#include "runtime/base/retry.h"

#include <random>
#include <thread>

namespace weir {
namespace {

constexpr std::chrono::milliseconds kLongestPause(2000);

thread_local bool impatient = false;

}  // namespace

Impatience::Impatience() : was_impatient_(std::exchange(impatient, true)) {}
Impatience::~Impatience() { impatient = was_impatient_; }

void BackOff::Sleep() {
  thread_local std::minstd_rand random(std::random_device{}());
  std::this_thread::sleep_for(pause_ * std::uniform_real_distribution(0.5, 1.0)(random));
  pause_ = std::min(pause_ * 2, kLongestPause);
}

bool BackOff::SleepIfPatient() { return !impatient && SleepWithinPatience(); }

bool BackOff::SleepWithinPatience() {
  if (std::chrono::steady_clock::now() - begun_ + pause_ > kPatience) return false;
  Sleep();
  return true;
}

}  // namespace weir
