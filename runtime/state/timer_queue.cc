#include "runtime/state/timer_queue.h"

#include <algorithm>
#include <memory>

#include "runtime/base/hash.h"

namespace weir {
namespace {

// Puts an empty value under each of the keys, or deletes them.
void WriteKeys(const Column& keys, std::optional<std::string_view> value, KeyValueStore& store) {
  std::vector<std::string_view> sorted(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) sorted[i] = keys.GetString(i);
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  store.Write([&](const KeyValueStore::Writer& write) {
    for (const std::string_view key : sorted) write(key, value);
  });
}

}  // namespace

void TimerQueue::Add(Micros time, std::string_view key) {
  heap_.push_back({time, KeyGroupOf(Hash(key)), std::string(key)});
  std::push_heap(heap_.begin(), heap_.end());
  heap_key_bytes_ += key.size();
}

Keys TimerQueue::TakeDue(Micros watermark) {
  Column keys(TypeKind::kBytes);
  if (least_stored_ <= watermark) TakeStored(watermark, keys);
  while (keys.size() < kBatchRows && !heap_.empty() && heap_.front().time <= watermark) {
    keys.Append(heap_.front().key);
    heap_key_bytes_ -= heap_.front().key.size();
    std::pop_heap(heap_.begin(), heap_.end());
    heap_.pop_back();
  }
  return Keys::OfEncoded(Share(std::move(keys)));
}

void TimerQueue::TakeStored(Micros watermark, Column& keys) {
  least_stored_ = INT64_MAX;
  for (auto& [group, from] : unfired_from_) {
    if (keys.size() < kBatchRows && KeyPrefix::Of(from).number <= watermark) {
      std::string next;
      store_.Scan(from, KeyPrefix{group, family_, INT64_MAX}.Encode(), [&](std::string_view key, std::string_view) {
        if (keys.size() == kBatchRows || KeyPrefix::Of(key).number > watermark) {
          next = key;
          return false;
        }
        keys.Append(key.substr(KeyPrefix::kSize));
        fired_.Append(key);
        return true;
      });
      from = next;
    }
    if (!from.empty()) least_stored_ = std::min(least_stored_, KeyPrefix::Of(from).number);
  }
  std::erase_if(unfired_from_, [](const auto& entry) { return entry.second.empty(); });
}

std::function<void(KeyValueStore&)> TimerQueue::Freeze() {
  if (heap_.empty() && fired_.size() == 0) return nullptr;
  std::vector<Micros> least(kKeyGroups, INT64_MAX);
  for (const Timer& timer : heap_) least[timer.group] = std::min(least[timer.group], timer.time);
  for (std::uint32_t group = 0; group < kKeyGroups; ++group) {
    if (least[group] != INT64_MAX) MarkStored({group, family_, least[group]});
  }
  ++writes_in_flight_;
  heap_key_bytes_ = 0;
  return [family = family_, fired = Share(std::exchange(fired_, Column(TypeKind::kBytes))),
          timers = std::make_shared<std::vector<Timer>>(std::exchange(heap_, {}))](KeyValueStore& store) {
    // Deletes go first, as a timer that has fired may have been added again.
    WriteKeys(*fired, std::nullopt, store);
    Column added(TypeKind::kBytes);
    for (const Timer& timer : std::exchange(*timers, {}))
      added.Append(KeyPrefix{timer.group, family, timer.time}.Encode().append(timer.key));
    WriteKeys(added, "", store);
  };
}

void TimerQueue::MarkStored(const KeyPrefix& first) {
  std::string& from = unfired_from_[first.group];
  if (const std::string key = first.Encode(); from.empty() || key < from) from = key;
  least_stored_ = std::min(least_stored_, first.number);
}

}  // namespace weir
