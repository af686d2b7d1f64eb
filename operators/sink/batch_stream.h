#pragma once

#include <functional>

#include "runtime/data/batch.h"

namespace weir {

// Batches one after another, each as its size and its frame. Checkpoints hold such files, so this can never change.

inline void AppendBatch(const Batch& batch, std::string& out) {
  std::string frame;
  EncodeBatch({.rows = batch.rows, .columns = batch.columns, .kinds = batch.kinds}, frame);
  AppendSized(out, frame);
}

/// Finds them again, in bytes that come in any pieces.
class BatchScanner {
 public:
  BatchScanner(Schema schema, std::function<void(const Batch&)> take)
      : schema_(std::move(schema)), take_(std::move(take)) {}

  void Scan(std::string_view piece) {
    unread_ += piece;
    ByteReader in(unread_);
    while (in.rest().size() >= sizeof(std::uint32_t) &&
           in.rest().size() - sizeof(std::uint32_t) >= Load<std::uint32_t>(in.rest().data()))
      take_(DecodeBatch(in.ReadSized(), schema_));
    unread_.erase(0, unread_.size() - in.rest().size());
  }

 private:
  Schema schema_;
  std::function<void(const Batch&)> take_;
  std::string unread_;
};

}  // namespace weir
