#include "operators/source/split_clock.h"

#include <algorithm>

namespace weir {

ColumnPtr AdvanceWatermark(proto::Split& split, const Records& records, const Column* punctuation, Micros delay,
                           Selection& rows) {
  const Micros* times = records.batch.times->Values<Micros>();
  Micros watermark = split.has_watermark() ? split.watermark() : kBeginningOfTime;
  Column before(TypeKind::kTimestamp);
  auto* values = before.Extend<Micros>(rows.size());
  bool any_behind = false;
  std::size_t kept = 0;
  std::optional<std::uint32_t> leader;
  Micros jump = 0;
  std::size_t after_leader = 0;
  for (const std::uint32_t row : rows) {
    const bool marks = punctuation != nullptr && punctuation->IsTrue(row);
    if (!marks) {
      any_behind = any_behind || times[row] < watermark;
      values[kept] = watermark;
      rows[kept++] = row;
    }
    if ((punctuation == nullptr || marks) && times[row] - delay > watermark) {
      jump = times[row] - delay - std::exchange(watermark, times[row] - delay);
      leader = row;
      after_leader = kept;
    }
  }
  rows.resize(kept);
  before.Truncate(kept);

  proto::Split::Leader& lead = *split.mutable_leader();
  if (leader) {
    split.set_watermark(watermark);
    lead.set_line(split.lines() + records.origins[*leader].line + 1);
    lead.set_time(times[*leader]);
    lead.set_jump(jump);
    lead.set_rows_after(0);
    lead.set_greatest_after(kBeginningOfTime);
  }
  lead.set_rows_after(lead.rows_after() + static_cast<std::int64_t>(kept - after_leader));
  for (const std::uint32_t row : Rows(rows).subspan(after_leader))
    lead.set_greatest_after(std::max(lead.greatest_after(), times[row]));
  return any_behind ? Share(std::move(before)) : nullptr;
}

bool HasWildTimestamp(const proto::Split& split, Micros now) {
  constexpr std::int64_t kRowsThatProveIt = 3;
  const proto::Split::Leader& leader = split.leader();
  if (!split.has_watermark() || leader.jump() < kHour || leader.greatest_after() > split.watermark() - kHour)
    return false;
  return leader.rows_after() >= kRowsThatProveIt || (leader.rows_after() > 0 && leader.time() > now + kDay);
}

}  // namespace weir
