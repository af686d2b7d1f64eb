#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/state/key_value_store.h"

namespace weir {

/// Reminders to look at a key once the watermark has reached a time. Not thread-safe.
///
/// A timer cannot be cancelled, and two equal ones may fire once, so the key's state must say what is due. A timer
/// stays in a heap until a barrier or a spill moves it to the store: one that is soon due is never written.
class TimerQueue {
 public:
  /// In stored keys, timers are one of these families, and their time is the table's number.
  static constexpr std::uint8_t kFamily = 255;
  static constexpr std::uint8_t kSecondFamily = 254;

  explicit TimerQueue(KeyValueStore& store, std::uint8_t family = kFamily) : store_(store), family_(family) {}

  void Add(Micros time, std::string_view key);

  bool AnyDue(Micros watermark) const { return Earliest() <= watermark; }

  /// INT64_MAX if there is none.
  Micros Earliest() const { return std::min(least_stored_, heap_.empty() ? INT64_MAX : heap_.front().time); }

  /// False while due timers are on their way to the store.
  bool CanTake(Micros watermark) const { return writes_in_flight_ == 0 || least_stored_ > watermark; }

  /// Removes about a batch of the due timers, in no order, and returns their keys. Requires CanTake.
  Keys TakeDue(Micros watermark);

  // The rest is for the StateStore.

  /// Returns a job that moves the heap to the store, or null. Call Written when it is done.
  std::function<void(KeyValueStore&)> Freeze();
  void Written() { --writes_in_flight_; }

  /// Notes the earliest stored timer of a group.
  void MarkStored(const KeyPrefix& first);

  std::size_t ByteSize() const { return heap_.capacity() * sizeof(Timer) + heap_key_bytes_ + fired_.ByteSize(); }

 private:
  struct Timer {
    Micros time;
    std::uint32_t group;
    std::string key;

    bool operator<(const Timer& other) const { return time > other.time; }
  };

  void TakeStored(Micros watermark, Column& keys);

  KeyValueStore& store_;
  std::uint8_t family_;
  std::vector<Timer> heap_;
  std::size_t heap_key_bytes_ = 0;
  /// For each group that has stored timers, the stored key from which they have not fired.
  std::map<std::uint32_t, std::string> unfired_from_;
  Micros least_stored_ = INT64_MAX;
  /// The stored keys of those that have fired since the last Freeze.
  Column fired_{TypeKind::kBytes};
  int writes_in_flight_ = 0;
};

}  // namespace weir
