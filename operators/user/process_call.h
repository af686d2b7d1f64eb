#pragma once

#include "operators/user/keyed_memory.h"
#include "runtime/user/host.h"

namespace weir {

/// One call of `process`, as docs/user-code.md has it. It owns all that it uses, so that it can be made aside.
struct ProcessCall {
  struct Input {
    /// As the function takes them, with times and watermarks if there is event time. No columns if it is not there.
    Batch rows;
    std::vector<std::int32_t> keys;
  };

  struct Answer {
    KeyedMemory::Update update;
    /// With their times and watermarks.
    std::vector<Batch> outputs;
    /// By input.
    std::array<Selection, 2> late;
  };

  KeyedMemory::Clocks clocks;
  /// No row of a timer's is dated before this, which later nodes have been promised.
  Micros passed_on = kBeginningOfTime;
  bool timed = false;
  Batch keys;
  Column states{TypeKind::kBytes};
  std::array<Input, 2> inputs;
  /// Each step's input.
  std::vector<std::uint8_t> turns;

  /// Blocks, and throws a UserError.
  Answer Make(Host& host, const std::vector<Schema>& outputs) const;
};

/// Of a key, or of a broadcast.
constexpr std::size_t kMaxUserStateBytes = 64 << 20;

}  // namespace weir
