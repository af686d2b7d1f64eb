#include "runtime/task/sender_race.h"

#include <map>
#include <utility>

namespace weir {
namespace {

// Leads, in the time that the last sender would take to make them up.
constexpr Duration kAllowedLead(10 * kMillisecond);
constexpr Duration kHopelessLead(kSecond);

}  // namespace

void SenderRace::Advance(std::size_t sender, Progress progress, Instant now) {
  Sender& own = senders_[sender];
  const Micros before = std::exchange(own.progress, progress).watermark;
  if (progress.watermark <= before) return;
  own.moved = now;
  if (IsValidTimestamp(before) && IsValidTimestamp(progress.watermark)) own.pace.Add(now, progress.watermark - before);
}

std::vector<bool> SenderRace::Ahead(Instant now, bool short_of_memory) const {
  const auto races = [](const Sender& sender) {
    return sender.progress.backlog && IsValidTimestamp(sender.progress.watermark);
  };
  std::map<std::uint32_t, const Sender*> last_by_heat;
  for (const Sender& sender : senders_) {
    if (!races(sender) || now - sender.moved >= kPatience) continue;
    const Sender*& last = last_by_heat[sender.heat];
    if (last == nullptr || sender.progress.watermark < last->progress.watermark) last = &sender;
  }
  std::vector<bool> ahead(senders_.size());
  for (const auto& [heat, last] : last_by_heat) {
    const Micros least = last->pace.AmountIn(now, kAllowedLead, 0, kEndOfTime);
    const Micros most = short_of_memory ? kEndOfTime : last->pace.AmountIn(now, kHopelessLead, 0, kEndOfTime);
    for (std::size_t i = 0; i < senders_.size(); ++i) {
      if (senders_[i].heat != heat || !races(senders_[i])) continue;
      const Micros lead = senders_[i].progress.watermark - last->progress.watermark;
      ahead[i] = lead > least && lead < most;
    }
  }
  return ahead;
}

}  // namespace weir
