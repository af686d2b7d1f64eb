#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>

#include "weir/detail/connector_runners.h"
#include "weir/detail/job_graph.h"
#include "weir/detail/process_runner.h"
#include "weir/detail/row_processes.h"
#include "weir/window.h"

// Streams are cheap handles, which last while their job is being built. Each method adds a node to the job. A node
// that has state takes a name, which is its identity in checkpoints. Functions are copied, and run in other processes.

namespace weir {
inline namespace v1 {

template <typename Key, typename T, typename ConnectedRow = detail::Absent, typename BroadcastRow = detail::Absent>
class KeyedStream;
template <typename Key, typename T, typename OwnTrigger>
class WindowedStream;
namespace detail {
template <typename T>
struct AtEndTrigger;
}

template <typename T>
class Stream {
 public:
  /// Only a Job and other streams make one. `maker` is what feeds the node, which has the name.
  Stream(const detail::Wiring& maker, const std::string& name) : link_{maker.input.graph, {name}} {
    if (maker.input.key_is_added) with_added_key_.insert("late");
    if (maker.connected.key_is_added) with_added_key_.insert("connected_late");
  }

  /// `function` takes a `const T&`, and returns the new row.
  template <typename F>
  auto map(F function) const {
    static_assert(std::is_invocable_v<F&, const T&>, "map() takes a function of the stream's row");
    using Out = std::remove_cvref_t<std::invoke_result_t<F&, const T&>>;
    static_assert(!std::is_void_v<Out>, "the function of map() returns the new row");
    return ForEach<Out>("map",
                        [function](const T& row, Emitter<Out>& out) mutable { out.emit(std::invoke(function, row)); });
  }

  template <typename F>
  Stream filter(F keeps) const {
    static_assert(std::is_invocable_r_v<bool, F&, const T&>, "filter() takes a function from the stream's row to bool");
    return ForEach<T>("filter", [keeps](const T& row, Emitter<T>& out) mutable {
      if (std::invoke(keeps, row)) out.emit(row);
    });
  }

  /// `function` takes a `const T&` and an `Emitter<Out>&`.
  template <typename F>
  auto flat_map(F function) const {
    using Out = detail::EmittedBy<F>;
    static_assert(std::is_invocable_v<F&, const T&, Emitter<Out>&>,
                  "flat_map() takes a function of the stream's row and a weir::Emitter<Out>&");
    return ForEach<Out>("flat_map", std::move(function));
  }

  /// Runs an F, which is a Process or a BatchProcess, and is constructed from the arguments.
  template <typename F, typename... Arguments>
  auto process(const std::string& name, Arguments... arguments) const {
    return Unkeyed().template process<F>(name, std::move(arguments)...);
  }

  /// By one member, whose type is the key's, or by several, which make a std::tuple.
  template <typename Row, typename... Members>
    requires(sizeof...(Members) > 0 && (std::is_object_v<Members> && ...))
  auto key_by(Members Row::*... members) const {
    static_assert(std::is_same_v<Row, T>, "key_by() takes members of the stream's own struct");
    using First = std::tuple_element_t<0, std::tuple<Members...>>;
    static_assert(sizeof...(Members) > 1 || !detail::Record<First>,
                  "to key by a nested struct, return it from a lambda");
    using Key = std::conditional_t<sizeof...(Members) == 1, First, std::tuple<Members...>>;
    return KeyedStream<Key, T>(detail::Wiring{{link_.graph, link_.from, {detail::NameOf(members)...}}});
  }

  /// By what a function of the row returns. That costs a node, which adds the columns `_key1` and so on.
  template <typename F>
    requires(!std::is_member_object_pointer_v<F>)
  auto key_by(F key_of) const {
    static_assert(std::is_invocable_v<F&, const T&>, "key_by() takes members, or a function of the stream's row");
    using Key = std::remove_cvref_t<std::invoke_result_t<F&, const T&>>;
    const std::string name = link_.graph->NameAfter(link_.from, "key");
    detail::Wiring{link_}.AddProcess(name, detail::ProcessFactory<detail::KeyAddingProcess<T, Key, F>>(key_of));
    detail::Link keyed{link_.graph, {name}, {}, true};
    const std::size_t columns = detail::RowTypeOf<Key>().children.size();
    for (std::size_t i = 0; i < columns; ++i) keyed.key.push_back(detail::AddedKeyColumn(i));
    return KeyedStream<Key, T>(detail::Wiring{keyed});
  }

  Stream union_with(const Stream& other) const {
    Stream both = *this;
    // No node takes one input twice, so such a one passes through a node of its own.
    const bool overlaps = std::ranges::find_first_of(link_.from, other.link_.from) != link_.from.end();
    const Stream added = overlaps ? other.as_table(link_.graph->NameAfter(other.link_.from, "rows")) : other;
    both.link_.from.insert(both.link_.from.end(), added.link_.from.begin(), added.link_.from.end());
    return both;
  }

  /// These four are as a KeyedStream's, with NoKey.
  template <typename Other>
  auto connect(const Stream<Other>& other) const {
    return Unkeyed().connect(other.Unkeyed());
  }
  template <typename Other>
  auto broadcast(const Stream<Other>& other) const {
    return Unkeyed().broadcast(other);
  }
  auto ordered() const { return Unkeyed().ordered(); }
  auto window(const Windows& windows) const { return Unkeyed().window(windows); }

  /// A side output of the node that made this stream: a SideOutput of its function, or one such as "late".
  template <typename Row>
  Stream<Row> side(const std::string& name) const {
    if (link_.from.size() != 1) throw Error("a union has no side output " + detail::Quoted(name));
    const Stream<Row> rows(detail::Wiring{link_}, link_.from[0] + "." + name);
    return with_added_key_.contains(name) ? rows.as_table(link_.graph->NameAfter(rows.link_.from, "rows")) : rows;
  }

  /// Gives the stream a name for Job::sql, under which it has T's columns. A named node is a table already.
  Stream as_table(const std::string& name) const {
    detail::Selected(link_, name, detail::RowTypeOf<T>());
    return Stream(detail::Wiring{link_}, name);
  }

  /// The same, with a member that is set to each row's event time. SQL's windows and joins can then go by it.
  template <typename Row>
  Stream as_table(const std::string& name, Timestamp Row::* time) const {
    static_assert(std::is_same_v<Row, T>, "as_table() takes a member of the stream's own struct");
    const auto pass = [](const T& row, Emitter<T>& out) { out.emit(row); };
    return AddFlatMap<T>(name, pass, {{"time", detail::YamlName(detail::NameOf(time))}});
  }

  /// `settings` are a sink's keys as a YAML map, such as "{connector: file, path: out}".
  void sink(const std::string& name, const std::string& settings) const { AddSink(name, settings, {}); }

  /// Writes to an F, which is a Sink or a TwoPhaseSink, and is constructed from the arguments.
  template <typename F, typename... Arguments>
  void sink(const std::string& name, const std::string& settings = "", Arguments... arguments) const {
    static_assert(detail::SinkClass<F>, "a sink derives publicly from weir::Sink or weir::TwoPhaseSink");
    using Runner = detail::SinkRunnerOf<F>;
    static_assert(std::is_same_v<typename Runner::Row, T>, "the sink is for another type of row than the stream has");
    detail::Pairs entries = link_.graph->AddFunction(name, detail::FactoryOf<Runner, F>(std::move(arguments)...));
    entries.emplace_back("connector", "custom");
    AddSink(name, settings, std::move(entries));
  }

  friend const detail::Link& LinkOf(const Stream& stream) { return stream.link_; }

 private:
  template <typename>
  friend class Stream;

  KeyedStream<NoKey, T> Unkeyed() const { return KeyedStream<NoKey, T>(detail::Wiring{link_}); }

  template <typename Out, typename Each>
  Stream<Out> ForEach(const char* operation, Each each) const {
    return AddFlatMap<Out>(link_.graph->NameAfter(link_.from, operation), std::move(each), {});
  }

  template <typename Out, typename Each>
  Stream<Out> AddFlatMap(const std::string& name, Each each, detail::Pairs entries) const {
    const detail::Wiring wiring{link_};
    wiring.AddProcess(name, detail::ProcessFactory<detail::FlatMapProcess<T, Out, Each>>(std::move(each)),
                      std::move(entries));
    return {wiring, name};
  }

  void AddSink(const std::string& name, const std::string& settings, detail::Pairs entries) const {
    entries.emplace_back("from", detail::YamlNames(link_.from));
    link_.graph->AddNode("sinks", name, detail::WithSettings(entries, settings));
  }

  detail::Link link_;
  // The side outputs whose rows still have the columns that key_by added.
  std::set<std::string> with_added_key_;
};

/// A stream with its key, and with what else will feed the function that takes it.
template <typename Key, typename T, typename ConnectedRow, typename BroadcastRow>
class KeyedStream {
 public:
  /// Only a Stream makes one.
  explicit KeyedStream(detail::Wiring wiring) : wiring_(std::move(wiring)) {}

  /// Adds a second input, which shares each key's state and timers. The function derives from Connected<Other> too.
  template <typename OtherKey, typename Other>
  [[nodiscard]] KeyedStream<Key, T, Other, BroadcastRow> connect(const KeyedStream<OtherKey, Other>& other) const {
    static_assert(std::is_same_v<OtherKey, Key>, "connected streams must have keys of the same type");
    static_assert(std::is_same_v<ConnectedRow, detail::Absent>, "a function has at most one connected input");
    detail::Wiring wiring = wiring_;
    wiring.connected = detail::AsOneNode(other.wiring_.input, detail::RowTypeOf<Other>());
    wiring.ordered = wiring.ordered || other.wiring_.ordered;
    return KeyedStream<Key, T, Other, BroadcastRow>(std::move(wiring));
  }

  /// Adds an input that every task gets. The function derives from Broadcast<Other> too.
  template <typename Other>
  [[nodiscard]] KeyedStream<Key, T, ConnectedRow, Other> broadcast(const Stream<Other>& other) const {
    static_assert(std::is_same_v<BroadcastRow, detail::Absent>, "a function has at most one broadcast input");
    detail::Wiring wiring = wiring_;
    wiring.broadcast = detail::AsOneNode(LinkOf(other), detail::RowTypeOf<Other>());
    return KeyedStream<Key, T, ConnectedRow, Other>(std::move(wiring));
  }

  /// Makes rows wait for the watermark, and come in the order of their event times. Those behind it go to "late".
  [[nodiscard]] KeyedStream ordered() const {
    KeyedStream sorted = *this;
    sorted.wiring_.ordered = true;
    return sorted;
  }

  /// Runs an F, which is a KeyedProcess, and is constructed from the arguments.
  template <typename F, typename... Arguments>
  auto process(const std::string& name, Arguments... arguments) const {
    using Types = detail::ProcessTypes<F>;
    static_assert(std::is_same_v<typename Types::In, T>, "the function is for another type of row than the stream has");
    static_assert(std::is_same_v<typename Types::Key, Key>,
                  "a weir::KeyedProcess needs key_by() with its own type of key, and other functions take no key");
    static_assert(std::is_same_v<typename Types::ConnectedRow, ConnectedRow>,
                  "connect() and the function's base weir::Connected<Row> go together, with the same row");
    static_assert(std::is_same_v<typename Types::BroadcastRow, BroadcastRow>,
                  "broadcast() and the function's base weir::Broadcast<Row> go together, with the same row");
    detail::Pairs entries;
    if (std::is_base_of_v<detail::AnyKeyedProcess, F>) entries.push_back(wiring_.KeyEntry());
    wiring_.AddProcess(name, detail::ProcessFactory<F>(std::move(arguments)...), std::move(entries));
    return Stream<typename Types::Out>(wiring_, name);
  }

  [[nodiscard]] auto window(const Windows& windows) const {
    static_assert(std::is_same_v<ConnectedRow, detail::Absent> && std::is_same_v<BroadcastRow, detail::Absent>,
                  "a window has no connected or broadcast input");
    return WindowedStream<Key, T, detail::AtEndTrigger<T>>(wiring_, ShapeOf(windows), {});
  }

 private:
  template <typename, typename, typename, typename>
  friend class KeyedStream;

  detail::Wiring wiring_;
};

}  // namespace v1
}  // namespace weir
