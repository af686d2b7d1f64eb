#include "operators/aggregate/aggregator.h"

#include <array>

#include "operators/aggregate/user_aggregator.h"
#include "runtime/data/decimal.h"

namespace weir {
namespace {

void AppendDecoded(std::string_view encoded, Column& out) { DecodeRow(encoded, {&out, 1}); }

void KeepEnd(std::vector<BagItem>& items, bool last) {
  if (items.size() > 1) items = {last ? items.back() : items.front()};
}

class DistinctCount final : public BagAggregator {
 public:
  explicit DistinctCount(bool retracts) : BagAggregator(TypeKind::kBigInt), retracts_(retracts) {}

 private:
  bool IgnoresRepeats() const override { return !retracts_; }
  void Summarize(BagItems items, Column& out) const override {
    const bool has_tally = !items.empty() && items[0].bytes.empty();
    out.Append<std::int64_t>(std::ssize(items) + (has_tally ? items[0].count - 1 : 0));
  }

  bool retracts_;
};

// With retractions, any value may yet become the extreme.
class Extreme final : public BagAggregator {
 public:
  Extreme(const Type& type, bool greatest, bool retracts)
      : BagAggregator(type), greatest_(greatest), retracts_(retracts) {}

 private:
  bool IgnoresRepeats() const override { return !retracts_; }
  void Prune(std::vector<BagItem>& items) const override {
    if (!retracts_) KeepEnd(items, greatest_);
  }
  void Summarize(BagItems items, Column& out) const override {
    if (!items.empty()) AppendDecoded((greatest_ ? items.back() : items.front()).bytes, out);
  }

  bool greatest_;
  bool retracts_;
};

// Values by event time, and then by arrival. A retraction does not say when its row arrived, so there ties go by value.
class InOrder final : public BagAggregator {
 public:
  enum class Pick { kFirst, kLast, kAll };

  InOrder(const Type& type, Pick pick, bool retracts)
      : BagAggregator(pick == Pick::kAll ? Type::Array(type) : type), pick_(pick), retracts_(retracts) {}

 private:
  static constexpr std::size_t kOrderBytes = 16;

  bool KeepsNulls() const override { return pick_ == Pick::kAll; }
  bool DependsOnOrder() const override { return !retracts_; }

  void Encode(const Additions& additions, std::size_t row, Buffer& item) const override {
    const Micros time = additions.batch.times ? additions.batch.times->Get<Micros>(row) : 0;
    Store(item.Extend(8), __builtin_bswap64(time - kBeginningOfTime));
    Store(item.Extend(8), __builtin_bswap64(retracts_ ? 0 : additions.sequence + row));
    EncodeValue(*additions.values, row, item);
  }

  void Prune(std::vector<BagItem>& items) const override {
    if (!retracts_ && pick_ != Pick::kAll) KeepEnd(items, pick_ == Pick::kLast);
  }

  void Summarize(BagItems items, Column& out) const override {
    if (items.empty()) return;
    if (pick_ != Pick::kAll)
      return AppendDecoded((pick_ == Pick::kLast ? items.back() : items.front()).bytes.substr(kOrderBytes), out);
    for (const BagItem& item : items) {
      for (std::int64_t i = 0; i < item.count; ++i) AppendDecoded(item.bytes.substr(kOrderBytes), out.child(0));
    }
    out.CloseNested();
  }

  Pick pick_;
  bool retracts_;
};

// Keeps the values, and at the end plays them to an aggregate that can neither retract nor tell them apart.
class Replay final : public BagAggregator {
 public:
  Replay(std::unique_ptr<Aggregator> inner, Type argument, bool distinct)
      : BagAggregator(inner->result()), inner_(std::move(inner)), argument_(std::move(argument)), distinct_(distinct) {}

  Column Finish(Slots /*slots*/, std::span<const BagItems> bags, RowErrors& errors) override {
    SlotArena arena({inner_->FixedBytes()});
    std::vector<Slot> states;
    std::vector<Slot> targets;
    Column values(argument_);
    for (const BagItems& items : bags) {
      states.push_back(arena.Add());
      for (const BagItem& item : items) {
        for (std::int64_t i = 0; i < (distinct_ ? 1 : item.count); ++i) AppendDecoded(item.bytes, values);
      }
      targets.resize(values.size(), states.back());
    }
    inner_->Add({Batch{}, &values, 0, RowRange(0, values.size()), targets});
    return inner_->Finish(states, {}, errors);
  }

 private:
  std::unique_ptr<Aggregator> inner_;
  Type argument_;
  bool distinct_;
};

std::unique_ptr<Aggregator> MakeNumeric(const proto::AggregateCall& call, const Type& argument, bool retracts) {
  const std::string& name = call.function();
  if (!argument.IsNumeric()) Throw(Fault::kInvalid, "takes a number, not {}; convert with CAST", argument.ToString());
  if (name == "approx_percentile") return MakeApproximatePercentile(call.parameter());
  const bool sums = name == "sum" || name == "avg";
  std::unique_ptr<Aggregator> plain =
      sums ? MakeSum(argument, name == "avg") : MakeSpread(!name.ends_with("_pop"), name.starts_with("stddev"));
  // Taking a double away again would leave its rounding error behind.
  const bool can_retract = sums && argument != TypeKind::kDouble;
  if (call.distinct() || (retracts && !can_retract))
    return std::make_unique<Replay>(std::move(plain), argument, call.distinct());
  return plain;
}

// Leaves out most of the rows whose slot has had their value in this batch.
void AddWithFewRepeats(const Additions& additions, std::uint8_t tag) {
  constexpr int kBits = 11;
  const Keys& values = *additions.encoded;
  std::array<std::uint32_t, 1 << kBits> recent{};
  for (std::uint32_t i = 0; i < additions.rows.size(); ++i) {
    const std::uint32_t row = additions.rows[i];
    std::string* bag = additions.slots[i].tail;
    const std::uint64_t hash = (values.hashes[row] + std::hash<std::string*>()(bag)) * 0x9e3779b97f4a7c15;
    const std::uint32_t last = std::exchange(recent[hash >> (64 - kBits)], i);
    const bool repeats =
        last != i && additions.slots[last].tail == bag && SameBytes(values[additions.rows[last]], values[row]);
    if (!repeats) AddToBag(*bag, {tag, values[row], 1});
  }
}

}  // namespace

void BagAggregator::Add(const Additions& additions) {
  if (additions.encoded != nullptr) return AddWithFewRepeats(additions, tag());
  Buffer item;
  for (std::size_t i = 0; i < additions.rows.size(); ++i) {
    item.Truncate(0);
    Encode(additions, additions.rows[i], item);
    AddToBag(*additions.slots[i].tail, {tag(), item.view(), additions.Sign(additions.rows[i])});
  }
}

Column BagAggregator::Finish(Slots /*slots*/, std::span<const BagItems> bags, RowErrors& /*errors*/) {
  Column out(result());
  for (std::size_t i = 0; i < bags.size(); ++i) {
    Summarize(bags[i], out);
    if (out.size() == i) out.AppendNull();
  }
  return out;
}

void BagAggregator::Encode(const Additions& additions, std::size_t row, Buffer& item) const {
  EncodeValue(*additions.values, row, item);
}

std::unique_ptr<Aggregator> MakeAggregator(const proto::AggregateCall& call, const Type& argument, bool retracts) {
  if (call.has_user()) return MakeUserAggregator(call, argument, retracts);
  const std::string& name = call.function();
  if (name == "count") return call.distinct() ? std::make_unique<DistinctCount>(retracts) : MakeCount();
  if (name == "approx_count_distinct") return MakeApproximateCount(retracts);
  if (name == "min" || name == "max") {
    if (argument.Width() > 0 && !retracts) return MakeFixedExtreme(argument, name == "max");
    return std::make_unique<Extreme>(argument, name == "max", retracts);
  }
  const bool ordered = name.starts_with("first") || name.starts_with("last") || name == "array_agg";
  if (call.distinct() && (ordered || name == "approx_percentile")) Throw(Fault::kInvalid, "does not take DISTINCT");
  if (!ordered) return MakeNumeric(call, argument, retracts);
  const auto pick = name == "array_agg"        ? InOrder::Pick::kAll
                    : name.starts_with("last") ? InOrder::Pick::kLast
                                               : InOrder::Pick::kFirst;
  return std::make_unique<InOrder>(argument, pick, retracts);
}

double AsDouble(const Column& column, std::size_t row) {
  if (column.type().kind() == TypeKind::kDecimal)
    return DecimalToDouble(column.Get<Int128>(row), column.type().scale());
  return VisitFixedWidth(column.type(), [&]<typename T>(T) { return static_cast<double>(column.Get<T>(row)); });
}

}  // namespace weir
