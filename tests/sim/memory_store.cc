#include "tests/sim/memory_store.h"

#include <map>

#include "runtime/state/stored_file.h"

namespace weir {
namespace {

class MemoryStore final : public KeyValueStore, public std::enable_shared_from_this<MemoryStore> {
 public:
  MemoryStore(std::shared_ptr<Storage> storage, std::string shared_dir, IdSource new_id)
      : storage_(std::move(storage)), shared_dir_(std::move(shared_dir)), new_id_(std::move(new_id)) {}

  void Restore(const std::vector<proto::StoreSnapshot>& snapshots, KeyGroupRange groups) override {
    for (const proto::StoreSnapshot& snapshot : snapshots) {
      const std::string path = FindStoredFile(*storage_, shared_dir_, snapshot.files(0));
      CheckStoredFile(path, snapshot.files(0), storage_->DigestOf(path));
      const std::string bytes = storage_->Read(path);
      for (ByteReader in(bytes); !in.empty();) {
        const std::string key(in.ReadSized());
        const std::string_view value = in.ReadSized();
        if (const std::uint32_t group = KeyPrefix::Of(key).group; groups.Overlaps({group, group + 1}))
          entries_[key] = value;
      }
      // As with RocksDB, the next checkpoints then need the file of an earlier one.
      const bool whole = KeyGroupRange{snapshot.first_group(), snapshot.end_group()} == groups;
      whole ? void(last_ = snapshot) : void(changed_ = true);
    }
  }

  void Write(const std::function<void(const Writer&)>& produce) override {
    std::string last;
    produce([&](std::string_view key, std::optional<std::string_view> value) {
      WEIR_CHECK(std::exchange(last, key) < key);
      value ? void(entries_[std::string(key)] = *value) : void(entries_.erase(std::string(key)));
      changed_ = true;
    });
  }

  void Get(const std::vector<std::string>& keys,
           const std::function<void(std::size_t, std::string_view)>& found) override {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (const auto entry = entries_.find(keys[i]); entry != entries_.end()) found(i, entry->second);
    }
  }

  // The visitor may write, and as with RocksDB the scan does not see that.
  void Scan(std::string_view begin, std::string_view end, const Visitor& visit) override {
    const std::vector<std::pair<std::string, std::string>> range(entries_.lower_bound(begin),
                                                                 entries_.lower_bound(end));
    for (const auto& [key, value] : range) {
      if (!visit(key, value)) return;
    }
  }

  std::function<proto::StoreSnapshot()> Snapshot() override {
    if (!std::exchange(changed_, false)) return [snapshot = last_] { return snapshot; };
    std::string bytes;
    for (const auto& [key, value] : entries_) {
      AppendSized(bytes, key);
      AppendSized(bytes, value);
    }
    return [self = shared_from_this(), bytes] { return self->Upload(bytes); };
  }

 private:
  proto::StoreSnapshot Upload(const std::string& bytes) {
    proto::StoreSnapshot snapshot;
    proto::StoredFile& stored = *snapshot.add_files();
    stored.set_stored_name(new_id_());
    stored.set_size(bytes.size());
    stored.set_checksum(Hash(bytes));
    const std::unique_ptr<WritableFile> file = storage_->Create(shared_dir_ + "/" + stored.stored_name());
    file->Append(bytes);
    file->Sync();
    storage_->SyncFolder(shared_dir_);
    return last_ = snapshot;
  }

  std::shared_ptr<Storage> storage_;
  std::string shared_dir_;
  IdSource new_id_;
  std::map<std::string, std::string, std::less<>> entries_;
  bool changed_ = false;
  proto::StoreSnapshot last_;
};

}  // namespace

StoreFactory MemoryStores(const std::shared_ptr<Storage>& storage, const IdSource& new_id) {
  return [=](const std::string& shared_dir) { return std::make_shared<MemoryStore>(storage, shared_dir, new_id); };
}

}  // namespace weir
