#pragma once

#include <functional>
#include <optional>

#include "runtime/state/key_value_store.h"
#include "runtime/task/plan_view.h"

namespace weir {

/// Builds the JSON object for one piece of state.
class StateEntry {
 public:
  /// `kind` says what the piece is, as in "window" or "timer".
  explicit StateEntry(std::string_view kind);

  StateEntry& Time(std::string_view field, Micros time);
  StateEntry& Number(std::string_view field, std::int64_t number);
  /// `encoded` is a row of `schema` in the encoding of value_codec.h.
  StateEntry& Row(std::string_view field, const Schema& schema, std::string_view encoded);
  StateEntry& Json(std::string_view field, std::string_view json);

  std::string ToJson() const { return text_ + "}"; }

 private:
  std::string text_;
};

/// Says what one node's stored state means, for `weir state inspect`.
class StateReader {
 public:
  using Sink = std::function<void(const StateEntry&)>;

  virtual ~StateReader() = default;

  virtual std::optional<Micros> Watermark(const proto::NodeState& /*state*/) const { return std::nullopt; }

  /// Describes one entry of the node's store. `key` is without its prefix.
  virtual void Describe(KeyPrefix prefix, std::string_view key, std::string_view value, const Sink& sink) = 0;
};

}  // namespace weir
