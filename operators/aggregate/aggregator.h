#pragma once

#include <memory>
#include <span>

#include "operators/aggregate/aggregate.pb.h"
#include "operators/aggregate/bag.h"
#include "runtime/data/value_codec.h"
#include "runtime/expr/function.h"
#include "runtime/state/slot.h"

namespace weir {

using Slots = std::span<const Slot>;
using BagItems = std::span<const BagItem>;

/// Rows to add: `rows[i]` of the batch goes to `slots[i]`.
struct Additions {
  const Batch& batch;
  /// Null for count(*).
  const Column* values;
  /// The arrival number of the batch's first row.
  std::uint64_t sequence;
  Rows rows;
  Slots slots;
  /// The values as keys, for an aggregate that IgnoresRepeats.
  const Keys* encoded = nullptr;

  /// -1 for a retraction.
  std::int64_t Sign(std::size_t row) const { return IsRetraction(batch.KindAt(row)) ? -1 : 1; }
};

/// One aggregate function, over many keys' states at a time. A state is either some fixed bytes, which start as
/// zeros, or items in the slot's bag.
class Aggregator {
 public:
  explicit Aggregator(Type result) : result_(std::move(result)) {}
  virtual ~Aggregator() = default;

  const Type& result() const { return result_; }

  /// 0 for one that uses the bag.
  virtual std::size_t FixedBytes() const { return 0; }
  virtual bool KeepsNulls() const { return false; }
  virtual bool DependsOnOrder() const { return false; }
  /// Whether its items are its values, and it is all one how often a value comes.
  virtual bool IgnoresRepeats() const { return false; }

  virtual void Add(const Additions& additions) = 0;
  virtual void Merge(Slots /*into*/, Slots /*from*/) {}

  /// Drops items that can no longer change the result.
  virtual void Prune(std::vector<BagItem>& /*items*/) const {}

  /// `bags` has this aggregate's items for each slot, if it uses the bag.
  virtual Column Finish(Slots slots, std::span<const BagItems> bags, RowErrors& errors) = 0;

  void PlaceAt(std::size_t offset, std::uint8_t tag) {
    offset_ = offset;
    tag_ = tag;
  }

 protected:
  char* StateIn(const Slot& slot) const { return slot.fixed + offset_; }
  std::uint8_t tag() const { return tag_; }

 private:
  Type result_;
  std::size_t offset_ = 0;
  std::uint8_t tag_ = 0;
};

/// An aggregate whose state is in the bag.
class BagAggregator : public Aggregator {
 public:
  using Aggregator::Aggregator;

  void Add(const Additions& additions) final;
  Column Finish(Slots slots, std::span<const BagItems> bags, RowErrors& errors) override;

 protected:
  /// A row's item. By default its value, so that items are in the order of their values.
  virtual void Encode(const Additions& additions, std::size_t row, Buffer& item) const;

  /// Appends the result for one key, or nothing for NULL.
  virtual void Summarize(BagItems /*items*/, Column& /*out*/) const {}
};

/// Throws an invalid-input error if the function does not take such an argument.
std::unique_ptr<Aggregator> MakeAggregator(const proto::AggregateCall& call, const Type& argument, bool retracts);

// The parts of MakeAggregator. Those of fixed size see each row once; only counts and exact sums can retract it.
std::unique_ptr<Aggregator> MakeCount();
std::unique_ptr<Aggregator> MakeSum(const Type& argument, bool average);
std::unique_ptr<Aggregator> MakeFixedExtreme(const Type& argument, bool greatest);
std::unique_ptr<Aggregator> MakeSpread(bool sample, bool root);
std::unique_ptr<Aggregator> MakeApproximateCount(bool retracts);
std::unique_ptr<Aggregator> MakeApproximatePercentile(double fraction);

/// A value of any numeric column.
double AsDouble(const Column& column, std::size_t row);

}  // namespace weir
