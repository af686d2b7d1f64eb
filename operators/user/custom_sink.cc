#include "operators/registry.h"
#include "operators/sink/sink_operator.h"
#include "operators/sink/sink_plan.h"
#include "operators/user/user_settings.h"
#include "runtime/expr/program.h"
#include "runtime/task/checkpoint_id.h"

namespace weir {
namespace {

// As long as a checkpoint may take by default.
constexpr Duration kSlowCall(10 * kMinute);

Host::Start StartOf(const proto::CustomSink& settings, std::int64_t task, std::int64_t tasks) {
  return {{ToSchema(settings.input().fields())}, task, tasks};
}

std::string ReadText(WireReader& answer) { return std::string(answer.Text()); }

class CustomSink final : public SinkOperator {
 public:
  using SinkOperator::SinkOperator;

  void Snapshot(const Barrier& barrier, const std::shared_ptr<proto::NodeState>& state) override {
    const WireWriter request = WireWriter("prepare").Text(TransactionName());
    checkpoint_ = barrier.checkpoint + 1;
    if (!std::exchange(has_written_, false)) return;
    Queue(
        [request, state, commits = settings_.commits(), waits = sink().exactly_once()](Host& host) {
          const std::string prepared = host.Call(request, ReadText);
          if (commits) waits ? state->add_transactions(prepared) : host.Call(WireWriter("commit").Text(prepared));
        },
        0);
  }

 private:
  std::size_t Write(const Batch& batch) override {
    RowErrors errors;
    const Batch fitted = batch.WithColumns(fit_.Evaluate(batch, context().WallClock(), errors));
    context().Reject(context().InputSchema(), batch, errors);
    const Batch rows = fitted.Take(RowsWithout(errors, batch.rows));
    if (rows.rows == 0) return 0;
    has_written_ = true;
    Queue([rows, name = TransactionName()](
              Host& host) { host.Call(WireWriter("write").Text(name).Table(rows).Array(rows.kinds)); },
          rows.ByteSize());
    return rows.rows;
  }

  // No other attempt, task or checkpoint has it.
  std::string TransactionName() const {
    return fmt::format("{}-{:016x}-{:04}", context().task().attempt.run(), checkpoint_, context().task().index);
  }

  void Queue(std::function<void(Host&)> call, std::size_t bytes) {
    context().task().writes.Push([call = std::move(call), host = host_.shared(),
                                  node = context().node().name()] { CalledFrom(node, [&] { call(*host); }); },
                                 nullptr, bytes);
  }

  const proto::CustomSink settings_ = Unpack<proto::CustomSink>(sink().connector());
  Projection fit_{settings_.input().values()};
  OwnedHost host_{settings_.function(),
                  StartOf(settings_, context().task().index, context().task().plan.TasksOf(context().node().stage()))};
  std::uint64_t checkpoint_ = FirstCheckpointId(context().task().attempt.epoch());
  bool has_written_ = false;
};

// Only the function knows its target, so all that could be asked about that has the answer that refuses nothing.
class CustomCommitter final : public Committer {
 public:
  CustomCommitter(const proto::CustomSink& settings, std::string node, std::string job)
      : host_(settings.function(), StartOf(settings, -1, 1)), node_(std::move(node)), job_(std::move(job)) {}

  std::string Target() const override { return "the target of the sink " + node_ + " of " + job_; }
  bool IsClaimed() override { return true; }
  bool HasOutput() override { return false; }
  std::optional<proto::CheckpointName> LastPublished() override { return std::nullopt; }
  void CheckFree() override {}
  void Claim() override {}
  void Discard() override {}

  void Commit(const Staged& staged) override {
    for (const std::string& prepared : staged.transactions) Call(WireWriter("commit").Text(prepared));
  }

  void Recover(const Staged& staged) override {
    Commit(staged);
    Call(WireWriter("abort"));
  }

 private:
  void Call(const WireWriter& request) {
    CalledFrom(node_, [&] { host_.Call(request, kSlowCall); });
  }

  Host host_;
  std::string node_;
  std::string job_;
};

std::unique_ptr<Committer> MakeCommitter(const proto::Node& node, const SinkRun& run) {
  const auto sink = Unpack<proto::Sink>(node.settings());
  if (!sink.exactly_once()) return nullptr;
  return std::make_unique<CustomCommitter>(Unpack<proto::CustomSink>(sink.connector()), node.name(), run.job);
}

NodeDraft Plan(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SinkKeys() + FunctionKeys());
  proto::CustomSink settings;
  *settings.mutable_function() = ReadFunction(node, node.key, request.job);
  const Description description = DescribeFunction(node, settings.function(), {request.input.schema}, "sink");
  Selection unused;
  *settings.mutable_input() =
      FitColumns(node, request.input.schema, description.slots[kMainSlot].value_or(Schema()), unused);
  settings.set_commits(description.commits);
  proto::Sink sink = ReadSinkSettings(request, description.commits);
  if (sink.mode() == proto::Sink::COMPLETE)
    node.Get("mode").Fail("a function cannot replace a whole table; use update");
  sink.set_connector(settings.SerializeAsString());
  return PlanSink(request, sink, "write with " + NameOf(settings.function()));
}

}  // namespace

NodeKind CustomSinkKind() {
  return {.name = "custom sink",
          .role = NodeKind::Role::kSink,
          .word = "custom",
          .plan = Plan,
          .make = Make<CustomSink>,
          .make_committer = MakeCommitter};
}

}  // namespace weir
