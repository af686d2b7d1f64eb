#include "operators/aggregate/aggregation.h"

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t kCompactedSizeAt = sizeof(std::int64_t);
constexpr std::size_t kSmallBagBytes = 128;

BagItems WithTag(BagItems items, std::size_t tag) {
  return std::ranges::equal_range(items, tag, {}, [](const BagItem& item) { return std::size_t{item.tag}; });
}

}  // namespace

Aggregation::Aggregation(const proto::Aggregates& settings) : results_(settings.results()) {
  for (const proto::AggregateCall& call : settings.calls()) {
    Part& part = parts_.emplace_back();
    if (call.has_argument()) part.argument.emplace(call.argument());
    if (call.has_filter()) part.filter.emplace(call.filter());
    part.aggregator = MakeAggregator(call, part.argument ? part.argument->type() : Type(), settings.retracts());
    part.name = call.has_argument() ? call.argument().text() : call.function();
    layout_.has_tail = layout_.has_tail || part.aggregator->FixedBytes() == 0;
  }
  layout_.fixed_bytes = kCompactedSizeAt + (layout_.has_tail ? sizeof(std::uint64_t) : 0);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    parts_[i].aggregator->PlaceAt(layout_.fixed_bytes, static_cast<std::uint8_t>(i));
    layout_.fixed_bytes += parts_[i].aggregator->FixedBytes();
  }
}

Aggregation::Input Aggregation::Prepare(const Batch& batch, Micros now) {
  Input input{.batch = batch};
  for (Part& part : parts_) {
    const ColumnPtr& filter =
        input.filters.emplace_back(part.filter ? part.filter->Evaluate(batch, now, input.errors) : nullptr);
    RowErrors errors;
    input.arguments.push_back(part.argument ? part.argument->Evaluate(batch, now, errors) : nullptr);
    for (RowError& error : errors) {
      if (!filter || filter->IsTrue(error.row)) input.errors.push_back(std::move(error));
    }
  }
  SortErrors(input.errors);
  return input;
}

void Aggregation::Add(const Input& input, Rows rows, Slots slots) {
  for (std::size_t i = 0; i < rows.size(); ++i)
    Store(slots[i].fixed, RowsIn(slots[i]) + (IsRetraction(input.batch.KindAt(rows[i])) ? -1 : 1));
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    Aggregator& aggregator = *parts_[index].aggregator;
    const Column* values = input.arguments[index].get();
    const Column* filter = input.filters[index].get();
    const bool skips_nulls = values != nullptr && values->MayHaveNulls() && !aggregator.KeepsNulls();
    if (filter == nullptr && !skips_nulls) {
      aggregator.Add({input.batch, values, input.sequence, rows, slots});
      continue;
    }
    Selection counted;
    std::vector<Slot> targets;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if ((filter != nullptr && !filter->IsTrue(rows[i])) || (skips_nulls && values->IsNull(rows[i]))) continue;
      counted.push_back(rows[i]);
      targets.push_back(slots[i]);
    }
    aggregator.Add({input.batch, values, input.sequence, counted, targets});
  }
  CompactGrownBags(slots);
}

void Aggregation::Merge(Slots into, Slots from) {
  for (std::size_t i = 0; i < into.size(); ++i) {
    Store(into[i].fixed, RowsIn(into[i]) + RowsIn(from[i]));
    if (layout_.has_tail) into[i].tail->append(*from[i].tail);
  }
  for (Part& part : parts_) part.aggregator->Merge(into, from);
  CompactGrownBags(into);
}

// Each time that a bag has doubled, so that the cost is spread over its rows.
void Aggregation::CompactGrownBags(Slots slots) const {
  if (!layout_.has_tail) return;
  std::vector<BagItem> all;
  std::vector<BagItem> own;
  for (const Slot& slot : slots) {
    if (slot.tail->size() <= 2 * Load<std::uint64_t>(slot.fixed + kCompactedSizeAt) + kSmallBagBytes) continue;
    all.clear();
    ReadBag(*slot.tail, all);
    std::string compacted;
    for (std::size_t tag = 0; tag < parts_.size(); ++tag) {
      const BagItems items = WithTag(all, tag);
      own.assign(items.begin(), items.end());
      parts_[tag].aggregator->Prune(own);
      for (const BagItem& item : own) AddToBag(compacted, item);
    }
    Store<std::uint64_t>(slot.fixed + kCompactedSizeAt, compacted.size());
    *slot.tail = std::move(compacted);
  }
}

std::vector<ColumnPtr> Aggregation::Finish(Slots slots, Micros now, RowErrors& errors) {
  std::vector<BagItem> items;
  std::vector<std::size_t> starts{0};
  for (std::size_t i = 0; layout_.has_tail && i < slots.size(); ++i) {
    ReadBag(*slots[i].tail, items);
    starts.push_back(items.size());
  }
  Batch values{.rows = slots.size()};
  std::vector<BagItems> bags(starts.size() - 1);
  for (std::size_t tag = 0; tag < parts_.size(); ++tag) {
    for (std::size_t i = 0; i < bags.size(); ++i)
      bags[i] = WithTag(BagItems(items).subspan(starts[i], starts[i + 1] - starts[i]), tag);
    RowErrors own;
    values.columns.push_back(Share(parts_[tag].aggregator->Finish(slots, bags, own)));
    for (const RowError& error : own)
      errors.push_back({error.row, fmt::format("{}: {}", parts_[tag].name, error.reason)});
  }
  return results_.Evaluate(values, now, errors);
}

}  // namespace weir
