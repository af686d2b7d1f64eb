#include "runtime/task/key_sampler.h"

#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"

namespace weir {
namespace {

constexpr Duration kPause(10 * kMillisecond);
constexpr std::size_t kRowsAtOnce = 8;
constexpr std::size_t kMaxKeyBytes = 200;

std::string KeyText(const Batch& batch, Rows key, std::size_t row) {
  std::string text;
  for (const std::uint32_t column : key) AppendJson(text.append(text.empty() ? "" : ", "), *batch.columns[column], row);
  if (text.size() > kMaxKeyBytes) text.replace(kMaxKeyBytes, std::string::npos, "...");
  return key.size() == 1 ? text : "(" + text + ")";
}

}  // namespace

void KeySampler::Offer(const Batch& batch, Rows key, Instant now) {
  if (now < next_ || key.empty()) return;
  next_ = now + kPause;
  const bool takes_all = batch.rows <= kRowsAtOnce;
  for (std::size_t i = 0; i < std::min(batch.rows, kRowsAtOnce); ++i)
    ++counts_[KeyText(batch, key, takes_all ? i : random_() % batch.rows)];
}

void KeySampler::Report(proto::NodeActivity& activity) {
  for (const auto& [key, count] : std::exchange(counts_, {})) {
    proto::KeySample& sample = *activity.mutable_keys();
    sample.set_size(sample.size() + count);
    sample.set_runner_up_count(std::max(sample.runner_up_count(), std::min(count, sample.commonest_count())));
    if (count <= sample.commonest_count()) continue;
    sample.set_commonest(RepairUtf8(key));
    sample.set_commonest_count(count);
  }
}

}  // namespace weir
