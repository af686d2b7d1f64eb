#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/data/batch.h"

namespace weir {

// The one encoding of values as bytes, for keys and for state. Stored state depends on it, so it can never change.
//
// Two encodings compare, byte by byte, as their values do, with NULL first:
//   NULL             0
//   any other value  1, then:
//     integer kinds  big-endian, at the type's width, with the sign bit flipped; a boolean is one byte
//     double         the same for its bits, all flipped if it is negative; -0 is 0, and there is one NaN
//     string, bytes  the bytes, with 0 written as 0 255; then 0 0
//     array, map     1 and the element (or key and value), for each; then 0
//     row            its fields

void EncodeValue(const Column& column, std::size_t row, Buffer& out);
void DecodeValue(ByteReader& in, Column& into);

/// Each row of `columns`, or those given, as one value of a bytes column.
Column EncodeRows(std::span<const ColumnPtr> columns, std::size_t rows);
Column EncodeRows(std::span<const ColumnPtr> columns, Rows rows);

struct Collation {
  bool descending = false;
  bool nulls_last = false;
};

/// The same, but only to compare: each column sorts by its collation. Each value ends in `spare` bytes of anything.
Column EncodeForSorting(std::span<const ColumnPtr> columns, std::span<const Collation> collations, std::size_t rows,
                        std::size_t spare);

/// Appends one encoded row to `columns`.
void DecodeRow(std::string_view encoded, std::span<Column> columns);

/// The same for each value of a bytes column.
void DecodeRows(const Column& encoded, std::span<Column> columns);

/// Keys hash to this many groups, and a task owns a range of them. It can never change either.
constexpr std::uint32_t kKeyGroups = 1024;

constexpr std::uint32_t KeyGroupOf(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 54); }
constexpr std::uint32_t OwnerOfKeyGroup(std::uint32_t group, std::uint32_t tasks) { return group * tasks / kKeyGroups; }

/// The groups from `begin` up to, but not including, `end`.
struct KeyGroupRange {
  std::uint32_t begin = 0;
  std::uint32_t end = kKeyGroups;

  static constexpr KeyGroupRange OwnedBy(std::uint32_t task, std::uint32_t tasks) {
    return {(task * kKeyGroups + tasks - 1) / tasks, ((task + 1) * kKeyGroups + tasks - 1) / tasks};
  }
  bool Overlaps(KeyGroupRange other) const { return begin < other.end && other.begin < end; }
  bool operator==(const KeyGroupRange&) const = default;
};

/// Encoded keys with their hashes.
struct Keys {
  ColumnPtr encoded;
  std::vector<std::uint64_t> hashes;

  static Keys Of(const Batch& batch, Rows key_columns);
  static Keys OfEncoded(ColumnPtr encoded);

  /// Makes a key one of many that belong to another, by putting it in the same group.
  void PlaceWith(std::size_t row, std::uint64_t owner_hash) {
    constexpr std::uint64_t kBelowGroup = UINT64_MAX / kKeyGroups;
    hashes[row] = (owner_hash & ~kBelowGroup) | (hashes[row] & kBelowGroup);
  }

  std::string_view operator[](std::size_t row) const { return encoded->GetString(row); }
  std::size_t size() const { return hashes.size(); }
};

}  // namespace weir
