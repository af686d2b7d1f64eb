#include "cli/chaos/saboteur.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "cli/output.h"
#include "runtime/base/text.h"
#include "runtime/net/heartbeat.h"

namespace weir {
namespace {

// Or a job with slow checkpoints would never get anywhere.
constexpr int kMaxFaultsBetweenCheckpoints = 8;
// Its multiples fall evenly between 0 and 1, so that even a few faults hit each kind of victim.
constexpr double kGoldenRatio = 0.618034;
// Long enough to be given up for lost.
constexpr std::chrono::duration<double> kLongPause = kHeartbeatInterval * (kBeatsUntilWorkerIsLost + 2);

}  // namespace

Saboteur::Saboteur(const Supervisor& supervisor, std::uint64_t seed, int kills, int pauses, double seconds,
                   std::function<void(const std::string&)> tell)
    : supervisor_(supervisor), tell_(std::move(tell)) {
  std::mt19937_64 random(seed);
  const auto share = [&] { return static_cast<double>(random() % 1000 + 1) / 1000; };
  const double first_victim = share();
  double gaps = share();
  for (int left = kills + pauses; left > 0; --left) {
    Planned& fault = planned_.emplace_back(Planned{.draw = random(), .gap = Seconds(share())});
    gaps += fault.gap.count();
    const double which = std::fmod(first_victim + left * kGoldenRatio, 1);
    fault.victim = which < 0.65 ? Planned::Victim::kWorker : Planned::Victim::kCoordinator;
    if (static_cast<int>(random() % left) < pauses) {
      --pauses;
      fault.pause = fault.victim == Planned::Victim::kWorker && share() < 0.6 ? kLongPause : Seconds(share());
    } else {
      if (which > 0.9) fault.victim = Planned::Victim::kAll;
      fault.during_recovery = share() < 0.15;
    }
  }
  for (Planned& fault : planned_) fault.gap *= seconds / gaps;
}

void Saboteur::See(const boost::json::object& status) {
  const Clock::time_point now = Clock::now();
  const bool running = status.at("state") == "RUNNING";
  if (std::exchange(checkpoints_, NumberOf(status, "checkpoints")) != checkpoints_) faults_since_checkpoint_ = 0;
  if (running && status.contains("workers")) {
    workers_.clear();
    for (const boost::json::value& worker : status.at("workers").as_array()) workers_.emplace_back(worker.as_string());
  }
  std::erase_if(unsettled_, [&](Dealt& fault) {
    const bool restarted = NumberOf(status, "restarts") > fault.restarts_before;
    if (running && restarted && !fault.recovery) fault.recovery = now - fault.at;
    if (fault.paused && (now - fault.at >= fault.plan.pause || HasEnded(status))) {
      SignalAll(fault.victims, SIGCONT);
      fault.paused = false;
    }
    const bool only_paused = fault.plan.pause.count() > 0;
    const bool settled = HasEnded(status) || (running && !fault.paused && (restarted || only_paused));
    if (settled) Conclude(fault, restarted || (only_paused && running));
    return settled;
  });

  if (!running || !unsettled_.empty()) calm_since_.reset();
  if (running && unsettled_.empty() && !calm_since_) calm_since_ = now;
  if (planned_.empty() || HasEnded(status) || workers_.empty() ||
      faults_since_checkpoint_ >= kMaxFaultsBetweenCheckpoints)
    return;
  const bool recovering = !running && unsettled_.size() == 1 && unsettled_[0].plan.pause.count() == 0;
  if ((recovering && planned_.front().during_recovery) || (calm_since_ && now - *calm_since_ >= planned_.front().gap))
    Deal(status);
}

void Saboteur::Deal(const boost::json::object& status) {
  Dealt fault{.plan = planned_.front(), .at = Clock::now()};
  fault.restarts_before = unsettled_.empty() ? NumberOf(status, "restarts") : unsettled_[0].restarts_before;
  fault.victims = fault.plan.victim == Planned::Victim::kWorker ? Words{workers_[fault.plan.draw % workers_.size()]}
                  : fault.plan.victim == Planned::Victim::kAll  ? Words{"coordinator"} + workers_
                                                                : Words{"coordinator"};
  fault.paused = fault.plan.pause.count() > 0;
  if (!supervisor_.Signal(fault.victims[0], 0)) return;
  SignalAll(fault.victims, fault.paused ? SIGSTOP : SIGKILL);
  if (fault.paused && fault.plan.victim == Planned::Victim::kCoordinator) {
    // Meanwhile there is nobody to ask for a status.
    std::this_thread::sleep_for(fault.plan.pause);
    SignalAll(fault.victims, SIGCONT);
  }
  planned_.pop_front();
  unsettled_.push_back(std::move(fault));
  calm_since_.reset();
  ++faults_since_checkpoint_;
}

void Saboteur::Conclude(const Dealt& fault, bool landed) {
  const double at = Seconds(fault.at - start_).count();
  const bool pause = fault.plan.pause.count() > 0;
  boost::json::object entry{{"at_seconds", at},
                            {"fault", pause ? "pause" : "kill"},
                            {"processes", ToJsonArray(fault.victims)},
                            {"landed", landed}};
  std::string outcome = !landed ? "the job had all but ended" : pause ? "the job waited" : "the job had no work left";
  if (pause) entry["pause_seconds"] = fault.plan.pause.count();
  if (fault.recovery) {
    const std::int64_t millis = std::chrono::round<std::chrono::milliseconds>(*fault.recovery).count();
    entry["recovery_ms"] = millis;
    outcome = fmt::format("running again after {} ms", WithCommas(millis));
  }
  timeline_.emplace_back(std::move(entry));
  const std::string what = pause ? fmt::format("pause {} for {:.1f} s", fault.victims[0], fault.plan.pause.count())
                                 : "kill " + Join(fault.victims);
  tell_(fmt::format("{:8.2f} s  {:30} {}", at, what, outcome));
}

void Saboteur::SignalAll(const Words& victims, int signal) const {
  for (const std::string& victim : victims) supervisor_.Signal(victim, signal);
}

}  // namespace weir
