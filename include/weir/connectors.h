#pragma once

#include <string>
#include <vector>

#include "weir/function.h"

namespace weir {
inline namespace v1 {

enum class Read { kMore, kEnded };

/// A source of rows of T. `Position` is how far a split has been read. It starts as Position{}, and is in checkpoints.
template <typename T, typename Position = std::int64_t>
class Source : public Function {
 public:
  /// The names of its splits. Each is an ordered input with its own watermark, and is read by one task.
  virtual std::vector<std::string> splits() { return {"all"}; }

  /// Emits the next rows, a few thousand at most or none if there are none now, and moves `position` past them.
  /// It must give the same rows again from the same position, and should not block.
  virtual Read read(const std::string& split, Position& position, Emitter<T>& out) = 0;

  /// Whether read() never gives kEnded. It is asked before open().
  virtual bool endless() const { return false; }
};

/// What a row does to its table: +I, -U, +U or -D. A stream that never revises has only kInsert.
enum class Change : std::uint8_t { kInsert, kUpdateBefore, kUpdateAfter, kDelete };

/// A sink that gets each row at least once.
template <typename T>
class Sink : public Function {
 public:
  virtual void write(const T& row, Change change) = 0;

  /// Comes at a checkpoint. When it returns, all that was written must be safe.
  virtual void flush() {}
};

/// A sink that gets each row exactly once. Tasks write and prepare; the coordinator commits and aborts.
template <typename T>
class TwoPhaseSink : public Function {
 public:
  /// Adds the row to a transaction that readers do not see yet. No other transaction of the job has its name.
  virtual void write(const std::string& transaction, const T& row, Change change) = 0;

  /// Comes at a checkpoint. Makes the transaction safe from a crash, and returns what commit() needs.
  virtual std::string prepare(const std::string& transaction) = 0;

  /// Publishes it, once the checkpoint is complete. After a failure it comes again, and must then do no harm.
  virtual void commit(const std::string& prepared) = 0;

  /// Removes all that was written and is not committed. It comes while no task runs.
  virtual void abort() = 0;
};

}  // namespace v1
}  // namespace weir
