#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "weir/detail/scope.h"
#include "weir/detail/stored.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// One named state of the key at hand. It is decoded when it is first used, and otherwise copied as it was stored.
class StateCell {
 public:
  StateCell(const StateCell&) = delete;
  StateCell& operator=(const StateCell&) = delete;

  /// Takes up a key's state, or the broadcast state. States that no cell is named for are dropped.
  static void ReadAll(std::string_view bytes, const std::vector<StateCell*>& cells, Timers& event, Timers& clock) {
    event.Clear();
    clock.Clear();
    for (StateCell* cell : cells) cell->Forget();
    if (bytes.empty()) return;
    Cursor in(bytes);
    CheckVersion(in);
    event.Read(in);
    clock.Read(in);
    while (!in.AtEnd()) {
      const std::string_view name = in.GetSized();
      const auto fingerprint = in.Get<std::uint32_t>();
      const Timestamp oldest = in.Get<std::uint8_t>() != 0 ? in.Get<Timestamp>() : kNever;
      const std::string_view content = in.Take(in.Get<std::uint32_t>());
      for (StateCell* cell : cells) {
        if (cell->name_ == name) cell->Take(fingerprint, oldest, content);
      }
    }
  }

  /// Returns when the next element expires.
  static Timestamp WriteAll(Buffer& out, const std::vector<StateCell*>& cells, const Timers& event,
                            const Timers& clock) {
    const std::size_t start = out.size();
    out.Put(kStoredVersion);
    event.Write(out);
    clock.Write(out);
    const std::size_t end_of_timers = out.size();
    Timestamp expiry = kNever;
    for (StateCell* cell : cells) expiry = std::min(expiry, cell->Write(out));
    if (out.size() == end_of_timers && event.empty() && clock.empty()) out.Truncate(start);
    return expiry;
  }

  /// After this it has no view of the stored bytes.
  void Decode() {
    if (decoded_) return;
    decoded_ = true;
    Reset();
    stamps_.clear();
    if (content_.empty()) return;
    Cursor in(content_);
    ReadContent(in);
    if (!time_to_live_) return;
    if (oldest_ == kNever) {
      stamps_.assign(Count(), scope_.clock);
    } else {
      Load(in, stamps_);
      if (stamps_.size() != Count()) Cursor::Damaged();
    }
    AdoptStamps();
  }

 protected:
  StateCell(Scope& scope, bool broadcast, std::string name, std::string signature, std::optional<Duration> time_to_live)
      : scope_(scope),
        name_(std::move(name)),
        signature_(std::move(signature)),
        fingerprint_(FingerprintOf(signature_)),
        time_to_live_(time_to_live) {
    scope.RequireUndescribed(name_);
    if (time_to_live && (*time_to_live <= Duration::zero() || *time_to_live > kLongestDuration)) {
      throw Error("the time to live of the state " + Quoted(name_) + " must be above 0, and at most 1,000 years");
    }
    std::vector<StateCell*>& cells = broadcast ? scope.broadcast_states : scope.keyed_states;
    for (const StateCell* other : cells) {
      if (other->name_ == name_) throw Error("two states are named " + Quoted(name_));
    }
    cells.push_back(this);
  }
  virtual ~StateCell() = default;

  /// Comes before each use of a key's state.
  void Use() {
    if (!scope_.HasKeyAtHand()) scope_.RequireKeyAtHand(("the state " + Quoted(name_)).c_str());
    if (!decoded_) Decode();
  }

  const Scope& scope() const { return scope_; }
  const std::string& name() const { return name_; }
  bool Expires() const { return time_to_live_.has_value(); }
  bool HasExpired(Timestamp stamp) const { return stamp <= scope_.clock - *time_to_live_; }

  /// With a time to live, when each element was written.
  std::vector<Timestamp>& stamps() { return stamps_; }

 private:
  virtual std::size_t Count() const = 0;
  virtual void Reset() = 0;
  virtual void ReadContent(Cursor& in) = 0;
  virtual void WriteContent(Buffer& out) const = 0;
  /// Drops the elements whose stamps have expired.
  virtual void AdoptStamps() {}
  /// Brings `stamps` up to date, if the state keeps its own.
  virtual void YieldStamps() {}

  void Forget() {
    decoded_ = false;
    content_ = {};
    oldest_ = kNever;
  }

  void Take(std::uint32_t fingerprint, Timestamp oldest, std::string_view content) {
    if (fingerprint != fingerprint_) {
      throw Error("the state " + Quoted(name_) + " was stored with another type than its present " + signature_ +
                  "; change it back, or start it empty under a new name, or the whole node with --drop-state");
    }
    oldest_ = oldest;
    content_ = content;
  }

  Timestamp Write(Buffer& out) {
    const bool was_stamped = oldest_ != kNever;
    if (!content_.empty() && (Expires() ? !was_stamped || HasExpired(oldest_) : was_stamped)) Decode();
    if (decoded_ ? Count() == 0 : content_.empty()) return kNever;
    if (decoded_ && Expires()) YieldStamps();
    if (decoded_) oldest_ = Expires() ? *std::min_element(stamps_.begin(), stamps_.end()) : kNever;
    out.PutSized(name_);
    out.Put(fingerprint_);
    out.Put(Expires());
    if (Expires()) out.Put(oldest_);
    out.Put(std::uint32_t{0});
    const std::size_t start = out.size();
    decoded_ ? WriteContent(out) : out.Append(content_);
    if (decoded_ && Expires()) Save(out, stamps_);
    const auto size = static_cast<std::uint32_t>(out.size() - start);
    std::memcpy(out.At(start - sizeof size), &size, sizeof size);
    return Expires() ? oldest_ + *time_to_live_ : kNever;
  }

  Scope& scope_;
  std::string name_;
  std::string signature_;
  std::uint32_t fingerprint_;
  std::optional<Duration> time_to_live_;
  bool decoded_ = false;
  std::string_view content_;
  Timestamp oldest_ = kNever;
  std::vector<Timestamp> stamps_;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir
