#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "operators/aggregate/aggregator.h"
#include "runtime/base/hash.h"
#include "runtime/data/value_codec.h"

namespace weir {
namespace {

// HyperLogLog with 4,096 registers, for a standard error of 1.6%. An item is a register and a rank seen in it.
class ApproximateCount final : public BagAggregator {
 public:
  explicit ApproximateCount(bool retracts) : BagAggregator(TypeKind::kBigInt), retracts_(retracts) {}

 private:
  static constexpr int kRegisterBits = 12;
  static constexpr int kMaxRank = 64 - kRegisterBits + 1;
  static constexpr double kRegisters = 1 << kRegisterBits;

  static bool IsLastOfRegister(BagItems items, std::size_t i) {
    return i + 1 == items.size() || items[i].bytes.substr(0, 2) != items[i + 1].bytes.substr(0, 2);
  }

  void Encode(const Additions& additions, std::size_t row, Buffer& item) const override {
    EncodeValue(*additions.values, row, item);
    const std::uint64_t hash = Hash(item.view());
    item.Truncate(0);
    Store(item.Extend(2), static_cast<std::uint16_t>(hash >> (64 - kRegisterBits)));
    *item.Extend(1) = static_cast<char>(std::min(std::countl_zero(hash << kRegisterBits) + 1, kMaxRank));
  }

  void Prune(std::vector<BagItem>& items) const override {
    if (retracts_) return;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (IsLastOfRegister(items, i)) items[kept++] = {items[i].tag, items[i].bytes, 1};
    }
    items.resize(kept);
  }

  // Ertl's estimator, whose series for the empty registers removes the bias at small counts.
  void Summarize(BagItems items, Column& out) const override {
    if (items.empty()) return out.Append<std::int64_t>(0);
    double empty = kRegisters;
    double harmonic = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!IsLastOfRegister(items, i)) continue;
      --empty;
      harmonic += std::ldexp(1.0, -items[i].bytes[2]);
    }
    double power = empty / kRegisters;
    double series = power;
    for (int k = 0; power > 0; ++k) {
      power *= power;
      series += std::ldexp(power, k);
    }
    out.Append<std::int64_t>(
        std::llround(kRegisters * kRegisters / (2 * std::log(2.0)) / (kRegisters * series + harmonic)));
  }

  bool retracts_;
};

// DDSketch: counts in buckets that grow by a fixed ratio, so the answer is within 1% of the true value.
class ApproximatePercentile final : public BagAggregator {
 public:
  explicit ApproximatePercentile(double fraction) : BagAggregator(TypeKind::kDouble), fraction_(fraction) {}

 private:
  static constexpr double kAccuracy = 0.01;
  static constexpr double kRatio = (1 + kAccuracy) / (1 - kAccuracy);
  // A bucket's code is 0 for zero, and grows from there with the magnitude, whose exponent is within 40,000.
  static constexpr std::int32_t kCodeOfOne = 50'000;
  static constexpr std::int32_t kCodeOfInfinity = 2 * kCodeOfOne;
  static constexpr std::int32_t kCodeOfNan = kCodeOfInfinity + 1;

  static std::int32_t CodeOf(double value) {
    if (std::isnan(value)) return kCodeOfNan;
    if (value < 0) return -CodeOf(-value);
    if (std::isinf(value)) return kCodeOfInfinity;
    return value == 0 ? 0 : kCodeOfOne + static_cast<std::int32_t>(std::ceil(std::log(value) / std::log(kRatio)));
  }

  static double ValueOf(std::int32_t code) {
    if (code < 0) return -ValueOf(-code);
    if (code >= kCodeOfInfinity) return code == kCodeOfNan ? NAN : INFINITY;
    return code == 0 ? 0 : std::pow(kRatio, code - kCodeOfOne - 1) * (1 + kAccuracy);
  }

  void Encode(const Additions& additions, std::size_t row, Buffer& item) const override {
    Store(item.Extend(4), __builtin_bswap32(CodeOf(AsDouble(*additions.values, row)) + kCodeOfNan));
  }

  // The least value that at least the fraction of all are at or below, as SQL's PERCENTILE_DISC.
  void Summarize(BagItems items, Column& out) const override {
    std::int64_t total = 0;
    for (const BagItem& item : items) total += item.count;
    std::int64_t seen = 0;
    for (const BagItem& item : items) {
      seen += item.count;
      if (static_cast<double>(seen) / static_cast<double>(total) < fraction_) continue;
      return out.Append(
          ValueOf(static_cast<std::int32_t>(__builtin_bswap32(Load<std::uint32_t>(item.bytes.data()))) - kCodeOfNan));
    }
  }

  double fraction_;
};

}  // namespace

std::unique_ptr<Aggregator> MakeApproximateCount(bool retracts) { return std::make_unique<ApproximateCount>(retracts); }
std::unique_ptr<Aggregator> MakeApproximatePercentile(double fraction) {
  return std::make_unique<ApproximatePercentile>(fraction);
}

}  // namespace weir
