#include "runtime/state/rocks_store.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/write_buffer_manager.h>

#include <filesystem>
#include <map>

#include "runtime/base/hash.h"
#include "runtime/state/stored_file.h"

namespace weir {
namespace {

// What one Write has beyond this goes straight into a table file, which is cheaper than the way through a memtable.
constexpr std::size_t kMemtableWriteBytes = 256 << 10;
constexpr std::size_t kTableFileBytes = 256 << 20;

rocksdb::Slice ToSlice(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

bool IsTable(const std::string& name) { return name.ends_with(".sst"); }

void Check(const rocksdb::Status& status) {
  if (!status.ok())
    Throw(status.IsCorruption() ? Fault::kPermanent : Fault::kTransient, "the state store failed: {}",
          status.ToString());
}

// RocksDB's own log grows with every flush, and its failures reach us as statuses.
class SilentLogger final : public rocksdb::Logger {
 public:
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/, va_list /*arguments*/) override {}
};

struct SharedMemory {
  std::shared_ptr<rocksdb::Cache> blocks;
  std::shared_ptr<rocksdb::WriteBufferManager> write_buffers;
};

rocksdb::Options MakeOptions(const SharedMemory& memory) {
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = memory.blocks;
  tables.cache_index_and_filter_blocks = true;
  tables.checksum = rocksdb::kXXH3;
  tables.block_size = 8 << 10;
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // In small parts, so that a filter that falls out of a small cache is cheap to read again.
  tables.partition_filters = true;
  tables.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.write_buffer_manager = memory.write_buffers;
  options.create_if_missing = true;
  options.info_log = std::make_shared<SilentLogger>();
  options.compression = rocksdb::kLZ4Compression;
  // Every write spans all key groups, so levels would rewrite everything each time. The tables in front spare most
  // reads.
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.level0_file_num_compaction_trigger = 12;
  options.level0_slowdown_writes_trigger = 32;
  options.level0_stop_writes_trigger = 48;
  options.write_buffer_size = 8 << 20;
  options.bytes_per_sync = 2 << 20;
  options.avoid_flush_during_shutdown = true;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_file_opening_threads = 1;
  // Every snapshot copies the manifest, and space reserved ahead would fill a small disk.
  options.max_manifest_file_size = 64 << 10;
  options.allow_fallocate = false;
  return options;
}

// Takes the keys of one Write.
class SortedLoad {
 public:
  SortedLoad(std::function<rocksdb::DB&()> open, std::string path) : open_(std::move(open)), path_(std::move(path)) {}

  void Add(rocksdb::Slice key, std::optional<std::string_view> value) {
    if (!file_) {
      Check(value ? batch_.Put(key, ToSlice(*value)) : batch_.Delete(key));
      if (batch_.GetDataSize() > kMemtableWriteBytes) StartFile();
      return;
    }
    Check(value ? file_->Put(key, ToSlice(*value)) : file_->Delete(key));
    if (file_->FileSize() > kTableFileBytes) Finish();
  }

  void Finish() {
    if (file_) {
      Check(file_->Finish());
      file_.reset();
      rocksdb::IngestExternalFileOptions options;
      options.move_files = true;
      options.write_global_seqno = false;
      Check(open_().IngestExternalFile({path_}, options));
    } else if (batch_.Count() > 0) {
      rocksdb::WriteOptions options;
      options.disableWAL = true;  // Recovery is from snapshots alone.
      Check(open_().Write(options, &batch_));
    }
  }

 private:
  struct Replayer final : rocksdb::WriteBatch::Handler {
    explicit Replayer(rocksdb::SstFileWriter& into) : file(into) {}
    void Put(const rocksdb::Slice& key, const rocksdb::Slice& value) override { Check(file.Put(key, value)); }
    void Delete(const rocksdb::Slice& key) override { Check(file.Delete(key)); }

    rocksdb::SstFileWriter& file;
  };

  void StartFile() {
    // The file stays in the page cache, as it is read for its checksum next.
    const rocksdb::Options options = open_().GetOptions();
    file_.emplace(rocksdb::EnvOptions(options), options, open_().DefaultColumnFamily(), false);
    Check(file_->Open(path_));
    Replayer replayer(*file_);
    Check(batch_.Iterate(&replayer));
    batch_.Clear();
  }

  std::function<rocksdb::DB&()> open_;
  std::string path_;
  rocksdb::WriteBatch batch_;
  std::optional<rocksdb::SstFileWriter> file_;
};

class RocksStore final : public KeyValueStore, public std::enable_shared_from_this<RocksStore> {
 public:
  RocksStore(const std::string& local_dir, std::string shared_dir, SharedMemory memory,
             std::shared_ptr<Storage> storage)
      : folder_(local_dir + "/" + id_),
        shared_dir_(std::move(shared_dir)),
        memory_(std::move(memory)),
        storage_(std::move(storage)) {}

  ~RocksStore() override {
    db_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void Restore(const std::vector<proto::StoreSnapshot>& snapshots, KeyGroupRange groups) override {
    for (const proto::StoreSnapshot& snapshot : snapshots) {
      if (KeyGroupRange{snapshot.first_group(), snapshot.end_group()} == groups) {
        db_ = OpenCopy(snapshot, folder_ + "/live");
        last_ = snapshot;
      } else {
        CopyGroups(*OpenCopy(snapshot, folder_ + "/old"), groups);
        std::filesystem::remove_all(folder_ + "/old");
      }
    }
  }

  void Write(const std::function<void(const Writer&)>& produce) override {
    const auto open = [this]() -> rocksdb::DB& {
      if (!db_) db_ = Open(folder_ + "/live");
      changed_ = true;
      return *db_;
    };
    SortedLoad load(open, folder_ + "/loading.sst");
    produce([&](std::string_view key, std::optional<std::string_view> value) { load.Add(ToSlice(key), value); });
    load.Finish();
  }

  void Get(const std::vector<std::string>& keys,
           const std::function<void(std::size_t, std::string_view)>& found) override {
    const std::vector<rocksdb::Slice> slices(keys.begin(), keys.end());
    std::vector<rocksdb::PinnableSlice> values(keys.size());
    std::vector<rocksdb::Status> statuses(keys.size());
    db_->MultiGet({}, db_->DefaultColumnFamily(), keys.size(), slices.data(), values.data(), statuses.data());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (statuses[i].IsNotFound()) continue;
      Check(statuses[i]);
      found(i, values[i].ToStringView());
    }
  }

  void Scan(std::string_view begin, std::string_view end, const Visitor& visit) override {
    if (db_) ScanIn(*db_, begin, end, visit);
  }

  std::function<proto::StoreSnapshot()> Snapshot() override {
    if (!std::exchange(changed_, false)) return [snapshot = last_] { return snapshot; };
    const std::string pinned = fmt::format("{}/{}", folder_, ++snapshots_);
    rocksdb::Checkpoint* created = nullptr;
    Check(rocksdb::Checkpoint::Create(db_.get(), &created));
    Check(std::unique_ptr<rocksdb::Checkpoint>(created)->CreateCheckpoint(pinned));
    return [self = shared_from_this(), pinned] { return self->Upload(pinned); };
  }

 private:
  static void ScanIn(rocksdb::DB& db, std::string_view begin, std::string_view end, const Visitor& visit) {
    const rocksdb::Slice bound = ToSlice(end);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bound;
    const std::unique_ptr<rocksdb::Iterator> entry(db.NewIterator(options));
    for (entry->Seek(ToSlice(begin));
         entry->Valid() && visit(entry->key().ToStringView(), entry->value().ToStringView());)
      entry->Next();
    Check(entry->status());
  }

  std::unique_ptr<rocksdb::DB> Open(const std::string& path) const {
    std::filesystem::create_directories(path);
    rocksdb::DB* db = nullptr;
    Check(rocksdb::DB::Open(MakeOptions(memory_), path, &db));
    return std::unique_ptr<rocksdb::DB>(db);
  }

  // RocksDB never writes into a file that it finds when it opens, so links to a checkpoint's files are safe.
  std::unique_ptr<rocksdb::DB> OpenCopy(const proto::StoreSnapshot& snapshot, const std::string& path) const {
    for (const proto::StoredFile& file : snapshot.files()) {
      const std::string stored = FindStoredFile(*storage_, shared_dir_, file);
      const std::string local = path + "/" + file.local_name();
      storage_->Download(stored, local);
      CheckStoredFile(stored, file, LocalStorage()->DigestOf(local));
    }
    return Open(path);
  }

  void CopyGroups(rocksdb::DB& from, KeyGroupRange groups) {
    Write([&](const Writer& write) {
      ScanIn(from, KeyPrefix{groups.begin}.Encode(), KeyPrefix{groups.end}.Encode(),
             [&](std::string_view key, std::string_view value) {
               write(key, value);
               return true;
             });
    });
  }

  proto::StoreSnapshot Upload(const std::string& pinned) {
    std::map<std::string, proto::StoredFile> uploaded;
    for (const proto::StoredFile& file : last_.files()) uploaded[file.local_name()] = file;
    proto::StoreSnapshot snapshot;
    for (const auto& entry : std::filesystem::directory_iterator(pinned)) {
      const std::string name = entry.path().filename();
      if (!IsTable(name) && name != "CURRENT" && !name.starts_with("MANIFEST")) continue;
      proto::StoredFile& file = *snapshot.add_files();
      if (IsTable(name) && uploaded.contains(name)) {
        file = uploaded[name];
        continue;
      }
      // Two databases restored from one checkpoint give the same names to different files.
      file.set_local_name(name);
      file.set_stored_name(fmt::format("{}-{}-{}", id_, NameOf(pinned), name));
      const FileDigest digest = LocalStorage()->DigestOf(entry.path());
      file.set_size(digest.size);
      file.set_checksum(digest.checksum);
      storage_->Upload(entry.path(), shared_dir_ + "/" + file.stored_name());
    }
    storage_->SyncFolder(shared_dir_);
    std::filesystem::remove_all(pinned);
    return last_ = snapshot;
  }

  const std::string id_ = RandomHex(8);
  const std::string folder_;
  const std::string shared_dir_;
  const SharedMemory memory_;
  const std::shared_ptr<Storage> storage_;
  std::unique_ptr<rocksdb::DB> db_;
  bool changed_ = false;
  std::uint64_t snapshots_ = 0;
  proto::StoreSnapshot last_;
};

}  // namespace

StoreFactory RocksStores(const std::string& local_dir, std::size_t memory_bytes,
                         const std::shared_ptr<Storage>& storage) {
  const SharedMemory memory{rocksdb::NewLRUCache(memory_bytes / 4 * 3, 2),
                            std::make_shared<rocksdb::WriteBufferManager>(memory_bytes / 4)};
  return [=](const std::string& shared_dir) {
    return std::make_shared<RocksStore>(local_dir, shared_dir, memory, storage);
  };
}

}  // namespace weir
