#include <cmath>

#include "operators/aggregate/aggregator.h"
#include "runtime/data/decimal.h"

namespace weir {
namespace {

// A State has Add(values, row, sign), Merge(other) and Finish(options, out), which appends nothing for NULL and
// returns false on overflow. States are stored byte for byte, so they are packed and can never change.
template <typename State, typename Options = int>
class FixedAggregator final : public Aggregator {
 public:
  explicit FixedAggregator(const Type& result, Options options = {}) : Aggregator(result), options_(options) {}

  std::size_t FixedBytes() const override { return sizeof(State); }

  void Add(const Additions& additions) override {
    const bool retracts = additions.batch.kinds != nullptr;
    for (std::size_t i = 0; i < additions.rows.size(); ++i) {
      const std::uint32_t row = additions.rows[i];
      At(additions.slots[i]).Add(additions.values, row, retracts ? additions.Sign(row) : 1);
    }
  }

  void Merge(Slots into, Slots from) override {
    for (std::size_t i = 0; i < into.size(); ++i) At(into[i]).Merge(At(from[i]));
  }

  Column Finish(Slots slots, std::span<const BagItems> /*bags*/, RowErrors& errors) override {
    Column out(result());
    out.Reserve(slots.size());
    for (std::uint32_t i = 0; i < slots.size(); ++i) {
      if (!At(slots[i]).Finish(options_, out))
        errors.push_back({i, fmt::format("the result overflows {}", result().ToString())});
      if (out.size() == i) out.AppendNull();
    }
    return out;
  }

 private:
  static_assert(alignof(State) == 1);
  State& At(const Slot& slot) const { return *reinterpret_cast<State*>(StateIn(slot)); }

  Options options_;
};

struct [[gnu::packed]] Count {
  std::int64_t count;

  void Add(const Column* /*values*/, std::size_t /*row*/, std::int64_t sign) { count += sign; }
  void Merge(const Count& other) { count += other.count; }
  bool Finish(int /*options*/, Column& out) const {
    out.Append(std::int64_t{count});
    return true;
  }
};

struct SumOptions {
  bool average;
  int scale;
};

// 128 bits hold any sum of integers, so only the result can overflow.
template <typename T>
struct [[gnu::packed]] IntegerSum {
  Int128 sum;
  std::int64_t count;

  void Add(const Column* values, std::size_t row, std::int64_t sign) {
    Merge({Int128{values->Get<T>(row)} * sign, sign});
  }
  void Merge(const IntegerSum& other) {
    sum += other.sum;
    count += other.count;
  }
  bool Finish(SumOptions options, Column& out) const {
    if (count == 0) return true;
    if (!options.average && sum != static_cast<std::int64_t>(sum)) return false;
    options.average ? out.Append(static_cast<double>(sum) / static_cast<double>(count))
                    : out.Append(static_cast<std::int64_t>(sum));
    return true;
  }
};

// The true sum is `sum + wraps * 2^128`.
struct [[gnu::packed]] DecimalSum {
  Int128 sum;
  std::int64_t wraps;
  std::int64_t count;

  void Add(const Column* values, std::size_t row, std::int64_t sign) {
    Merge({values->Get<Int128>(row) * sign, 0, sign});
  }
  void Merge(const DecimalSum& other) {
    Int128 wrapped = 0;
    if (__builtin_add_overflow(Int128{sum}, Int128{other.sum}, &wrapped)) wraps += other.sum > 0 ? 1 : -1;
    sum = wrapped;
    wraps += other.wraps;
    count += other.count;
  }
  bool Finish(SumOptions options, Column& out) const {
    if (count == 0) return true;
    if (options.average) {
      const double beyond = std::ldexp(static_cast<double>(wraps), 128) / std::pow(10.0, options.scale);
      out.Append((DecimalToDouble(sum, options.scale) + beyond) / static_cast<double>(count));
      return true;
    }
    if (wraps != 0 || !FitsDigits(sum, kMaxDecimalDigits)) return false;
    out.Append(Int128{sum});
    return true;
  }
};

// Infinite values are summed apart from the rest, to tell them from an overflow.
struct [[gnu::packed]] DoubleSum {
  double finite;
  double infinite;
  std::int64_t count;

  void Add(const Column* values, std::size_t row, std::int64_t /*sign*/) {
    const auto value = values->Get<double>(row);
    Merge(std::isfinite(value) ? DoubleSum{value, 0, 1} : DoubleSum{0, value, 1});
  }
  void Merge(const DoubleSum& other) {
    finite += other.finite;
    infinite += other.infinite;
    count += other.count;
  }
  bool Finish(SumOptions options, Column& out) const {
    if (!std::isfinite(finite)) return false;
    if (count > 0) out.Append((finite + infinite) / (options.average ? static_cast<double>(count) : 1));
    return true;
  }
};

template <typename T, bool kGreatest>
struct [[gnu::packed]] Extreme {
  T value;
  bool present;

  // NaN is the greatest double.
  static bool Less(T a, T b) {
    if constexpr (std::is_same_v<T, double>) return a < b || (std::isnan(b) && !std::isnan(a));
    return a < b;
  }
  void Add(const Column* values, std::size_t row, std::int64_t /*sign*/) { Merge({values->Get<T>(row), true}); }
  void Merge(const Extreme& other) {
    if (other.present && (!present || (kGreatest ? Less(value, other.value) : Less(other.value, value)))) *this = other;
  }
  bool Finish(int /*options*/, Column& out) const {
    if (present) out.Append(T{value});
    return true;
  }
};

struct SpreadOptions {
  bool sample;
  bool root;
};

// The mean and the squared distances from it, which keep their digits where a sum of squares would not.
struct [[gnu::packed]] Spread {
  double count;
  double mean;
  double squares;

  void Add(const Column* values, std::size_t row, std::int64_t /*sign*/) { Merge({1, AsDouble(*values, row), 0}); }
  void Merge(const Spread& other) {
    if (other.count == 0) return;
    const double distance = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + distance * count * share * distance;
    mean += distance * share;
    count += other.count;
  }
  bool Finish(SpreadOptions options, Column& out) const {
    const double divisor = count - (options.sample ? 1 : 0);
    if (std::isinf(squares) && std::isfinite(mean)) return false;
    if (divisor > 0) out.Append(options.root ? std::sqrt(squares / divisor) : squares / divisor);
    return true;
  }
};

template <typename State>
std::unique_ptr<Aggregator> SumOf(const Type& sum_type, SumOptions options) {
  return std::make_unique<FixedAggregator<State, SumOptions>>(options.average ? TypeKind::kDouble : sum_type, options);
}

}  // namespace

std::unique_ptr<Aggregator> MakeCount() { return std::make_unique<FixedAggregator<Count>>(TypeKind::kBigInt); }

std::unique_ptr<Aggregator> MakeSum(const Type& argument, bool average) {
  const SumOptions options{average, argument.scale()};
  if (argument == TypeKind::kInt) return SumOf<IntegerSum<std::int32_t>>(TypeKind::kBigInt, options);
  if (argument == TypeKind::kBigInt) return SumOf<IntegerSum<std::int64_t>>(argument, options);
  if (argument == TypeKind::kDouble) return SumOf<DoubleSum>(argument, options);
  return SumOf<DecimalSum>(Type::Decimal(kMaxDecimalDigits, argument.scale()), options);
}

std::unique_ptr<Aggregator> MakeFixedExtreme(const Type& argument, bool greatest) {
  return VisitFixedWidth(argument, [&]<typename T>(T) -> std::unique_ptr<Aggregator> {
    if (greatest) return std::make_unique<FixedAggregator<Extreme<T, true>>>(argument);
    return std::make_unique<FixedAggregator<Extreme<T, false>>>(argument);
  });
}

std::unique_ptr<Aggregator> MakeSpread(bool sample, bool root) {
  return std::make_unique<FixedAggregator<Spread, SpreadOptions>>(TypeKind::kDouble, SpreadOptions{sample, root});
}

}  // namespace weir
