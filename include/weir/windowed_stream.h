#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weir/detail/window_process.h"
#include "weir/stream.h"

namespace weir {
inline namespace v1 {

/// A keyed stream in windows. A result has its window's last instant as its event time, and rows that are late go to
/// the side output "late". `finish` takes the `const Key&`, the Window and what the window holds.
template <typename Key, typename T, typename OwnTrigger>
class WindowedStream {
 public:
  /// Only a KeyedStream makes one.
  WindowedStream(detail::Wiring wiring, const detail::WindowShape& shape, OwnTrigger own)
      : wiring_(std::move(wiring)), shape_(shape), trigger_(std::move(own)) {}

  /// Each window starts with a copy of it. Without one, a window fires when it closes.
  template <typename Custom>
  [[nodiscard]] WindowedStream<Key, T, Custom> trigger(Custom custom) const {
    static_assert(std::is_convertible_v<Custom*, Trigger<T>*>,
                  "a trigger derives from weir::Trigger of the stream's row");
    static_assert(detail::Struct<Custom>, "a trigger lists what it remembers in WEIR_FIELDS, even if that is nothing");
    return {wiring_, shape_, std::move(custom)};
  }

  /// Keeps one row, which `combine` makes from two, and emits it.
  template <typename Combine>
  Stream<T> reduce(const std::string& name, Combine combine) const {
    return reduce(name, std::move(combine), [](const Key&, Window, const T& row) { return row; });
  }

  template <typename Combine, typename Finish>
  auto reduce(const std::string& name, Combine combine, Finish finish) const {
    static_assert(std::is_invocable_r_v<T, Combine&, const T&, const T&>, "reduce() makes one row from two");
    return Add<ResultOf<Finish, T>>(name, detail::Reducing<T, Combine, Finish>{std::move(combine), std::move(finish)});
  }

  /// Keeps a copy of `empty`: a struct with WEIR_FIELDS and `add(const T&)`, and for sessions `merge(const Self&)`.
  template <typename A, typename Finish>
  auto aggregate(const std::string& name, A empty, Finish finish) const {
    static_assert(
        detail::Struct<A> && requires(const T& row) { empty.add(row); },
        "an accumulator is a struct with WEIR_FIELDS, and add() for the stream's row");
    if (!detail::Mergeable<A> && shape_.kind == detail::WindowShape::kSession) {
      throw Error("sessions merge, so the accumulator of " + detail::Quoted(name) + " needs a method merge()");
    }
    return Add<ResultOf<Finish, A>>(name, detail::Aggregating<A, Finish>{std::move(finish), std::move(empty)});
  }

  /// Keeps all rows. `finish` gets them as a `std::vector<T>&` in no fixed order, and then an `Emitter<Out>&`.
  template <typename Finish>
  auto process(const std::string& name, Finish finish) const {
    using Out = detail::EmittedBy<Finish>;
    static_assert(std::is_invocable_v<Finish&, const Key&, Window, std::vector<T>&, Emitter<Out>&>,
                  "a window's function takes the key, a weir::Window, a std::vector of rows and a weir::Emitter<Out>&");
    return Add<Out>(name, detail::Collecting<T, Finish>{std::move(finish)});
  }

  /// The engine's own `window` operator, which is much faster. `aggregates` are pairs of a name and SQL. Out's fields
  /// are among those, the key's columns, `window_start` and `window_end`.
  template <typename Out>
  Stream<Out> sql(const std::string& name, std::vector<std::pair<std::string, std::string>> aggregates) const {
    static_assert(std::is_same_v<OwnTrigger, detail::AtEndTrigger<T>>, "a window with SQL aggregates takes no trigger");
    if (wiring_.ordered)
      throw Error("the window " + detail::Quoted(name) + " has SQL aggregates, so cannot be ordered");
    for (auto& [column, expression] : aggregates) expression = detail::YamlText(expression);
    detail::Pairs entries{ShapeEntry()};
    if (!wiring_.input.key.empty()) entries.push_back(wiring_.KeyEntry());
    if (shape_.offset != Duration::zero()) entries.emplace_back("offset", Spelled(shape_.offset));
    if (shape_.lateness != Duration::zero()) entries.emplace_back("allowed_lateness", Spelled(shape_.lateness));
    if (shape_.late_behind_watermark) entries.emplace_back("late_when", "behind_watermark");
    entries.emplace_back("aggregate", detail::YamlMap(aggregates));
    wiring_.AddOperator(name, "window", detail::YamlMap(entries));
    return {wiring_, name};
  }

 private:
  template <typename Finish, typename Kept>
  struct Finishing {
    static_assert(std::is_invocable_v<Finish&, const Key&, Window, const Kept&>,
                  "a window's last function takes the key, a weir::Window and what the window holds");
    using Result = std::remove_cvref_t<std::invoke_result_t<Finish&, const Key&, Window, const Kept&>>;
  };
  template <typename Finish, typename Kept>
  using ResultOf = typename Finishing<Finish, Kept>::Result;

  template <typename Out, typename Content>
  Stream<Out> Add(const std::string& name, Content content) const {
    using Own = detail::WindowProcess<Key, T, Out, Content, OwnTrigger>;
    wiring_.AddProcess(name, detail::ProcessFactory<Own>(shape_, std::move(content), trigger_), {wiring_.KeyEntry()});
    return {wiring_, name};
  }

  static std::string Spelled(Duration duration) {
    const bool whole = duration.count() % 1000 == 0;
    return whole ? std::to_string(duration.count() / 1000) + "ms" : std::to_string(duration.count()) + "us";
  }

  std::pair<std::string, std::string> ShapeEntry() const {
    switch (shape_.kind) {
      case detail::WindowShape::kTumbling:
        return {"tumbling", Spelled(shape_.size)};
      case detail::WindowShape::kSliding:
        return {"sliding", detail::YamlMap({{"size", Spelled(shape_.size)}, {"every", Spelled(shape_.every)}})};
      case detail::WindowShape::kSession:
        return {"session", Spelled(shape_.size)};
      case detail::WindowShape::kCount:
        return {"count", std::to_string(shape_.rows)};
      default:
        return {"global", "true"};
    }
  }

  detail::Wiring wiring_;
  detail::WindowShape shape_;
  OwnTrigger trigger_;
};

}  // namespace v1
}  // namespace weir
