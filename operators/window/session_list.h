#pragma once

#include <string>
#include <vector>

#include "operators/window/window_results.h"

namespace weir {

/// One session of one key.
struct Session {
  /// From its first row to its last row plus the gap.
  Bounds bounds;
  /// Whether its result is out, as it now stands.
  bool reported = false;
  /// Its aggregates' state.
  std::string fixed;
  std::string bag;
  /// The result last emitted under these bounds, if it may have to be retracted.
  std::string emitted;

  Slot slot() { return {fixed.data(), &bag}; }
};

/// A key's sessions, in the order of time, as the tail of its value. Each record ends with its own size, so that the
/// latest, which new rows touch, are reached without reading the others.
class SessionList {
 public:
  explicit SessionList(std::string& bytes) : bytes_(bytes) {}

  /// Removes the sessions that end at `time` or later, and appends them to `out`.
  void TakeFrom(Micros time, std::vector<Session>& out);

  /// Removes the sessions that end before `time`, and appends them to `out`.
  void TakeBefore(Micros time, std::vector<Session>& out);

  void Append(const Session& session) { Write(session, bytes_); }
  void Prepend(std::span<const Session> sessions);

  bool empty() const { return bytes_.empty(); }
  /// Requires a session.
  Micros FirstEnd() const;

 private:
  static void Write(const Session& session, std::string& out);

  std::string& bytes_;
};

}  // namespace weir
