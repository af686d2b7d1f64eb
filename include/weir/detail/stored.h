#pragma once

#include "weir/detail/bytes.h"
#include "weir/detail/type.h"

// The stored format, version 1. Checkpoints and savepoints hold these bytes, so every later release must open them.
// Numbers are little-endian. A varint has 7 bits a byte, the lowest first. Times are int64 microseconds since 1970.
//
// A key's state, and the broadcast state, are empty if they hold nothing. Otherwise:
//
//   uint8   the version
//   varint  the number of timers of event time, and then each time, ascending
//   varint  the same for timers of the clock
//   then, to the end, each state that holds something:
//     varint  the size of its name, and then the name
//     uint32  the fingerprint of its type
//     uint8   1 if it is stamped, as those with a time to live are; then the time of its oldest stamp
//     uint32  the size of its content, and then the content
//
// The content of a ValueState<T> or a BroadcastState<T> is a T, that of a ListState<T> a vector of T, and that of a
// MapState<K, V> a map. If it is stamped, a vector of times follows: when each element was last written.
// window_process.h describes the state of windows.
//
// An accumulator of an aggregate function, and the position of a source, are the version, a fingerprint and a value.
//
//   bool                  uint8
//   integer, double       as in memory
//   Timestamp; Date       a time; int32 days since 1970
//   Decimal               int128 units
//   std::string, Bytes    varint size, and the bytes
//   std::optional         uint8 1 and the value, or uint8 0
//   std::vector           varint size, and the elements
//   std::map              varint size, and each key and value, by ascending key
//   struct, std::tuple    the fields
//
// A fingerprint is the 32-bit FNV-1a hash of a signature such as "map<bigint,row<id:string,note:string?>>", in which
// `?` marks an optional. A state's signature is within "value<>", "list<>" or "map<,>".

namespace weir {
inline namespace v1 {
namespace detail {

inline constexpr std::uint8_t kStoredVersion = 1;

inline void CheckVersion(Cursor& in) {
  if (const int version = in.Get<std::uint8_t>(); version != kStoredVersion) {
    throw Error("a state was stored in version " + std::to_string(version) +
                " of the format, which this library cannot read; build it with the headers of a later Weir");
  }
}

inline std::string SignatureOf(const Type& type) {
  std::string inner;
  for (const Type& child : type.children) {
    inner += (inner.empty() ? "" : ",") + (child.name.empty() ? "" : child.name + ":") + SignatureOf(child);
  }
  const std::string word = type.spelling.substr(0, type.spelling.find('<'));
  return (word == type.spelling ? word : word + "<" + inner + ">") + (type.optional ? "?" : "");
}

template <typename T>
std::string SignatureOf() {
  return SignatureOf(TypeOf<T>());
}

inline std::uint32_t FingerprintOf(std::string_view signature) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : signature) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 16777619U;
  return hash;
}

template <typename T>
void Save(Buffer& out, const T& value) {
  static_assert(!std::is_same_v<T, std::string_view>, "a std::string_view cannot be kept in a state; use std::string");
  if constexpr (Plain<T> || std::is_same_v<T, bool>) {
    out.Put(value);
  } else if constexpr (std::is_same_v<T, Date>) {
    out.Put(static_cast<std::int32_t>(value.time_since_epoch().count()));
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, Bytes>) {
    out.PutSized({reinterpret_cast<const char*>(value.data()), value.size()});
  } else if constexpr (kIs<T, std::optional>) {
    out.Put(value.has_value());
    if (value) Save(out, *value);
  } else if constexpr (kIs<T, std::vector>) {
    out.PutVarint(value.size());
    for (const auto& element : value) Save<typename T::value_type>(out, element);
  } else if constexpr (kIs<T, std::map>) {
    out.PutVarint(value.size());
    for (const auto& [key, element] : value) {
      Save(out, key);
      Save(out, element);
    }
  } else if constexpr (Record<T>) {
    ForEachField(value, [&](const auto& field) { Save(out, field); });
  }
}

/// Overwrites `value`, but for members that are not in WEIR_FIELDS.
template <typename T>
void Load(Cursor& in, T& value) {
  if constexpr (Plain<T>) {
    value = in.Get<T>();
  } else if constexpr (std::is_same_v<T, bool>) {
    value = in.Get<std::uint8_t>() != 0;
  } else if constexpr (std::is_same_v<T, Date>) {
    value = Date(std::chrono::days(in.Get<std::int32_t>()));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.GetSized();
  } else if constexpr (std::is_same_v<T, Bytes>) {
    const std::string_view bytes = in.GetSized();
    const auto* first = reinterpret_cast<const std::byte*>(bytes.data());
    value.assign(first, first + bytes.size());
  } else if constexpr (kIs<T, std::optional>) {
    value.reset();
    if (in.Get<std::uint8_t>() != 0) Load(in, value.emplace(typename T::value_type{}));
  } else if constexpr (kIs<T, std::vector>) {
    value.clear();
    const std::size_t count = in.GetCount();
    value.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      typename T::value_type element{};
      Load(in, element);
      value.push_back(std::move(element));
    }
  } else if constexpr (kIs<T, std::map>) {
    value.clear();
    for (std::size_t left = in.GetCount(); left > 0; --left) {
      typename T::key_type key{};
      Load(in, key);
      Load(in, value.try_emplace(value.end(), std::move(key))->second);
    }
  } else if constexpr (Record<T>) {
    ForEachField(value, [&](auto& field) { Load(in, field); });
  }
}

/// A value that is stored by itself: an accumulator or a position.
template <typename T>
class LoneValue {
 public:
  explicit LoneValue(const char* noun) : noun_(noun) {}

  void Write(Buffer& out, const T& value) const {
    out.Put(kStoredVersion);
    out.Put(fingerprint_);
    Save(out, value);
  }

  /// No bytes leave `value` as it is.
  void Read(std::string_view bytes, T& value) const {
    if (bytes.empty()) return;
    Cursor in(bytes);
    CheckVersion(in);
    if (in.Get<std::uint32_t>() != fingerprint_) {
      throw Error(std::string("the ") + noun_ + " was stored with another type than its present " + SignatureOf<T>() +
                  "; change it back, or let the node start empty with --drop-state");
    }
    Load(in, value);
  }

 private:
  const char* noun_;
  std::uint32_t fingerprint_ = FingerprintOf(SignatureOf<T>());
};

}  // namespace detail
}  // namespace v1
}  // namespace weir
