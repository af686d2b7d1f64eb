#include "operators/aggregate/user_aggregator.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "runtime/expr/type_parser.h"
#include "runtime/user/host.h"

namespace weir {
namespace {

// Merging costs a call for one key, so it waits until there is enough to merge.
constexpr std::size_t kMostAccumulators = 32;
// An item without bytes is a tally, so an accumulator, which may be empty, has this ahead of it.
constexpr std::string_view kMark = "a";

// Some values, each in one of `count` groups.
struct Groups {
  std::size_t count = 0;
  std::vector<std::int32_t> of_values;
};

// The bag has an accumulator for each batch that brought rows. A function cannot take a row back or know that it has
// seen one, so with retractions or DISTINCT the bag has the rows themselves, which are added up for each result.
class UserAggregator final : public Aggregator {
 public:
  UserAggregator(const proto::AggregateCall& call, Type arguments, bool retracts)
      : Aggregator(ParseType(call.user_result())),
        arguments_(std::move(arguments)),
        distinct_(call.distinct()),
        keeps_rows_(retracts || call.distinct()),
        host_(call.user(), Host::Start{{arguments_.children()}}) {}

  void Add(const Additions& additions) override {
    if (additions.rows.empty()) return;
    if (keeps_rows_) return KeepRows(additions);
    boost::unordered_flat_map<const std::string*, std::int32_t> numbers;
    std::vector<std::string*> bags;
    Groups groups;
    for (const Slot& slot : additions.slots) {
      const auto [number, is_new] = numbers.try_emplace(slot.tail, bags.size());
      if (is_new) bags.push_back(slot.tail);
      groups.of_values.push_back(number->second);
    }
    groups.count = bags.size();
    Column rows(arguments_);
    rows.AppendRows(*additions.values, additions.rows);
    const Column accumulators = Accumulate(groups, rows);
    for (std::size_t i = 0; i < bags.size(); ++i)
      AddToBag(*bags[i], {tag(), std::string(kMark).append(accumulators.GetString(i)), 1});
  }

  void Prune(std::vector<BagItem>& items) const override {
    if (keeps_rows_ || items.size() < kMostAccumulators) return;
    Groups groups;
    const BagItems bag = items;
    const Column accumulators = Gather({&bag, 1}, groups);
    merged_ = std::string(kMark).append(MergeInHost(groups, accumulators, false).GetString(0));
    items = {{tag(), merged_, 1}};
  }

  Column Finish(Slots /*slots*/, std::span<const BagItems> bags, RowErrors& /*errors*/) override {
    Groups groups;
    Column items = Gather(bags, groups);
    if (keeps_rows_ && groups.count > 0) {
      items = Accumulate(groups, items);
      const Selection each = RowRange(0, groups.count);
      groups.of_values.assign(each.begin(), each.end());
    }
    const Column results = groups.count > 0 ? MergeInHost(groups, items, true) : Column(result());
    Column all(result());
    std::size_t next = 0;
    for (const BagItems bag : bags) HasRows(bag) ? all.AppendRange(results, next++, 1) : all.AppendNull();
    return all;
  }

 private:
  static bool HasRows(BagItems bag) {
    return std::ranges::any_of(bag, [](const BagItem& item) { return item.count > 0; });
  }

  void KeepRows(const Additions& additions) const {
    Buffer item;
    for (std::size_t i = 0; i < additions.rows.size(); ++i) {
      item.Truncate(0);
      EncodeValue(*additions.values, additions.rows[i], item);
      AddToBag(*additions.slots[i].tail, {tag(), item.view(), additions.Sign(additions.rows[i])});
    }
  }

  // The rows or the accumulators of the bags that have any.
  Column Gather(std::span<const BagItems> bags, Groups& groups) const {
    Column values(keeps_rows_ ? arguments_ : TypeKind::kBytes);
    for (const BagItems bag : bags) {
      if (!HasRows(bag)) continue;
      for (const BagItem& item : bag) {
        for (std::int64_t copy = 0; copy < std::min(item.count, distinct_ ? 1 : INT64_MAX); ++copy)
          keeps_rows_ ? DecodeRow(item.bytes, {&values, 1}) : values.Append(item.bytes.substr(kMark.size()));
      }
      groups.of_values.resize(values.size(), static_cast<std::int32_t>(groups.count++));
    }
    return values;
  }

  static WireWriter RequestFor(std::string_view call, const Groups& groups) {
    WireWriter request(call);
    request.Int(static_cast<std::int64_t>(groups.count)).Array(groups.of_values);
    return request;
  }

  Column Ask(const WireWriter& request, const Type& type, std::size_t count) const {
    return host_.Call(
        request, [&](WireReader& answer) { return answer.Values(type, count, "its result"); }, kQuickCall);
  }

  Column Accumulate(const Groups& groups, const Column& rows) const {
    WireWriter request = RequestFor("add", groups);
    request.Int(static_cast<std::int64_t>(rows.size()));
    for (std::size_t i = 0; i < arguments_.children().size(); ++i) request.Values(rows.child(i));
    return Ask(request, TypeKind::kBytes, groups.count);
  }

  Column MergeInHost(const Groups& groups, const Column& accumulators, bool finishes) const {
    return Ask(RequestFor("merge", groups).Values(accumulators).Int(finishes ? 1 : 0),
               finishes ? result() : TypeKind::kBytes, groups.count);
  }

  Type arguments_;
  bool distinct_;
  bool keeps_rows_;
  mutable Host host_;
  // What the last Prune's item points into.
  mutable std::string merged_;
};

}  // namespace

std::unique_ptr<Aggregator> MakeUserAggregator(const proto::AggregateCall& call, const Type& arguments, bool retracts) {
  return std::make_unique<UserAggregator>(call, arguments, retracts);
}

}  // namespace weir
