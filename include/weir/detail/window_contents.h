#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weir/detail/expression_runners.h"
#include "weir/detail/stored.h"
#include "weir/window.h"

// The three ways in which a window keeps its rows. Each has a type `Kept`, which is stored, and is `empty` at first.

namespace weir {
inline namespace v1 {
namespace detail {

template <typename T, typename Combine, typename Finish>
struct Reducing {
  using Kept = T;

  static std::string Signature() { return "reduce<" + SignatureOf<T>() + ">"; }
  void Add(T& kept, bool is_first, const T& row) {
    if (is_first) {
      kept = row;
    } else {
      kept = combine(std::as_const(kept), row);
    }
  }
  void Merge(T& kept, const T& later) { Add(kept, false, later); }
  void Emit(const auto& key, Window window, const T& kept, auto& out) { out.emit(finish(key, window, kept)); }

  Combine combine;
  Finish finish;
  T empty{};
};

template <typename A, typename Finish>
struct Aggregating {
  using Kept = A;

  static std::string Signature() { return "aggregate<" + SignatureOf<A>() + ">"; }
  void Add(A& kept, bool /*is_first*/, const auto& row) { kept.add(row); }
  void Merge([[maybe_unused]] A& kept, [[maybe_unused]] const A& later) {
    if constexpr (Mergeable<A>) kept.merge(later);
  }
  void Emit(const auto& key, Window window, const A& kept, auto& out) { out.emit(finish(key, window, kept)); }

  Finish finish;
  A empty;
};

/// The rows stay encoded, one after another, so that a batch which only adds some does not decode the rest.
template <typename T, typename Finish>
struct Collecting {
  using Kept = std::string;

  static std::string Signature() { return "rows<" + SignatureOf<T>() + ">"; }
  void Add(std::string& kept, bool /*is_first*/, const T& row) {
    encoded.Truncate();
    Save(encoded, row);
    kept += encoded.View();
  }
  void Merge(std::string& kept, const std::string& later) { kept += later; }
  void Emit(const auto& key, Window window, const std::string& kept, auto& out) {
    std::vector<T> rows;
    for (Cursor in(kept); !in.AtEnd();) {
      T row{};
      Load(in, row);
      rows.push_back(std::move(row));
    }
    finish(key, window, rows, out);
  }

  Finish finish;
  std::string empty = {};
  Buffer encoded = {};
};

}  // namespace detail
}  // namespace v1
}  // namespace weir
