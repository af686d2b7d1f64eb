#pragma once

#include <array>
#include <concepts>
#include <mutex>

#include "runtime/proto/plan.pb.h"
#include "runtime/user/child_process.h"
#include "runtime/user/code.h"
#include "runtime/user/user_error.h"
#include "runtime/user/wire.h"

namespace weir {

/// The columns of a function's input, connected input, broadcast input and key, of those that it has.
using InputSlots = std::array<std::optional<Schema>, 4>;
enum SlotIndex { kMainSlot, kConnectedSlot, kBroadcastSlot, kKeySlot };

/// The request `describe`, or the first part of `start`.
WireWriter RequestAbout(std::string_view call, const proto::UserFunction& function, const InputSlots& slots);

/// Params and variables, as a plan holds them.
std::string ToJsonObject(const Pairs& pairs);

/// How long a call may take that keeps a core's thread, or a user, waiting.
constexpr Duration kQuickCall(kMinute);

/// Calls a user's library in a child process, which it starts when it is first needed.
class Host {
 public:
  /// What a function is told ahead of its first call.
  struct Start {
    InputSlots slots;
    /// -1 in the coordinator.
    std::int64_t task = 0;
    std::int64_t tasks = 1;
    bool ordered = false;
    std::string broadcast_state;
  };

  /// Without `start`, it can only ask about the library. It does not block.
  explicit Host(proto::UserFunction function, std::optional<Start> start = std::nullopt)
      : function_(std::move(function)), start_(std::move(start)) {}

  /// Blocks, and returns what `read` makes of the answer. Calls from several threads take turns. Throws a UserError.
  template <std::invocable<WireReader&> Reader>
  auto Call(const WireWriter& request, Reader read, std::optional<Duration> limit = std::nullopt) {
    try {
      WireReader answer = Exchange(request, limit);
      return read(answer);
    } catch (const Error& error) {
      throw UserError(error.fault(), Blame(error.what()));
    }
  }
  void Call(const WireWriter& request, std::optional<Duration> limit = std::nullopt) {
    Call(request, [](WireReader&) {}, limit);
  }

  /// Ends any call that is under way, and refuses all later ones. Thread-safe.
  void Stop();

 private:
  WireReader Exchange(const WireWriter& request, std::optional<Duration> limit);
  void Launch(Deadline deadline);
  WireReader Hear(Deadline deadline);
  Error DescribeEnd() const;
  std::string Blame(std::string_view cause) const;

  proto::UserFunction function_;
  std::optional<Start> start_;
  std::mutex calling_;
  bool greeted_ = false;
  // Guards the setting of these two.
  std::mutex launching_;
  std::unique_ptr<ChildProcess> child_;
  bool stopped_ = false;
};

/// Shares a Host with work that runs aside, and stops it when its owner goes, as that work may never end by itself.
class OwnedHost {
 public:
  OwnedHost(const proto::UserFunction& function, Host::Start start)
      : host_(std::make_shared<Host>(function, std::move(start))) {}
  OwnedHost(const OwnedHost&) = delete;
  OwnedHost& operator=(const OwnedHost&) = delete;
  ~OwnedHost() { host_->Stop(); }

  const std::shared_ptr<Host>& shared() const { return host_; }

 private:
  std::shared_ptr<Host> host_;
};

}  // namespace weir
