#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "weir/process.h"

namespace weir {
inline namespace v1 {

/// Rows of T, by column. It and its spans last for the call that it is given to.
template <typename T>
class Batch {
 public:
  Batch(const detail::ColumnView& rows, std::span<const Timestamp> times) : rows_(rows), times_(times) {}

  std::size_t size() const { return rows_.size(); }

  /// The rows' event times, or nothing if they have none.
  std::span<const Timestamp> times() const { return times_; }

  /// A span of the member's values, with std::string_view for std::string. Integers, doubles and timestamps that are
  /// not optional are not copied. Others are decoded at each call, so keep the span.
  template <typename Member, typename Row>
  auto column(Member Row::* member) const {
    static_assert(std::is_same_v<Row, T>, "column() takes a member of the batch's own struct");
    using Value = std::conditional_t<std::is_same_v<Member, std::string>, std::string_view, Member>;
    const detail::ColumnView& view = rows_.Child(detail::IndexOf(member));
    if constexpr (detail::Plain<Value> && alignof(Value) <= 8) {
      if (!view.MayHaveNulls()) return std::span<const Value>(reinterpret_cast<const Value*>(view.Values()), size());
    }
    const std::shared_ptr<Value[]> values = std::make_unique<Value[]>(size());
    decoded_.push_back(values);
    for (std::size_t i = 0; i < size(); ++i) detail::ReadValue(view, i, values.get()[i]);
    return std::span<const Value>(values.get(), size());
  }

  T row(std::size_t index) const {
    if (index >= size()) throw Error("row() was given an index past the end of the batch");
    T value{};
    detail::ReadRow(rows_, index, value);
    return value;
  }

 private:
  const detail::ColumnView& rows_;
  std::span<const Timestamp> times_;
  mutable std::vector<std::shared_ptr<void>> decoded_;
};

/// A function that is called for a batch at a time. It has no key.
template <typename In, typename Out>
class BatchProcess : public detail::AnyProcess {
 public:
  virtual void on_batch(const Batch<In>& batch) = 0;

 protected:
  BatchProcess() : AnyProcess(detail::RowTypeOf<Out>()) {}

  /// Emits a row for the batch's row at `index`, whose event time it gets.
  void emit(std::size_t index, const Out& row) {
    Choose(index);
    Emitter<Out>(detail::Access::OutputOf(*this)).emit(row);
  }

  template <typename T>
  void emit(std::size_t index, SideOutput<T>& side, const std::type_identity_t<T>& row) {
    Choose(index);
    side.emit(row);
  }

  /// A batch has many: see Batch::times().
  Timestamp time() const = delete;

 private:
  friend detail::Access;

  void Run(const Batch<In>& batch) {
    size_ = batch.size();
    times_ = batch.times();
    if (size_ > 0) on_batch(batch);
  }

  void Choose(std::size_t index) {
    if (index >= size_) throw Error("emit() was given an index past the end of the batch");
    detail::Scope& scope = detail::Access::ScopeOf(*this);
    scope.step = static_cast<std::int32_t>(index);
    if (!times_.empty()) scope.time = times_[index];
  }

  std::size_t size_ = 0;
  std::span<const Timestamp> times_;
};

}  // namespace v1
}  // namespace weir
