#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/detail/state_cell.h"
#include "weir/process.h"

// A state is a member of a KeyedProcess, and always stands for the key at hand:
//
//   weir::ValueState<std::int64_t> count_{this, "count"};
//   weir::MapState<std::string, double> prices_{this, "prices", 24h};
//
// Its name is its identity, so new code may add states and drop them, but not change the type of one. With a time to
// live, each element goes that long after it was last written, by the clock. References last for one row or timer.

namespace weir {
inline namespace v1 {

template <typename T>
class ValueState final : detail::StateCell {
 public:
  ValueState(detail::AnyKeyedProcess* owner, std::string name, std::optional<Duration> time_to_live = {})
      : StateCell(detail::Access::KeyedScopeOf(*owner), false, std::move(name),
                  "value<" + detail::SignatureOf<T>() + ">", time_to_live) {}

  const std::optional<T>& get() {
    Use();
    return value_;
  }

  void set(T value) { edit() = std::move(value); }

  /// The value, which is first set to T{} if there is none.
  T& edit() {
    Use();
    if (Expires()) stamps().assign(1, scope().clock);
    return value_ ? *value_ : value_.emplace(T{});
  }

  void clear() {
    Use();
    Reset();
  }

 private:
  std::size_t Count() const override { return value_ ? 1 : 0; }
  void Reset() override { value_.reset(); }
  void ReadContent(detail::Cursor& in) override { detail::Load(in, value_.emplace(T{})); }
  void WriteContent(detail::Buffer& out) const override { detail::Save(out, *value_); }
  void AdoptStamps() override {
    if (HasExpired(stamps()[0])) Reset();
  }

  std::optional<T> value_;
};

template <typename T>
class ListState final : detail::StateCell {
 public:
  ListState(detail::AnyKeyedProcess* owner, std::string name, std::optional<Duration> time_to_live = {})
      : StateCell(detail::Access::KeyedScopeOf(*owner), false, std::move(name),
                  "list<" + detail::SignatureOf<T>() + ">", time_to_live) {}

  const std::vector<T>& get() {
    Use();
    return elements_;
  }

  void add(T element) {
    Use();
    elements_.push_back(std::move(element));
    if (Expires()) stamps().push_back(scope().clock);
  }

  void set(std::vector<T> elements) {
    Use();
    elements_ = std::move(elements);
    if (Expires()) stamps().assign(elements_.size(), scope().clock);
  }

  void clear() {
    Use();
    Reset();
    stamps().clear();
  }

 private:
  std::size_t Count() const override { return elements_.size(); }
  void Reset() override { elements_.clear(); }
  void ReadContent(detail::Cursor& in) override { detail::Load(in, elements_); }
  void WriteContent(detail::Buffer& out) const override { detail::Save(out, elements_); }
  void AdoptStamps() override {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < elements_.size(); ++i) {
      if (HasExpired(stamps()[i])) continue;
      if (kept != i) elements_[kept] = std::move(elements_[i]);
      stamps()[kept++] = stamps()[i];
    }
    elements_.resize(kept);
    stamps().resize(kept);
  }

  std::vector<T> elements_;
};

/// `K` is any type of a field that has `<`.
template <typename K, typename V>
class MapState final : detail::StateCell {
 public:
  MapState(detail::AnyKeyedProcess* owner, std::string name, std::optional<Duration> time_to_live = {})
      : StateCell(detail::Access::KeyedScopeOf(*owner), false, std::move(name),
                  "map<" + detail::SignatureOf<K>() + "," + detail::SignatureOf<V>() + ">", time_to_live) {}

  const std::map<K, V>& get() {
    Use();
    return entries_;
  }

  /// Null if the key has no value.
  const V* find(const K& key) {
    const auto found = get().find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }

  void set(const K& key, V value) { edit(key) = std::move(value); }

  /// The key's value, which is first set to V{} if there is none.
  V& edit(const K& key) {
    Use();
    if (Expires()) written_[key] = scope().clock;
    return entries_[key];
  }

  void erase(const K& key) {
    Use();
    written_.erase(key);
    entries_.erase(key);
  }

  void clear() {
    Use();
    Reset();
  }

 private:
  std::size_t Count() const override { return entries_.size(); }
  void Reset() override {
    entries_.clear();
    written_.clear();
  }
  void ReadContent(detail::Cursor& in) override { detail::Load(in, entries_); }
  void WriteContent(detail::Buffer& out) const override { detail::Save(out, entries_); }
  void AdoptStamps() override {
    auto entry = entries_.begin();
    for (const Timestamp stamp : stamps()) {
      if (!HasExpired(stamp)) written_.emplace_hint(written_.end(), entry->first, stamp);
      entry = HasExpired(stamp) ? entries_.erase(entry) : std::next(entry);
    }
  }
  void YieldStamps() override {
    stamps().clear();
    for (const auto& [key, stamp] : written_) stamps().push_back(stamp);
  }

  std::map<K, V> entries_;
  std::map<K, Timestamp> written_;
};

/// One value for all keys, which starts as T{}. Any process function may have it, and only on_broadcast() edits it.
template <typename T>
class BroadcastState final : detail::StateCell {
 public:
  BroadcastState(detail::AnyProcess* owner, std::string name)
      : StateCell(detail::Access::ScopeOf(*owner), true, std::move(name), "value<" + detail::SignatureOf<T>() + ">",
                  std::nullopt) {}

  const T& get() const { return value_; }

  T& edit() {
    if (scope().phase != detail::Phase::kBroadcast) {
      throw Error("the broadcast state " + detail::Quoted(name()) +
                  " can be edited only in on_broadcast(), so that all tasks have the same");
    }
    return value_;
  }

 private:
  std::size_t Count() const override { return 1; }
  void Reset() override { value_ = T{}; }
  void ReadContent(detail::Cursor& in) override { detail::Load(in, value_); }
  void WriteContent(detail::Buffer& out) const override { detail::Save(out, value_); }

  T value_{};
};

}  // namespace v1
}  // namespace weir
