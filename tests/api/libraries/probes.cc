// Functions that try the engine's side: its two clocks, broadcast, and code that is slow or never returns.

#include <thread>

#include "rows.h"

namespace {

using namespace std::chrono_literals;

// Weighs each event by the last broadcast number, and gives a user's sum for each ten seconds.
class Weighted : public weir::KeyedProcess<std::string, Event, Event>, public weir::Broadcast<Event> {
  void on_broadcast(const Event& event) override { weight_.edit() = event.n; }

  void on_row(const Event& event) override {
    sum_.edit() += event.n * weight_.get() + 1;
    set_timer(std::chrono::floor<std::chrono::duration<std::int64_t, std::deca>>(event.ts) + 10s);
    set_clock_timer(weir::Date(2999y / 1 / 1));
  }

  void on_timer(weir::Timestamp time) override {
    emit({key(), sum_.get().value_or(0), time});
    sum_.clear();
  }

  weir::BroadcastState<std::int64_t> weight_{this, "weight"};
  weir::ValueState<std::int64_t> sum_{this, "sum"};
};

class Sleepy : public weir::Process<Event, Event> {
 public:
  explicit Sleepy(const weir::Params& params) : pause_(params.get<std::int64_t>("millis")) {}

 private:
  void on_row(const Event& event) override {
    std::this_thread::sleep_for(pause_);
    emit(event);
  }

  std::chrono::milliseconds pause_;
};

std::int64_t Picky(std::int64_t n) {
  if (n == 13) throw std::runtime_error("not 13");
  return n;
}

}  // namespace

WEIR_LIBRARY(library) {
  library.process<Weighted>("weighted");
  library.process<Sleepy>("sleepy");
  library.scalar("picky", Picky);
}
