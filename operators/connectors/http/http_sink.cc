#include "operators/connectors/http/call_settings.h"
#include "operators/connectors/http/row_caller.h"
#include "operators/registry.h"
#include "operators/sink/destination.h"
#include "operators/sink/sink_plan.h"

namespace weir {
namespace {

class HttpDestination final : public Destination {
 public:
  explicit HttpDestination(const SinkIdentity& identity)
      : caller_(Unpack<proto::HttpCall>(identity.sink.connector()), ToSchema(identity.sink.fields()),
                identity.sink.mode() == proto::Sink::UPDATE, identity.job + "/" + identity.node) {}

  RowErrors Write(const Batch& batch) override {
    const std::vector<RowCaller::Answer> answers = caller_.CallEach(batch, true);
    RowErrors errors;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      if (!answers[row].failure.empty()) errors.push_back({row, answers[row].failure});
    }
    return errors;
  }

  void Try() const { caller_.Try(); }

 private:
  RowCaller caller_;
};

NodeDraft PlanHttp(const NodeRequest& request) {
  const Setting& node = request.node;
  const Schema& input = request.input.schema;
  node.AllowOnly(SinkKeys() + CallKeys(false) + Words{"idempotency_key"});
  proto::Sink sink = ReadServiceSinkSettings(request, false);
  proto::HttpCall call = ReadCall(node, input, request.job, false);
  if (request.input.revises && call.sent_columns().empty())
    node.FailAtKey("its input revises rows, and a request without a body cannot say that one is taken back");
  if (request.input.revises || !sink.key().empty()) {
    if (node.TextOr("concurrency", "1") != "1")
      node.Get("concurrency").Fail("changes must arrive in order, so they are sent one at a time");
    call.set_concurrency(1);
  }
  const Setting* given = node.Find("idempotency_key");
  const Selection identity = given != nullptr ? ColumnsNamed(*given, input) : RowRange(0, input.size());
  if (given != nullptr && identity.empty()) given->Fail("expected at least one column");
  call.mutable_identity_columns()->Assign(identity.begin(), identity.end());
  sink.set_connector(call.SerializeAsString());
  return PlanServiceSink(request, sink, "send each row to " + Describe(call));
}

}  // namespace

NodeKind HttpSinkKind() {
  return {.name = "http sink",
          .role = NodeKind::Role::kSink,
          .word = "http",
          .plan = PlanHttp,
          .make = [](OperatorContext& context) { return MakeServiceSink(context, ConnectTo<HttpDestination>); },
          .try_connection = TryDestination<HttpDestination>};
}

}  // namespace weir
