#pragma once

#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "weir/detail/runner.h"
#include "weir/detail/stored.h"

// The functions that expressions and queries call.

namespace weir {
inline namespace v1 {
namespace detail {

/// A batch of arguments, for the parameters in a tuple.
template <typename Parameters>
class ArgumentRows {
 public:
  Description Describe(const char* kind, Type result) const {
    result.name = "result";
    return {.kind = kind, .types = {type_}, .outputs = {{"", RowOfFields({result})}}};
  }

  std::size_t Bind(FrameReader& request) {
    rows_.BindRows(request);
    return rows_.size();
  }

  /// Null if the row has a NULL for a parameter that is not optional.
  const Parameters* At(std::size_t row) {
    for (std::size_t i = 0; i < std::tuple_size<Parameters>::value; ++i) {
      if (rows_.Child(i).IsNull(row) && !type_.children[i].optional) return nullptr;
    }
    ReadRow(rows_, row, values_);
    return &values_;
  }

 private:
  Type type_ = RowTypeOf<Parameters>();
  ColumnView rows_{type_, "the argument"};
  Parameters values_{};
};

template <typename F>
class ScalarRunner final : public Runner {
  using Result = typename Callable<F>::Result;
  static_assert(!std::is_void_v<Result>, "a scalar function returns its result");

 public:
  explicit ScalarRunner(std::unique_ptr<F> function) : function_(std::move(function)) {}

  Description Describe(const Slots& /*given*/) override { return arguments_.Describe("scalar", TypeOf<Result>()); }

  bool Answer(std::string_view call, FrameReader& request, FrameWriter& answer) override {
    if (call != "scalar") return false;
    for (std::size_t row = 0, rows = arguments_.Bind(request); row < rows; ++row) {
      const auto* values = arguments_.At(row);
      values != nullptr ? WriteValue<Result>(results_, std::apply(*function_, *values)) : results_.AddNull();
    }
    results_.MoveTo(answer);
    return true;
  }

 private:
  std::unique_ptr<F> function_;
  ArgumentRows<typename Callable<F>::Parameters> arguments_;
  ColumnBuilder results_{TypeOf<Result>()};
};

template <typename Tuple, std::size_t... Index>
std::tuple<std::tuple_element_t<Index, Tuple>...> FirstOf(std::index_sequence<Index...>);

/// To the engine, a table function is a scalar one that gives an array of rows.
template <typename F>
class TableRunner final : public Runner {
  using Row = EmittedBy<F>;
  using All = typename Callable<F>::Parameters;
  using Parameters = decltype(FirstOf<All>(std::make_index_sequence<std::tuple_size_v<All> - 1>()));

 public:
  explicit TableRunner(std::unique_ptr<F> function) : function_(std::move(function)) {}

  Description Describe(const Slots& /*given*/) override { return arguments_.Describe("scalar", type_); }

  bool Answer(std::string_view call, FrameReader& request, FrameWriter& answer) override {
    if (call != "scalar") return false;
    Emitter<Row> out(tables_.Child(0));
    for (std::size_t row = 0, rows = arguments_.Bind(request); row < rows; ++row) {
      if (const auto* values = arguments_.At(row)) {
        std::apply([&](const auto&... each) { (*function_)(each..., out); }, *values);
      }
      tables_.CloseSized();
    }
    tables_.MoveTo(answer);
    return true;
  }

 private:
  std::unique_ptr<F> function_;
  ArgumentRows<Parameters> arguments_;
  Type type_ = ArrayOf(RowTypeOf<Row>());
  ColumnBuilder tables_{type_};
};

template <typename A>
concept Mergeable = requires(A& into, const A& other) { into.merge(other); };

template <typename A>
class AggregateRunner final : public Runner {
  static_assert(
      Struct<A> && Mergeable<A> &&
          requires(const A& sum) {
            &A::add;
            sum.result();
          },
      "an aggregate function is a struct with WEIR_FIELDS, one add(arguments), merge(const Self&) and result() const");
  using Result = std::remove_cvref_t<decltype(std::declval<const A&>().result())>;

 public:
  explicit AggregateRunner(std::unique_ptr<A> empty) : empty_(std::move(*empty)) {}

  Description Describe(const Slots& /*given*/) override { return arguments_.Describe("aggregate", TypeOf<Result>()); }

  bool Answer(std::string_view call, FrameReader& request, FrameWriter& answer) override {
    if (call != "add" && call != "merge") return false;
    groups_.assign(request.Int(), empty_);
    const auto group_of = request.Array<std::uint32_t>();
    call == "add" ? Add(request, group_of) : Merge(request, group_of);
    if (call == "merge" && request.Int() != 0) {
      for (const A& group : groups_) WriteValue<Result>(results_, group.result());
      results_.MoveTo(answer);
    } else {
      for (const A& group : groups_) {
        stored_.Write(blobs_.Values(), group);
        blobs_.CloseSized();
      }
      blobs_.MoveTo(answer);
    }
    return true;
  }

 private:
  void Add(FrameReader& request, std::span<const std::uint32_t> group_of) {
    if (arguments_.Bind(request) != group_of.size()) Cursor::Damaged();
    for (std::size_t row = 0; row < group_of.size(); ++row) {
      if (const auto* values = arguments_.At(row)) {
        std::apply([&](const auto&... each) { groups_.at(group_of[row]).add(each...); }, *values);
      }
    }
  }

  void Merge(FrameReader& request, std::span<const std::uint32_t> group_of) {
    parts_.Bind(request, group_of.size());
    std::vector<bool> begun(groups_.size());
    A part = empty_;
    for (std::size_t i = 0; i < group_of.size(); ++i) {
      const std::string_view bytes = BlobAt(parts_, i);
      if (bytes.empty()) continue;
      A& group = groups_.at(group_of[i]);
      stored_.Read(bytes, begun[group_of[i]] ? part : group);
      if (begun[group_of[i]]) group.merge(std::as_const(part));
      begun[group_of[i]] = true;
    }
  }

  A empty_;
  std::vector<A> groups_;
  LoneValue<A> stored_{"aggregate function's accumulator"};
  ArgumentRows<typename Callable<decltype(&A::add)>::Parameters> arguments_;
  ColumnView parts_{TypeOf<Bytes>(), "the accumulator"};
  ColumnBuilder blobs_{TypeOf<Bytes>()};
  ColumnBuilder results_{TypeOf<Result>()};
};

}  // namespace detail
}  // namespace v1
}  // namespace weir
