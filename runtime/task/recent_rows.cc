#include "runtime/task/recent_rows.h"

#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"

namespace weir {
namespace {

constexpr std::size_t kMaxRowBytes = 4 << 10;

void Describe(const Schema& schema, const Batch& batch, std::uint32_t index, proto::RowSample::Row& row) {
  const std::string json = RowToJson(schema, batch, index);
  row.set_json(RepairUtf8(std::string_view(json).substr(0, kMaxRowBytes)));
  row.set_cut(json.size() > kMaxRowBytes);
  if (batch.kinds) row.set_kind(std::string(ToString(batch.KindAt(index))));
  if (!batch.times) return;
  row.set_time(batch.times->Get<Micros>(index));
  if (row.time() < batch.WatermarkAt(index)) row.set_watermark(batch.WatermarkAt(index));
}

}  // namespace

void RecentRows::Add(const Batch& batch, Micros now) {
  const std::size_t count = std::min(batch.rows, kKept);
  Keep({batch, RowRange(batch.rows - count, count), now}, batch.rows);
}

void RecentRows::Add(const Batch& batch, Rows rows, Micros now) {
  const Rows last = rows.last(std::min(rows.size(), kKept));
  Keep({batch, {last.begin(), last.end()}, now}, rows.size());
}

void RecentRows::Keep(Piece piece, std::size_t of_rows) {
  rows_ += static_cast<std::int64_t>(of_rows);
  bytes_ += static_cast<std::int64_t>(piece.batch.ByteSize() * of_rows / piece.batch.rows);
  kept_ += piece.rows.size();
  pieces_.push_back(std::move(piece));
  for (; kept_ - pieces_.front().rows.size() >= kKept; pieces_.pop_front()) kept_ -= pieces_.front().rows.size();
}

void RecentRows::Trim() {
  for (Piece& piece : pieces_) {
    if (piece.rows.size() == piece.batch.rows) continue;
    piece.batch = piece.batch.Take(piece.rows);
    piece.rows = RowRange(0, piece.batch.rows);
  }
}

void RecentRows::Report(proto::NodeActivity::Flow& flow) const {
  flow.set_rows(rows_);
  flow.set_bytes(bytes_);
}

// The rows that it keeps have no gap, as a batch that is kept in part pushes out all before it.
void RecentRows::Sample(const Schema& schema, std::size_t most, std::uint32_t port, proto::RowSample& sample) const {
  std::size_t after = kept_;
  for (const Piece& piece : pieces_) {
    for (const std::uint32_t index : piece.rows) {
      if (--after >= std::min(most, kKept)) continue;
      proto::RowSample::Row& row = *sample.add_rows();
      row.set_port(port);
      row.set_number(rows_ - static_cast<std::int64_t>(after));
      row.set_seen(piece.seen);
      Describe(schema, piece.batch, index, row);
    }
  }
}

}  // namespace weir
