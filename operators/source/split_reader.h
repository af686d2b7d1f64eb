#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "operators/source/source.pb.h"
#include "runtime/data/batch.h"
#include "runtime/expr/function.h"
#include "runtime/proto/checkpoint.pb.h"

namespace weir {

/// The records of one block, in order. Each has a row; that of a malformed one holds anything.
struct Records {
  /// Where a record is. Lines count from 0 at the start of the block.
  struct Origin {
    std::uint32_t line = 0;
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };

  /// A column for each of the source's ReadColumns that is used. In a changelog, a row is its key's new row
  /// unless its kind is a delete.
  Batch batch;
  /// In order, and at most one for a row.
  RowErrors malformed;
  std::vector<Origin> origins;
  /// What the origins point into. Null if the records never were text.
  std::shared_ptr<const Buffer> text;
  std::int64_t lines = 0;
};

/// A piece of a split, cut at the end of a record.
struct Block {
  /// Thread-safe. Blocks are decoded side by side, so that one large file uses every core.
  std::function<Records()> decode;
  /// Where the next block starts.
  std::string next_position;
  /// Set where the split starts, or starts again: the lines before this block.
  std::optional<std::int64_t> lines_before;
  /// The split was emptied, and nothing that was read of it counts toward this block.
  bool starts_again = false;
  /// It only moves the position, so a silent split stays so.
  bool is_empty = false;
  /// For a split whose records can vanish, as in a compacted topic: where to go on after so many of the block's.
  std::function<std::string(std::size_t records)> position_after;
};

struct ReadResult {
  /// Absent if the split has nothing now.
  std::optional<Block> block;
  /// If so, whether it will never have more.
  bool ended = false;
  /// If it has nothing now: whether records are known to be on their way, so that it is not silent.
  bool behind = false;
  /// The records after this block, if it can tell.
  std::optional<std::int64_t> lag;
  /// As it ends: the splits that carry on from it.
  std::vector<proto::Split> successors;
};

/// Reads one split from its stored position. Calls may block, and come one at a time, from any thread.
class SplitReader {
 public:
  virtual ~SplitReader() = default;
  virtual ReadResult Read() = 0;

  // The rest do not block, and are thread-safe.

  /// Whether it waits for a network, and so must not take a core's thread.
  virtual bool IsRemote() const { return false; }

  /// Comes first. `arrived` may be called from any thread when a silent split has records again.
  virtual void Watch(const std::function<void()>& /*arrived*/) {}

  /// No restart will go back before this position.
  virtual void Confirm(const std::string& /*position*/) {}
};

/// Must not block: a reader opens its split when it is first read.
using ReaderFactory = std::function<std::unique_ptr<SplitReader>(const proto::Split&)>;

}  // namespace weir
