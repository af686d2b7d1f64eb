#pragma once

#include "runtime/base/hash.h"
#include "runtime/state/rocks_store.h"

namespace weir {

/// Stands in for RocksDB, whose own threads no seed can steer. A snapshot is one file in `storage`.
StoreFactory MemoryStores(const std::shared_ptr<Storage>& storage, const IdSource& new_id);

}  // namespace weir
