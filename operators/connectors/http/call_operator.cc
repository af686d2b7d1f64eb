#include "operators/connectors/http/call_settings.h"
#include "operators/connectors/http/row_caller.h"
#include "operators/formats/decoder.h"
#include "operators/registry.h"
#include "operators/remote/service_settings.h"
#include "operators/remote/waiting_operator.h"
#include "operators/source/source_plan.h"
#include "runtime/base/retry.h"
#include "runtime/base/secret.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

// Adds the fields of each row's answer to the row.
class Enricher {
 public:
  Enricher(proto::HttpCall call, Schema input) : call_(std::move(call)), input_(std::move(input)) {}

  WaitingOperator::Outcome Enrich(const Batch& batch) {
    if (!caller_) caller_.emplace(call_, input_, false, "");
    const std::vector<RowCaller::Answer> answers = Retrying([&] { return caller_->CallEach(batch, false); });
    WaitingOperator::Outcome outcome{batch};
    Payloads bodies;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      bodies.Add(answers[row].body.empty() ? "{}" : answers[row].body);
      if (!answers[row].failure.empty()) outcome.errors.push_back({row, answers[row].failure});
    }
    bodies.Pad();
    Records records = decoder_->DecodeEach(bodies);
    std::ranges::move(outputs_.Evaluate(records.batch, SystemTime(), records.malformed),
                      std::back_inserter(outcome.results.columns));
    for (const RowError& error : records.malformed)
      outcome.errors.push_back({error.row, WithoutSecrets("its answer: " + error.reason)});
    SortErrors(outcome.errors);
    outcome.results = outcome.results.Take(RowsWithout(outcome.errors, batch.rows));
    return outcome;
  }

 private:
  const proto::HttpCall call_;
  const Schema input_;
  const std::unique_ptr<Decoder> decoder_ = MakeJsonDecoder(call_.result(), {});
  Projection outputs_{call_.result().outputs()};
  std::optional<RowCaller> caller_;
};

std::unique_ptr<Operator> MakeCall(OperatorContext& context) {
  const auto enricher =
      std::make_shared<Enricher>(Unpack<proto::HttpCall>(context.node().settings()), context.InputSchema());
  return std::make_unique<WaitingOperator>(context, [enricher](const Batch& batch) { return enricher->Enrich(batch); });
}

NodeDraft PlanCall(const NodeRequest& request, bool is_lambda) {
  const Setting& given = request.node.Get(is_lambda ? "lambda" : "http");
  const Stream& input = request.input;
  given.AllowOnly(CallKeys(is_lambda) + Words{"schema"});
  RefuseRevisions(given, input, "a call");
  proto::HttpCall call = ReadCall(given, input.schema, request.job, is_lambda);
  Stream output = input;
  for (const Field& field : ReadSchema(given, *call.mutable_result())) {
    const Setting& entry = given.Get("schema").Get(field.name);
    if (FindField(input.schema, field.name))
      entry.FailAtKey("the input has a column of this name; rename that in a select");
    if (entry.IsMap()) entry.Forbid("metadata", "an answer has no metadata");
    output.schema.push_back(field);
  }
  for (proto::ReadColumn& column : *call.mutable_result()->mutable_columns()) column.set_used(true);
  NodeDraft draft{.settings = call.SerializeAsString(),
                  .placement = NodeDraft::Placement::kOwnTask,
                  .reads = {call.sent_columns().begin(), call.sent_columns().end()},
                  .outputs = {{"", output, true}},
                  .counters = {"in", "out"},
                  .summary = fmt::format("call {} for each row, {} at a time", Describe(call), call.concurrency()),
                  .variations = {"it asks a service, and after a crash asks again"}};
  std::ranges::copy(call.url().columns(), std::back_inserter(draft.reads));
  for (const proto::HttpCall::Header& header : call.headers())
    std::ranges::copy(header.value().columns(), std::back_inserter(draft.reads));
  draft.AddErrorsOutput(input);
  WarnOfPlainPasswords(given, draft);
  return draft;
}

bool TryConnection(const proto::Node& node) {
  RowCaller(Unpack<proto::HttpCall>(node.settings()), ToSchema(node.outputs(0).fields()), false, "").Try();
  return true;
}

template <bool IsLambda>
NodeKind KindOfCall(const std::string& word) {
  return {.name = word + " call",
          .role = NodeKind::Role::kOperator,
          .word = word,
          .plan = [](const NodeRequest& request) { return PlanCall(request, IsLambda); },
          .make = MakeCall,
          .try_connection = TryConnection};
}

}  // namespace

NodeKind HttpCallKind() { return KindOfCall<false>("http"); }
NodeKind LambdaCallKind() { return KindOfCall<true>("lambda"); }

}  // namespace weir
