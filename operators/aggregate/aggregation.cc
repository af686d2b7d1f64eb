#include "operators/aggregate/aggregation.h"

#include <algorithm>
#include <map>

namespace weir {
namespace {

constexpr std::size_t kSmallBagBytes = 128;

BagItems WithTag(BagItems items, std::size_t tag) {
  return std::ranges::equal_range(items, tag, {}, [](const BagItem& item) { return std::size_t{item.tag}; });
}

using Places = std::map<std::string, std::size_t>;

std::size_t PlaceOf(const proto::Expression& expression, Places& places, std::vector<Program>& programs) {
  const auto [place, is_new] = places.try_emplace(IdentityOf(expression), programs.size());
  if (is_new) programs.emplace_back(expression);
  return place->second;
}

// Some rows, each with its slot.
struct Picked {
  Selection rows;
  std::vector<Slot> slots;
};

template <typename Predicate>
Picked Pick(Rows rows, Slots slots, Predicate wanted) {
  Picked picked{Selection(rows.size()), std::vector<Slot>(rows.size())};
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    picked.rows[count] = rows[i];
    picked.slots[count] = slots[i];
    count += wanted(rows[i]) ? 1 : 0;
  }
  picked.rows.resize(count);
  picked.slots.resize(count);
  return picked;
}

}  // namespace

Aggregation::Aggregation(const proto::Aggregates& settings, bool compacts)
    : results_(settings.results()), compacts_(compacts) {
  Places argument_places;
  Places filter_places;
  for (const proto::AggregateCall& call : settings.calls()) {
    Part& part = parts_.emplace_back();
    if (call.has_argument()) part.argument = PlaceOf(call.argument(), argument_places, arguments_);
    if (call.has_filter()) part.filter = PlaceOf(call.filter(), filter_places, filters_);
    part.aggregator =
        MakeAggregator(call, part.argument ? arguments_[*part.argument].type() : Type(), settings.retracts());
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
  for (Program& filter : filters_) input.filters.push_back(filter.Evaluate(batch, now, input.errors));
  for (std::size_t argument = 0; argument < arguments_.size(); ++argument) {
    RowErrors errors;
    input.arguments.push_back(arguments_[argument].Evaluate(batch, now, errors));
    for (RowError& error : errors) {
      const auto needs_it = [&](const Part& part) {
        return part.argument == argument && (!part.filter || input.filters[*part.filter]->IsTrue(error.row));
      };
      if (std::ranges::any_of(parts_, needs_it)) input.errors.push_back(std::move(error));
    }
  }
  SortErrors(input.errors);
  return input;
}

void Aggregation::Add(const Input& input, Rows rows, Slots slots) {
  const RowKind* kinds = input.batch.kinds ? input.batch.kinds->Values<RowKind>() : nullptr;
  for (std::size_t i = 0; i < rows.size(); ++i)
    Store(slots[i].fixed, RowsIn(slots[i]) + (kinds != nullptr && IsRetraction(kinds[rows[i]]) ? -1 : 1));
  std::vector<Picked> filtered;
  filtered.reserve(input.filters.size());
  for (const ColumnPtr& filter : input.filters)
    filtered.push_back(Pick(rows, slots, [&](std::uint32_t row) { return filter->IsTrue(row); }));
  input.encoded.resize(arguments_.size());
  for (const Part& part : parts_) {
    Additions additions{input.batch, part.argument ? input.arguments[*part.argument].get() : nullptr, input.sequence,
                        part.filter ? filtered[*part.filter].rows : rows,
                        part.filter ? filtered[*part.filter].slots : slots};
    Picked present;
    if (additions.values != nullptr && additions.values->MayHaveNulls() && !part.aggregator->KeepsNulls()) {
      present =
          Pick(additions.rows, additions.slots, [&](std::uint32_t row) { return !additions.values->IsNull(row); });
      additions.rows = present.rows;
      additions.slots = present.slots;
    }
    if (part.argument && part.aggregator->IgnoresRepeats()) {
      Keys& encoded = input.encoded[*part.argument];
      if (!encoded.encoded)
        encoded = Keys::OfEncoded(Share(EncodeRows({&input.arguments[*part.argument], 1}, input.batch.rows)));
      additions.encoded = &encoded;
    }
    part.aggregator->Add(additions);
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
void Aggregation::CompactGrownBags(Slots slots) {
  if (!layout_.has_tail || !compacts_) return;
  for (const Slot& slot : slots) {
    if (HasGrown(slot, kSmallBagBytes)) Compact(slot);
  }
}

void Aggregation::Compact(const Slot& slot) {
  all_items_.clear();
  ReadBag(*slot.tail, all_items_);
  std::string compacted;
  for (std::size_t tag = 0; tag < parts_.size(); ++tag) {
    const BagItems items = WithTag(all_items_, tag);
    own_items_.assign(items.begin(), items.end());
    parts_[tag].aggregator->Prune(own_items_);
    for (const BagItem& item : own_items_) AddToBag(compacted, item);
  }
  Store<std::uint64_t>(slot.fixed + kCompactedSizeAt, compacted.size());
  *slot.tail = std::move(compacted);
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
