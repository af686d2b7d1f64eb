#include "runtime/state/state_store.h"

namespace weir {
namespace {

// Adding up the tables' sizes costs about as much as a batch for each this many of them.
constexpr std::size_t kTablesPerCheck = 512;

// The first key of each table in each group, and each group's earliest timer.
std::vector<KeyPrefix> ListTables(KeyValueStore& store, KeyGroupRange groups) {
  std::vector<KeyPrefix> found;
  const std::string end = KeyPrefix{groups.end}.Encode();
  for (std::string from = KeyPrefix{groups.begin}.Encode(); !from.empty() && from < end;) {
    store.Scan(std::exchange(from, {}), end, [&](std::string_view key, std::string_view) {
      const KeyPrefix& prefix = found.emplace_back(KeyPrefix::Of(key));
      from = prefix.family == TimerQueue::kFamily ? KeyPrefix{prefix.group + 1}.Encode() : prefix.End();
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
      timers_(*store_) {}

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
                                               : families_.at(prefix.family)[prefix.number]->MarkStored(prefix.group);
        }
        done();
      });
}

void StateStore::Snapshot(std::function<void(proto::StoreSnapshot)> done) {
  Flush(nullptr);
  auto upload = std::make_shared<std::function<proto::StoreSnapshot()>>();
  Enqueue([upload](KeyValueStore& store) { *upload = store.Snapshot(); },
          [this, upload, done = std::move(done)] { scope_.Compute(Lane::kBlocking, std::move(*upload), done); });
}

void StateStore::SpillIfNeeded() {
  if (spilling_ || checks_to_skip_-- > 0) return;
  std::size_t tables = 0;
  std::size_t pinned = 0;
  std::size_t freeable = timers_.ByteSize();
  ForEachTable([&](StateTable& table) {
    (table.HasCursor() ? pinned : freeable) += table.ByteSize();
    ++tables;
  });
  checks_to_skip_ = tables / kTablesPerCheck;
  account_.Set(static_cast<std::int64_t>(pinned + freeable));
  if (!account_.ShouldFree(static_cast<std::int64_t>(freeable))) return;
  spilling_ = true;
  Flush([this] {
    ForEachTable([](StateTable& table) {
      if (!table.HasCursor()) table.Evict();
    });
    spilling_ = false;
    checks_to_skip_ = 0;
  });
}

void StateStore::Enqueue(std::function<void(KeyValueStore&)> job, Action done) {
  queue_.Push([store = store_, job = std::move(job)] { job(*store); }, std::move(done));
}

void StateStore::Flush(Action done) {
  if (auto job = timers_.Freeze()) Enqueue(std::move(job), [this] { timers_.Written(); });
  auto pages_held = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  ForEachTable([&](StateTable& table) {
    if (table.HasCursor()) return;  // Only a spill meets a cursor, and it leaves that table alone.
    if (auto job = table.Freeze(*pages_held)) Enqueue(std::move(job));
  });
  ++flushes_in_flight_;
  queue_.Push(nullptr, [this, pages_held, done = std::move(done)] {
    pages_held->clear();
    if (--flushes_in_flight_ == 0 && !spilling_) ForEachTable([](StateTable& table) { table.ForgetDeleted(); });
    if (done) done();
  });
}

void StateStore::ForEachTable(const std::function<void(StateTable&)>& visit) {
  for (const auto& family : families_) {
    for (const auto& table : family.second.tables()) visit(*table.second);
  }
}

}  // namespace weir
