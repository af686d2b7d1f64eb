#pragma once

#include <list>

#include "runtime/data/batch.h"
#include "runtime/proto/activity.pb.h"

namespace weir {

/// Counts the rows on one output of a task, and keeps the last few for whoever asks. They are always kept, as the rows
/// that people look for, such as a late one, have passed by the time that they look. Not thread-safe.
class RecentRows {
 public:
  static constexpr std::size_t kKept = 32;

  /// These copy no row: they hold on to the batch, until it is pushed out or trimmed.
  void Add(const Batch& batch, Micros now);
  void Add(const Batch& batch, Rows rows, Micros now);

  /// Only counts rows. Add at least kKept next.
  void Skip(std::size_t rows) { rows_ += static_cast<std::int64_t>(rows); }

  /// Copies what it keeps of each batch, and lets go of the rest.
  void Trim();

  void Report(proto::NodeActivity::Flow& flow) const;
  void Sample(const Schema& schema, std::size_t most, std::uint32_t port, proto::RowSample& sample) const;

 private:
  struct Piece {
    Batch batch;
    Selection rows;
    Micros seen = 0;
  };

  void Keep(Piece piece, std::size_t of_rows);

  std::list<Piece> pieces_;
  std::size_t kept_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace weir
