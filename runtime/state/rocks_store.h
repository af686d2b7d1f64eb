#pragma once

#include <memory>
#include <string>

#include "runtime/state/key_value_store.h"
#include "runtime/storage/storage.h"

namespace weir {

/// Makes stores whose snapshots put their files in `shared_dir`. Thread-safe.
using StoreFactory = std::function<std::shared_ptr<KeyValueStore>(const std::string& shared_dir)>;

/// Stores in RocksDB, each in its own folder under `local_dir`, which it makes when first written and removes when
/// destroyed. Together they keep their blocks and write buffers to about `memory_bytes`.
StoreFactory RocksStores(const std::string& local_dir, std::size_t memory_bytes,
                         const std::shared_ptr<Storage>& storage);

}  // namespace weir
