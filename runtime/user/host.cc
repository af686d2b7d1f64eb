#include "runtime/user/host.h"

#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "runtime/base/json.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

constexpr std::size_t kMaxMessageBytes = 16 << 10;

Pairs FromJsonObject(const std::string& text) {
  Pairs pairs;
  if (text.empty()) return pairs;
  const boost::json::value object = ParseJson(text, "a function's settings");
  for (const auto& entry : object.as_object()) pairs.emplace_back(entry.key(), entry.value().as_string());
  return pairs;
}

}  // namespace

std::string ToJsonObject(const Pairs& pairs) {
  boost::json::object object;
  for (const auto& [name, value] : pairs) object[RepairUtf8(name)] = RepairUtf8(value);
  return pairs.empty() ? "" : boost::json::serialize(object);
}

WireWriter RequestAbout(std::string_view call, const proto::UserFunction& function, const InputSlots& slots) {
  WireWriter request(call);
  request.Text(function.name()).Texts(FromJsonObject(function.params())).Texts(FromJsonObject(function.variables()));
  for (const std::optional<Schema>& slot : slots) request.Int(slot ? 1 : 0).Fields(slot.value_or(Schema()));
  return request;
}

WireReader Host::Exchange(const WireWriter& request, std::optional<Duration> limit) {
  const std::lock_guard lock(calling_);
  const Deadline deadline = limit ? Deadline(std::chrono::steady_clock::now() + *limit) : std::nullopt;
  try {
    if (!child_) Launch(deadline);
    if (!SendFrame(child_->socket(), request.bytes(), deadline)) throw DescribeEnd();
    return Hear(deadline);
  } catch (const Error&) {
    if (!deadline || std::chrono::steady_clock::now() < *deadline) throw;
    Stop();
    Throw(Fault::kPermanent, "it has not returned after the limit of {}", FormatDuration(limit->count()));
  }
}

void Host::Launch(Deadline deadline) {
  {
    const std::lock_guard lock(launching_);
    if (stopped_) throw Error(Fault::kTransient, "it has been stopped");
    child_ = std::make_unique<ChildProcess>(function_.language() == proto::UserFunction::CPP ? "cpp" : "python",
                                            Code::Find(function_.code())->file());
  }
  const std::int64_t version = Hear(deadline).Int();
  if (version != kUserApiVersion) {
    Throw(Fault::kPermanent,
          "it was built for version {} of Weir's API, and this Weir has version {}; use the {} of this Weir", version,
          kUserApiVersion, function_.language() == proto::UserFunction::CPP ? "headers" : "Python package");
  }
  greeted_ = true;
  if (!start_) return;
  WireWriter request = RequestAbout("start", function_, start_->slots);
  request.Int(start_->task)
      .Int(start_->tasks)
      .Int(start_->ordered ? 1 : 0)
      .Text(std::exchange(start_->broadcast_state, {}));
  if (!SendFrame(child_->socket(), request.bytes(), deadline)) throw DescribeEnd();
  Hear(deadline);
}

WireReader Host::Hear(Deadline deadline) {
  std::optional<std::string> frame = ReceiveFrame(child_->socket(), deadline);
  if (!frame) throw DescribeEnd();
  WireReader answer(std::move(*frame));
  if (answer.Int() == 0) return answer;
  // The end of a traceback is what tells.
  const std::string_view message = Trim(answer.Text());
  throw Error(Fault::kPermanent,
              RepairUtf8(message.substr(message.size() - std::min(message.size(), kMaxMessageBytes))));
}

// A crash would come again on the same rows, so only a kill from outside is worth a restart.
Error Host::DescribeEnd() const {
  const int status = child_->AwaitEnd();
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
    return {Fault::kTransient, "its process was killed with SIGKILL, perhaps for lack of memory"};
  if (WIFSIGNALED(status)) {
    const char* name = sigabbrev_np(WTERMSIG(status));
    return {Fault::kPermanent,
            fmt::format("its code crashed with SIG{} ({})", name != nullptr ? name : "?", strsignal(WTERMSIG(status)))};
  }
  if (!greeted_ && function_.language() == proto::UserFunction::PYTHON) {
    return {Fault::kPermanent,
            "Python could not start it; install Weir's package for python3 on this machine, or set WEIR_PYTHON to a "
            "Python that has it"};
  }
  return {Fault::kPermanent, fmt::format("its code exited with status {}", WEXITSTATUS(status))};
}

std::string Host::Blame(std::string_view cause) const {
  return start_ ? fmt::format("the function {} of {} failed: {}", function_.name(), function_.library(), cause)
                : fmt::format("{}: {}", function_.library(), cause);
}

void Host::Stop() {
  const std::lock_guard lock(launching_);
  stopped_ = true;
  if (child_) child_->Kill();
}

}  // namespace weir
