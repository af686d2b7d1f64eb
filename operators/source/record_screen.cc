#include "operators/source/record_screen.h"

#include "runtime/base/text.h"
#include "runtime/time/duration.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

void MarkColumns(const proto::Expression& expression, std::vector<bool>& used) {
  for (const proto::Expression::Step& step : expression.steps()) {
    if (step.has_column()) used[step.column()] = true;
  }
}

ColumnPtr ReadKinds(const Column& texts, RowErrors& errors) {
  Column kinds = KindColumn();
  for (std::uint32_t row = 0; row < texts.size(); ++row) {
    const std::string_view text = texts.IsNull(row) ? "+I" : texts.GetString(row);
    const bool deletes = text == "-U" || text == "-D";
    if (!deletes && text != "+I" && text != "+U")
      errors.push_back({row, fmt::format("expected _op to be +I, -U, +U or -D, but found {}", Quote(text))});
    kinds.Append(deletes ? RowKind::kDelete : RowKind::kInsert);
  }
  return Share(std::move(kinds));
}

// A delete takes the time of the row that it removes, so it needs none of its own.
void GiveDeletesATime(Batch& rows) {
  Column times(TypeKind::kTimestamp);
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const bool lacks_time = rows.times->IsNull(row) && rows.KindAt(row) == RowKind::kDelete;
    lacks_time ? times.Append(kMinTimestamp) : times.AppendRange(*rows.times, row, 1);
  }
  rows.times = Share(std::move(times));
}

}  // namespace

RecordScreen::RecordScreen(const proto::Source& settings, const proto::Output& output)
    : settings_(settings), outputs_(output.fields_size()), columns_read_(settings.columns_size() + 1) {
  std::vector<bool> needed(output.used().begin(), output.used().end());
  if (settings.has_broker_time_column()) {
    columns_read_[settings.broker_time_column()] = true;
    time_name_ = "timestamp";
  } else if (settings.time() == proto::Source::EVENT) {
    needed[settings.time_column()] = true;
    time_name_ = output.fields(static_cast<int>(settings.time_column())).name();
  }
  if (settings.has_punctuation()) punctuation_.emplace(settings.punctuation());
  MarkColumns(settings.punctuation(), needed);
  if (settings.has_kind_column()) columns_read_[settings.kind_column()] = true;
  for (int i = 0; i < settings.outputs_size(); ++i) {
    if (!needed[i]) continue;
    outputs_[i].emplace(settings.outputs(i));
    MarkColumns(settings.outputs(i), columns_read_);
  }
}

ColumnPtr RecordScreen::Screen(Records& records, Micros now) {
  Batch rows{.rows = records.batch.rows};
  for (std::optional<Program>& output : outputs_)
    rows.columns.push_back(output ? output->Evaluate(records.batch, now, records.malformed) : nullptr);
  rows.kinds = settings_.has_kind_column()
                   ? ReadKinds(*records.batch.columns[settings_.kind_column()], records.malformed)
                   : records.batch.kinds;
  if (settings_.time() == proto::Source::EVENT) {
    rows.times = settings_.has_broker_time_column() ? records.batch.columns[settings_.broker_time_column()]
                                                    : rows.columns[settings_.time_column()];
    if (rows.kinds && rows.times->MayHaveNulls()) GiveDeletesATime(rows);
    CheckTimes(rows, now, records.malformed);
  }
  ColumnPtr marks = punctuation_ ? punctuation_->Evaluate(rows, now, records.malformed) : nullptr;
  SortErrors(records.malformed);
  records.batch = std::move(rows);
  return marks;
}

void RecordScreen::CheckTimes(const Batch& batch, Micros now, RowErrors& errors) const {
  if (!batch.times->MayHaveNulls() && !settings_.has_max_ahead_micros()) return;
  for (std::uint32_t row = 0; row < batch.rows; ++row) {
    const auto time = batch.times->Get<Micros>(row);
    if (batch.times->IsNull(row)) {
      errors.push_back({row, fmt::format("column {}: the event time is missing or NULL", Quote(time_name_))});
    } else if (settings_.has_max_ahead_micros() && time > now + settings_.max_ahead_micros()) {
      errors.push_back({row, fmt::format("column {}: {} is more than max_ahead ({}) past the clock", Quote(time_name_),
                                         FormatTimestamp(time), FormatDuration(settings_.max_ahead_micros()))});
    }
  }
}

}  // namespace weir
