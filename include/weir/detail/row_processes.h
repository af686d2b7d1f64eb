#pragma once

#include <functional>
#include <string>
#include <utility>

#include "weir/process.h"

// The process functions behind a stream's lambdas.

namespace weir {
inline namespace v1 {
namespace detail {

/// Calls `each(row, emitter)`.
template <typename In, typename Out, typename Each>
class FlatMapProcess final : public Process<In, Out> {
 public:
  explicit FlatMapProcess(Each each) : each_(std::move(each)) {}

 private:
  void on_row(const In& row) override { each_(row, out_); }

  Each each_;
  Emitter<Out> out_{Access::OutputOf(*this)};
};

inline std::string AddedKeyColumn(std::size_t index) { return "_key" + std::to_string(index + 1); }

/// The engine keys only by columns, so this adds those of a key that is computed.
template <typename T, typename Key, typename KeyOf>
class KeyAddingProcess final : public Process<T, T> {
 public:
  explicit KeyAddingProcess(KeyOf key_of) : Process<T, T>(OutputType()), key_of_(std::move(key_of)) {}

 private:
  static Type OutputType() {
    std::vector<Type> columns = RowTypeOf<T>().children;
    const std::size_t own = columns.size();
    for (Type& column : RowTypeOf<Key>().children) {
      column.name = AddedKeyColumn(columns.size() - own);
      columns.push_back(std::move(column));
    }
    return RowOfFields(std::move(columns));
  }

  void on_row(const T& row) override {
    Output& output = Access::OutputOf(*this);
    output.Stamp();
    WriteRow(output.rows, row, std::invoke(key_of_, row));
  }

  KeyOf key_of_;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir
