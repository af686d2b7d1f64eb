#include "runtime/state/state_store.h"

namespace weir {
namespace {

// Adding up the tables' sizes costs about as much as a batch for each this many of them.
constexpr std::size_t kTablesPerCheck = 512;

// Shares of the budget. From the first on, changes are written early, so that from the second on there are pages to
// free without waiting.
constexpr double kFlushAbove = 0.6;
constexpr double kEvictAbove = 0.875;
constexpr std::int64_t kEvictedBytesPerStep = 4 << 20;

// The first key of each table in each group, and each group's earliest timers.
std::vector<KeyPrefix> ListTables(KeyValueStore& store, KeyGroupRange groups) {
  std::vector<KeyPrefix> found;
  const std::string end = KeyPrefix{groups.end}.Encode();
  for (std::string from = KeyPrefix{groups.begin}.Encode(); !from.empty() && from < end;) {
    store.Scan(std::exchange(from, {}), end, [&](std::string_view key, std::string_view) {
      const KeyPrefix& prefix = found.emplace_back(KeyPrefix::Of(key));
      from = prefix.family == TimerQueue::kFamily         ? KeyPrefix{prefix.group + 1}.Encode()
             : prefix.family == TimerQueue::kSecondFamily ? KeyPrefix{prefix.group, TimerQueue::kFamily}.Encode()
                                                          : prefix.End();
      return false;
    });
  }
  return found;
}

}  // namespace

const std::shared_ptr<StateTable>& TableFamily::operator[](std::int64_t number) {
  std::shared_ptr<StateTable>& table = tables_[number];
  if (!table) table = std::make_shared<StateTable>(layout_, owner_.store_.get(), id_, number);
  return table;
}

void TableFamily::Drop(std::int64_t number) {
  const auto found = tables_.find(number);
  if (found == tables_.end()) return;
  if (auto deletion = found->second->Deletion()) owner_.Enqueue(std::move(deletion));
  tables_.erase(found);
}

StateStore::StateStore(const Scope& scope, Action wake, std::shared_ptr<KeyValueStore> store,
                       std::shared_ptr<MemoryBudget> budget, KeyGroupRange groups)
    : scope_(scope),
      store_(std::move(store)),
      account_(std::move(budget)),
      groups_(groups),
      queue_(scope, [wake = std::move(wake)](std::size_t) { wake(); }),
      timers_(*store_),
      second_timers_(*store_, TimerQueue::kSecondFamily) {}

// Closing a database waits for its threads and its disk.
StateStore::~StateStore() {
  scope_.executor()->RunAside(Lane::kBlocking, [store = std::move(store_)] {});
}

TableFamily& StateStore::Family(std::uint8_t id, ValueLayout layout) {
  return families_.try_emplace(id, *this, id, layout).first->second;
}

void StateStore::Restore(std::vector<proto::StoreSnapshot> snapshots, Action done) {
  if (snapshots.empty()) return done();
  scope_.Compute(
      Lane::kBlocking,
      [store = store_, groups = groups_, snapshots = std::move(snapshots)] {
        store->Restore(snapshots, groups);
        return ListTables(*store, groups);
      },
      [this, done = std::move(done)](const std::vector<KeyPrefix>& found) {
        for (const KeyPrefix& prefix : found) {
          prefix.family == TimerQueue::kFamily ? timers_.MarkStored(prefix)
          : prefix.family == TimerQueue::kSecondFamily
              ? second_timers_.MarkStored(prefix)
              : families_.at(prefix.family)[prefix.number]->MarkStored(prefix.group);
        }
        done();
      });
}

void StateStore::Snapshot(std::function<void(proto::StoreSnapshot)> done) {
  Flush();
  auto upload = std::make_shared<std::function<proto::StoreSnapshot()>>();
  Enqueue([upload](KeyValueStore& store) { *upload = store.Snapshot(); },
          [this, upload, done = std::move(done)] { scope_.Compute(Lane::kBlocking, std::move(*upload), done); });
}

void StateStore::SpillIfNeeded() {
  if (spilling_ || checks_to_skip_-- > 0) return;
  std::vector<StateTable*> tables;
  std::size_t pinned = 0;
  std::size_t filters = 0;
  auto bytes = static_cast<std::int64_t>(timers_.ByteSize() + second_timers_.ByteSize());
  ForEachTable([&](StateTable& table) {
    if (table.HasCursor()) return void(pinned += table.ByteSize());
    tables.push_back(&table);
    bytes += static_cast<std::int64_t>(table.ByteSize());
    filters += table.FilterBytes();
  });
  checks_to_skip_ = tables.size() / kTablesPerCheck;
  grown_since_flush_ += std::max<std::int64_t>(bytes - std::exchange(last_bytes_, bytes), 0);
  account_.Set(bytes + static_cast<std::int64_t>(pinned));
  const double pressure = account_.Pressure(bytes);
  const bool flushing = flushes_written_ < flushes_;
  if (pressure > kEvictAbove && std::cmp_greater(filters * 3, bytes)) {
    for (StateTable* table : tables) table->DropFilter();
  }
  if (pressure > 1) {
    // A good part at once, or the next batch would have to wait again.
    spilling_ = !Evict(bytes / 4, tables) && (flushing || Flush());
    checks_to_skip_ = 0;
    return;
  }
  if (pressure > kFlushAbove && !flushing && grown_since_flush_ * 3 > bytes) Flush();
  if (pressure > kEvictAbove && may_evict_) may_evict_ = Evict(std::min(bytes / 16, kEvictedBytesPerStep), tables);
}

bool StateStore::IsShortOfMemory() const { return account_.Pressure(last_bytes_) > kFlushAbove; }

// Round the tables like the hand of a clock. The first round may only find that all pages have been used.
bool StateStore::Evict(std::int64_t bytes, const std::vector<StateTable*>& tables) {
  for (std::size_t visits = 0; !tables.empty() && visits <= 2 * tables.size(); ++visits, ++next_to_evict_) {
    if (tables[next_to_evict_ % tables.size()]->Evict(bytes)) return true;
  }
  return false;
}

void StateStore::Enqueue(std::function<void(KeyValueStore&)> job, Action done) {
  queue_.Push([store = store_, job = std::move(job)] { job(*store); }, std::move(done));
}

// Returns whether there was anything to write.
bool StateStore::Flush() {
  grown_since_flush_ = 0;
  bool any_timers = false;
  for (TimerQueue* timers : {&timers_, &second_timers_}) {
    auto write = timers->Freeze();
    any_timers = any_timers || write;
    if (write) Enqueue(std::move(write), [timers] { timers->Written(); });
  }
  auto frozen = std::make_shared<FrozenTables>();
  ForEachTable([&](StateTable& table) {
    // Only a spill meets a cursor, and it leaves that table alone.
    if (!table.HasCursor()) table.Freeze(flushes_ + 1, *frozen);
  });
  if (!any_timers && frozen->empty()) return false;
  Enqueue([frozen](KeyValueStore& store) { frozen->WriteTo(store); },
          [this, frozen, flush = ++flushes_] {
            // Not sooner, as an operator may be reading a page that has been replaced.
            *frozen = {};
            ForEachTable([&](StateTable& table) { table.Written(flush); });
            flushes_written_ = flush;
            spilling_ = false;
            may_evict_ = true;
          });
  return true;
}

void StateStore::ForEachTable(const std::function<void(StateTable&)>& visit) {
  for (const auto& family : families_) {
    for (const auto& table : family.second.tables()) visit(*table.second);
  }
}

}  // namespace weir
