// Each shape of window twice: with a C++ function, and as the engine's own operator. And unions in every input.

#include "rows.h"

namespace {

using namespace std::chrono_literals;

struct Result {
  weir::Timestamp window_start;
  weir::Timestamp window_end;
  std::int64_t total = 0;
  std::string user;
  WEIR_FIELDS(window_start, window_end, total, user)
};

struct Sum {
  void add(const Event& event) { total += event.n; }
  void merge(const Sum& other) { total += other.total; }

  std::int64_t total = 0;
  WEIR_FIELDS(total)
};

// Sums each of its three inputs.
class Sums : public weir::KeyedProcess<weir::NoKey, Event, std::vector<std::int64_t>>,
             public weir::Connected<Event>,
             public weir::Broadcast<Event> {
  void on_row(const Event& event) override {
    input_.edit() += event.n;
    set_timer(weir::kEndOfTime);
  }
  void on_connected(const Event& event) override { connected_.edit() += event.n; }
  void on_broadcast(const Event& event) override { broadcast_.edit() += event.n; }
  void on_timer(weir::Timestamp /*time*/) override { emit({*input_.get(), *connected_.get(), broadcast_.get()}); }

  weir::ValueState<std::int64_t> input_{this, "input"};
  weir::ValueState<std::int64_t> connected_{this, "connected"};
  weir::BroadcastState<std::int64_t> broadcast_{this, "broadcast"};
};

template <typename T>
void Write(const weir::Stream<T>& stream, const std::string& name) {
  stream.sink(name + " out", "connector: file\npath: out/" + name);
}

void WriteWithLate(const weir::Stream<Result>& results, const std::string& name) {
  Write(results, name);
  Write(results.side<Event>("late"), name + "_late");
  // Results are never late for a later window.
  Write(results.window(weir::Windows::tumbling(1s)).sql<Sum>(name + " again", {{"total", "sum(total)"}}),
        name + "_again");
}

}  // namespace

WEIR_LIBRARY(library) {
  library.scalar("or_none", [](std::optional<std::string_view> text) { return std::string(text.value_or("none")); });
}

WEIR_JOB(job) {
  job.set("name", "windows");
  job.set("checkpoint", "{interval: 100ms}");
  job.set("batch_rows", job.variables().get("BATCH", "4096"));
  const std::string settings = "{connector: file, time: {column: ts, out_of_orderness: 2s}, ";
  const auto events = job.source<Event>("odd: \"name\"", settings + "path: a.jsonl}")
                          .union_with(job.source<Event>("b", settings + "path: b.jsonl}"));
  const auto by_member = events.key_by(&Event::user);
  const auto by_lambda =
      events.map([](Event event) { return event; }).key_by([](const Event& event) { return event.user; });

  const std::pair<std::string, weir::Windows> shapes[] = {
      {"tumbling", weir::Windows::tumbling(5s).offset(-2s)},
      {"strict", weir::Windows::tumbling(5s).late_when_behind_watermark()},
      {"sliding", weir::Windows::sliding(5s, 2s)},
      {"session", weir::Windows::session(1s)}};
  for (const auto& [name, windows] : shapes) {
    const auto finish = [](const std::string& user, weir::Window window, const Sum& sum) {
      return Result{window.start, window.end, sum.total, user};
    };
    WriteWithLate((name == "sliding" ? by_lambda : by_member).window(windows).aggregate(name, Sum(), finish), name);
    WriteWithLate(by_member.window(windows).sql<Result>("own_" + name, {{"total", "sum(n)"}}), "own_" + name);
  }

  const auto add = [](const Event& sum, const Event& event) { return Event{"all", sum.n + event.n, {}}; };
  Write(events.window(weir::Windows::global()).reduce("everything", add), "everything");
  Write(events.union_with(events).window(weir::Windows::global()).reduce("twice", add), "twice");
  Write(events.connect(events).broadcast(events).process<Sums>("sums"), "sums");
}
