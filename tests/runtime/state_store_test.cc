#include "runtime/state/state_store.h"

#include <gmock/gmock.h>

#include <set>

#include "runtime/state/rocks_store.h"
#include "tests/sim/fake_world.h"
#include "tests/support/scratch.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using Contents = std::map<std::string, std::string>;

Keys KeysOf(const std::vector<std::string>& texts) {
  Column column(TypeKind::kBytes);
  for (const std::string& text : texts) column.Append(text);
  return Keys::OfEncoded(Share(std::move(column)));
}

class CountingStore final : public KeyValueStore {
 public:
  CountingStore(std::shared_ptr<KeyValueStore> store, std::size_t& asked) : store_(std::move(store)), asked_(asked) {}

  void Restore(const std::vector<proto::StoreSnapshot>& snapshots, KeyGroupRange groups) override {
    store_->Restore(snapshots, groups);
  }
  void Write(const std::function<void(const Writer&)>& produce) override { store_->Write(produce); }
  void Get(const std::vector<std::string>& keys,
           const std::function<void(std::size_t, std::string_view)>& found) override {
    asked_ += keys.size();
    store_->Get(keys, found);
  }
  void Scan(std::string_view begin, std::string_view end, const Visitor& visit) override {
    store_->Scan(begin, end, visit);
  }
  std::function<proto::StoreSnapshot()> Snapshot() override { return store_->Snapshot(); }

 private:
  std::shared_ptr<KeyValueStore> store_;
  std::size_t& asked_;
};

class StateStoreTest : public testing::Test {
 protected:
  std::unique_ptr<StateStore> Open(const std::vector<proto::StoreSnapshot>& snapshots = {}, KeyGroupRange groups = {},
                                   std::int64_t memory = 1 << 30) {
    auto store = std::make_unique<StateStore>(
        scope_, [] {}, std::make_shared<CountingStore>(stores_(files_ / "shared"), keys_asked_for_),
        std::make_shared<MemoryBudget>(memory), groups);
    Family(*store);
    bool restored = false;
    store->Restore(snapshots, [&] { restored = true; });
    Await([&] { return restored; });
    return store;
  }

  static TableFamily& Family(StateStore& store) { return store.Family(0, {.has_tail = true}); }

  static void Put(StateStore& store, const std::string& key, const std::string& value) {
    *Family(store)[0]->Upsert(KeysOf({key}), RowRange(0, 1))[0].tail = value;
  }

  static Contents All(StateStore& store) {
    Contents contents;
    for (StateTable::Cursor cursor(Family(store)[0]); cursor.Next();) {
      for (std::size_t i = 0; i < cursor.keys().size(); ++i)
        EXPECT_TRUE(contents.emplace(cursor.keys()[i], *cursor.values()[i].tail).second);
    }
    return contents;
  }

  // `meanwhile` runs after the freeze, and before anything is written.
  proto::StoreSnapshot Snapshot(StateStore& store, const Action& meanwhile = [] {}) {
    std::optional<proto::StoreSnapshot> snapshot;
    store.Snapshot([&](proto::StoreSnapshot done) { snapshot = std::move(done); });
    meanwhile();
    Await([&] { return snapshot.has_value(); });
    snapshot->set_end_group(kKeyGroups);
    return *snapshot;
  }

  // As a task does between two steps.
  void Spill(StateStore& store) {
    for (store.SpillIfNeeded(); store.Spilling(); store.SpillIfNeeded()) Await([&] { return !store.Spilling(); });
    world_.RunFor(Duration(world_.Below(1000)));
  }

  std::size_t keys_asked_for() const { return keys_asked_for_; }
  void Await(const std::function<bool()>& done) { WEIR_CHECK(world_.RunUntil(done, 1min)); }
  FakeWorld& world() { return world_; }

 private:
  Scratch files_;
  std::size_t keys_asked_for_ = 0;
  FakeWorld world_{1};
  Scope scope_{world_.NewProcess()->NewExecutor(), [](const Error& error) { ADD_FAILURE() << error.what(); }};
  StoreFactory stores_ = RocksStores(files_ / "local", 8 << 20, LocalStorage());
};

TEST_F(StateStoreTest, BehavesAsAMapThroughSpillsSnapshotsAndRestores) {
  std::unique_ptr<StateStore> store = Open({}, {}, 20'000);
  Contents model;
  const auto change_some = [&] {
    for (int i = 0; i < 40; ++i) {
      const std::string key = std::to_string(world().Below(500));
      const StateTable::Entry entry = Family(*store)[0]->Find(KeysOf({key}), RowRange(0, 1))[0];
      ASSERT_EQ(entry != StateTable::kNoEntry, model.contains(key));
      if (entry != StateTable::kNoEntry && world().Below(2) == 0) {
        ASSERT_EQ(*Family(*store)[0]->View(entry).tail, model.extract(key).mapped());
        Family(*store)[0]->Erase(entry);
      } else {
        Put(*store, key, model[key] = std::string(world().Below(60), static_cast<char>('a' + i)));
      }
    }
  };
  for (int round = 0; round < 150; ++round) {
    change_some();
    if (world().Below(30) == 0) {
      Family(*store).Drop(0);
      model.clear();
    }
    if (world().Below(5) == 0) {
      const Contents at_barrier = model;
      const proto::StoreSnapshot snapshot = Snapshot(*store, change_some);
      if (world().Below(2) == 0) {
        store = Open({snapshot}, {}, 20'000);
        model = at_barrier;
      }
    }
    Spill(*store);
    ASSERT_EQ(All(*store), model) << round;
  }
}

// Keys that agree for long, or differ only in how many zeros they end with, try the order of a bulk write.
TEST_F(StateStoreTest, LargeStateKeepsWithinItsBudgetAndNewKeysCostNoReads) {
  constexpr std::int64_t kBudget = 4 << 20;
  std::unique_ptr<StateStore> store = Open({}, {}, kBudget);
  Contents model;
  const auto key_of = [](std::size_t n) {
    return std::string(n % 50 == 0 ? 200 : 3, 'k') + std::to_string(n / 4) + std::string(n % 4, '\0');
  };
  const auto append_to = [&](const std::vector<std::string>& keys) {
    const std::vector<Slot> slots = Family(*store)[0]->Upsert(KeysOf(keys), RowRange(0, keys.size()));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      ASSERT_EQ(*slots[i].tail, model[keys[i]]);
      *slots[i].tail = model[keys[i]] += std::string(world().Below(100), 'v');
    }
    Spill(*store);
    ASSERT_LE(Family(*store)[0]->ByteSize(), kBudget);
  };
  std::vector<std::string> keys(500);
  for (std::size_t next = 0; next < 100'000;) {
    for (std::string& key : keys) key = key_of(next++);
    append_to(keys);
  }
  EXPECT_LT(keys_asked_for(), 3000);
  for (int round = 0; round < 40; ++round) {
    for (std::string& key : keys) key = key_of(world().Below(110'000));
    append_to(keys);
  }
  EXPECT_GT(keys_asked_for(), 10'000);
  const Contents at_barrier = model;
  store = Open({Snapshot(*store, [&] { append_to(keys); })});
  EXPECT_TRUE(All(*store) == at_barrier);
}

TEST(KeyIndexTest, FindsWhatIsThereThroughGrowthAndRemoval) {
  // The second kind of hash puts everything into one shard.
  for (const std::uint64_t mask : {UINT32_MAX, UINT32_MAX >> 6}) {
    const auto hash_of = [&](std::uint32_t entry) { return Hash(BytesOf(entry)) & mask; };
    constexpr std::uint32_t kEntries = 150'000;
    KeyIndex index;
    for (std::uint32_t entry = 0; entry < kEntries; ++entry) index.Add(hash_of(entry), entry);
    for (std::uint32_t entry = 0; entry < kEntries; entry += 3) index.Remove(hash_of(entry), entry);
    for (std::uint32_t entry = 0; entry < kEntries; ++entry)
      ASSERT_EQ(index.Find(hash_of(entry), [&](std::uint32_t found) { return found == entry; }),
                entry % 3 == 0 ? KeyIndex::kNoEntry : entry);
  }
}

TEST_F(StateStoreTest, WhatIsBornAndFreedBetweenSnapshotsIsNeverStored) {
  const std::unique_ptr<StateStore> store = Open();
  Put(*store, "a", "1");
  store->timers().Add(5, "a");
  Family(*store)[0]->Erase(Family(*store)[0]->Find(store->timers().TakeDue(5), RowRange(0, 1))[0]);
  EXPECT_EQ(Snapshot(*store).files_size(), 0);
}

TEST_F(StateStoreTest, SnapshotUploadsOnlyTheFilesThatAreNew) {
  const std::unique_ptr<StateStore> store = Open();
  std::set<std::string> tables;
  for (const std::string key : {"a", "b"}) {
    Put(*store, key, "1");
    const proto::StoreSnapshot snapshot = Snapshot(*store);
    for (const proto::StoredFile& file : snapshot.files()) {
      if (file.local_name().ends_with(".sst")) tables.insert(file.stored_name());
    }
  }
  EXPECT_EQ(tables.size(), 2);
}

TEST_F(StateStoreTest, RescalingGivesEachKeyAndTimerToOneTask) {
  const std::unique_ptr<StateStore> whole = Open();
  for (int i = 0; i < 10'000; ++i) {
    Put(*whole, std::to_string(i), "v");
    whole->timers().Add(i % 100, std::to_string(i));
  }
  const proto::StoreSnapshot snapshot = Snapshot(*whole);
  Contents found;
  std::multiset<std::string> fired;
  for (std::uint32_t task = 0; task < 3; ++task) {
    const std::unique_ptr<StateStore> part = Open({snapshot}, KeyGroupRange::OwnedBy(task, 3));
    for (const auto& entry : All(*part))
      EXPECT_TRUE(OwnerOfKeyGroup(KeyGroupOf(Hash(entry.first)), 3) == task && found.insert(entry).second);
    while (part->timers().AnyDue(49)) {
      const Keys due = part->timers().TakeDue(49);
      for (std::size_t i = 0; i < due.size(); ++i) fired.emplace(due[i]);
    }
  }
  EXPECT_EQ(found.size(), 10'000);
  EXPECT_EQ(fired.size(), 5000);
  EXPECT_TRUE(fired.count("149") == 1 && !fired.contains("150"));
}

TEST_F(StateStoreTest, TimersOfTwoClocksStayApartThroughARestore) {
  const std::unique_ptr<StateStore> before = Open();
  for (int i = 0; i < 3000; ++i) {
    Put(*before, std::to_string(i), "v");
    (i % 3 == 0 ? before->timers() : before->second_timers()).Add(i % 3 == 0 ? 5 : 70 + i % 2, std::to_string(i));
  }
  const std::unique_ptr<StateStore> store = Open({Snapshot(*before)});
  const auto take = [](TimerQueue& timers, Micros time) {
    std::size_t count = 0;
    while (timers.AnyDue(time)) count += timers.TakeDue(time).size();
    return count;
  };
  EXPECT_EQ(store->second_timers().Earliest(), 70);
  EXPECT_EQ(take(store->second_timers(), 70), 1000);
  EXPECT_EQ(take(store->second_timers(), kEndOfTime), 1000);
  EXPECT_EQ(take(store->timers(), kEndOfTime), 1000);
  EXPECT_EQ(All(*store).size(), 3000);
}

// Stored state depends on these.
TEST(StoredFormatTest, KeysAndHashesNeverChange) {
  Column text(TypeKind::kString);
  text.Append(std::string_view("a\0", 2));
  const Keys keys = Keys::Of({1, {Repeat(TypeKind::kInt, -2, 1), Share(std::move(text))}}, RowRange(0, 2));
  EXPECT_EQ(ToHex(keys[0]), "017ffffffe016100ff0000");
  EXPECT_EQ(Hash(""), 0x2D06800538D394C2U);
  EXPECT_EQ(ToHex(KeyPrefix{258, 3, -1}.Encode()), "0102037fffffffffffffff");
}

}  // namespace
}  // namespace weir
