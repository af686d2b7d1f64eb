#pragma once

#include <gmock/gmock.h>
#include <weir/testing.h>

#include <chrono>
#include <functional>
#include <string>

namespace api_test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

inline weir::Timestamp At(weir::Duration since_1970) { return weir::Timestamp(since_1970); }

/// The message of the weir::Error that it throws, or nothing.
inline std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const weir::Error& error) {
    return error.what();
  }
  return "";
}

/// A keyed function whose rows are its orders, so that one class serves many tests.
class Puppet : public weir::KeyedProcess<std::string, std::int64_t, std::int64_t>,
               public weir::Broadcast<std::int64_t> {
 public:
  using Script = std::function<void(Puppet&, std::int64_t)>;
  struct Scripts {
    Script row = {};
    Script timer = {};
    Script clock_timer = {};
    Script broadcast = {};
    std::optional<weir::Duration> time_to_live = {};
  };

  explicit Puppet(Scripts given) : scripts(std::move(given)) {}

  using KeyedProcess::cancel_timer, KeyedProcess::set_clock_timer, KeyedProcess::set_timer;
  using KeyedProcess::emit, KeyedProcess::input_ended, KeyedProcess::key, KeyedProcess::now, KeyedProcess::time;

  Scripts scripts;
  weir::ValueState<std::int64_t> value{this, "value", scripts.time_to_live};
  weir::ListState<std::int64_t> list{this, "list", scripts.time_to_live};
  weir::MapState<std::int64_t, std::string> map{this, "map", scripts.time_to_live};
  weir::BroadcastState<std::int64_t> shared{this, "shared"};
  weir::SideOutput<std::string> notes{this, "notes"};

 private:
  static std::int64_t Seconds(weir::Timestamp at) { return at.time_since_epoch() / 1s; }

  void on_row(const std::int64_t& row) override { scripts.row(*this, row); }
  void on_timer(weir::Timestamp at) override { scripts.timer(*this, Seconds(at)); }
  void on_clock_timer(weir::Timestamp at) override { scripts.clock_timer(*this, Seconds(at)); }
  void on_broadcast(const std::int64_t& row) override { scripts.broadcast(*this, row); }
};

inline auto Drive(Puppet::Scripts scripts) { return weir::harness<Puppet>(std::move(scripts)); }

}  // namespace api_test
