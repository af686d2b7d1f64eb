#include "runtime/task/operator_context.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"
#include "runtime/task/operator.h"
#include "runtime/task/output_gate.h"
#include "runtime/user/user_error.h"

namespace weir {
namespace {

constexpr std::size_t kShownRowBytes = 300;

}  // namespace

OperatorContext::OperatorContext(const TaskTools& task, std::uint32_t node_index, std::size_t place)
    : task_(task), node_index_(node_index), place_(place), outputs_(node().outputs_size()) {}

std::size_t OperatorContext::OutputNamed(std::string_view name) const {
  const auto& outputs = node().outputs();
  const auto found =
      std::find_if(outputs.begin(), outputs.end(), [&](const proto::Output& output) { return output.name() == name; });
  WEIR_CHECK(found != outputs.end());
  return found - outputs.begin();
}

void OperatorContext::WakeAt(Instant time) {
  if (time >= next_wake_) return;
  next_wake_ = time;
  task_.scope.After(time - Now(), [this, time] {
    if (next_wake_ == time) next_wake_ = Instant::max();
    task_.wake();
  });
}

void OperatorContext::Emit(std::size_t output, const Batch& batch) {
  if (batch.rows == 0) return;
  outputs_[output].recent.Add(batch, WallClock());
  for (OperatorContext* chained : outputs_[output].chained) chained->Take(0, batch);
  for (OutputGate* gate : outputs_[output].gates) gate->Push(batch);
}

void OperatorContext::EmitRows(std::size_t output, const Batch& batch, Rows rows, std::int64_t& counter) {
  counter += std::ssize(rows);
  if (rows.empty()) return;
  IsConnected(output) ? Emit(output, batch.Take(rows)) : outputs_[output].recent.Add(batch, rows, WallClock());
}

std::size_t OperatorContext::RowsToMake(std::size_t output, std::size_t rows) {
  if (IsConnected(output) || rows <= RecentRows::kKept) return rows;
  outputs_[output].recent.Skip(rows - RecentRows::kKept);
  return RecentRows::kKept;
}

void OperatorContext::Advance(Progress progress) {
  progress.watermark = std::max(progress.watermark, progress_.watermark);
  if (progress == progress_ || progress_.watermark == kEndOfTime) return;
  progress_ = progress;
  for (const Output& output : outputs_) {
    for (const OperatorContext* chained : output.chained) {
      const TaskMeter::Turn turn(task_.meter, chained->place_);
      chained->operator_->Advance(progress);
    }
    for (OutputGate* gate : output.gates) gate->Advance(progress);
  }
}

void OperatorContext::Reject(const Schema& schema, const Batch& batch, const RowErrors& errors,
                             const std::string& counter) {
  if (errors.empty()) return;
  proto::Rejections rejections;
  for (const RowError& error : errors) {
    rejections.add_rows(RowToJson(schema, batch, error.row));
    rejections.add_reasons(error.reason);
  }
  Reject(rejections, counter);
}

void OperatorContext::Reject(const proto::Rejections& rejections, const std::string& counter) {
  const std::size_t output = OutputNamed("errors");
  if (!IsConnected(output)) {
    const std::string& row = rejections.rows(0);
    Throw(Fault::kPermanent,
          "{0}: {1}, in the row {2}{3}; to set such rows aside, add a sink that reads {0}.errors, "
          "or in SQL filter them out first",
          node().ledger_name(), rejections.reasons(0), RepairUtf8(row.substr(0, kShownRowBytes)),
          row.size() > kShownRowBytes ? "..." : "");
  }
  std::vector<Column> columns = ColumnsFor(OutputSchema(output));
  for (const std::string& row : rejections.rows()) columns[0].Append(row);
  for (const std::string& reason : rejections.reasons()) columns[1].Append(reason);
  Counter(counter) += rejections.rows_size();
  Emit(output, Batch::Of(std::move(columns)));
}

void OperatorContext::Take(std::size_t input, const Batch& batch) {
  const TaskMeter::Turn turn(task_.meter, place_);
  rows_taken_ += static_cast<std::int64_t>(batch.rows);
  if (const proto::Input& given = task_.plan.input(node_index_, input); given.routing() == proto::BY_KEY)
    SampleKeys(batch, AsRows(given.key()));
  CalledFrom(node().ledger_name(), [&] { operator_->Process(input, batch); });
}

void OperatorContext::TrimSamples() {
  for (Output& output : outputs_) output.recent.Trim();
}

void OperatorContext::Report(proto::NodeActivity& activity) {
  activity.set_rows(rows_taken_);
  activity.set_seen_writing(seen_writing_);
  for (const Output& output : outputs_) output.recent.Report(*activity.add_outputs());
  keys_.Report(activity);
  operator_->Measure(activity);
}

void OperatorContext::AddCountsTo(proto::Ledger& ledger) const {
  auto& values = *(*ledger.mutable_nodes())[node().ledger_name()].mutable_values();
  for (const auto& [name, count] : counters_) values[name] += count;
}

}  // namespace weir
