#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/value_codec.h"
#include "runtime/proto/checkpoint.pb.h"

namespace weir {

/// The ordered store behind one task's state. Every call blocks. Restore, Write and Snapshot are called by one thread
/// at a time; Get and Scan may run beside them once Restore or a Write has returned.
class KeyValueStore {
 public:
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;
  /// Puts a value, or without one deletes the key.
  using Writer = std::function<void(std::string_view key, std::optional<std::string_view> value)>;

  virtual ~KeyValueStore() = default;

  /// Starts from the part of these snapshots that lies in `groups`.
  virtual void Restore(const std::vector<proto::StoreSnapshot>& snapshots, KeyGroupRange groups) = 0;

  /// Applies what `produce` gives its writer: different keys, in ascending order. It may scan the store meanwhile.
  virtual void Write(const std::function<void(const Writer&)>& produce) = 0;

  /// Calls `found` with the index and the value of each key that is there.
  virtual void Get(const std::vector<std::string>& keys,
                   const std::function<void(std::size_t, std::string_view)>& found) = 0;

  /// Visits the keys from `begin` up to `end` in order, while `visit` returns true.
  virtual void Scan(std::string_view begin, std::string_view end, const Visitor& visit) = 0;

  /// Pins the present contents. The result makes them durable, and may run beside later writes. It must have
  /// returned, and its checkpoint must have completed, before the next snapshot, which builds on it.
  virtual std::function<proto::StoreSnapshot()> Snapshot() = 0;
};

/// A stored key starts with its key group (2 bytes), its family of tables (1) and its table's number (8), so that
/// they sort in that order. Then comes the encoded key.
struct KeyPrefix {
  static constexpr std::size_t kSize = 11;

  std::uint32_t group = 0;
  std::uint8_t family = 0;
  std::int64_t number = INT64_MIN;

  static KeyPrefix Of(std::string_view stored_key);
  std::string Encode() const;

  /// The least key after all that have this prefix.
  std::string End() const { return KeyPrefix{group, family, number + 1}.Encode(); }
};

}  // namespace weir
