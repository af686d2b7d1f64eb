#include "operators/match/matcher.h"

#include <algorithm>

#include "runtime/expr/binder.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

using proto::Match;

constexpr std::int64_t kMaxSteps = 10'000'000;

void AddColumnsOf(const proto::Expression& expression, Selection& columns) {
  Bound{expression}.CollectColumns(columns);
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
}

}  // namespace

Matcher::Matcher(const Match& settings)
    : settings_(settings),
      probes_(settings.probes_size()),
      measures_(settings.measures()),
      bounds_(settings.pattern_size() + 1) {
  for (int i = 0; i < settings.probes_size(); ++i) {
    const Match::Probe& given = settings.probes(i);
    given.has_aggregate() ? void(probes_[i].aggregation.emplace(given.aggregate()))
                          : void(probes_[i].value.emplace(given.value()));
    if (given.kind() == Match::Probe::PREVIOUS) reach_ = std::max<std::size_t>(reach_, given.offset());
  }
  for (const proto::Expression& given : settings.conditions()) {
    Condition& condition = conditions_.emplace_back();
    if (!given.steps().empty()) condition.program.emplace(given);
    AddColumnsOf(given, condition.probes);
    condition.plain = std::ranges::all_of(condition.probes, [&](std::uint32_t index) {
      const Match::Probe& probe = settings.probes(static_cast<int>(index));
      return probe.kind() == Match::Probe::LAST && probe.offset() == 0 &&
             (!probe.has_variable() || probe.variable() == conditions_.size() - 1);
    });
  }
  for (const proto::Expression& measure : settings.measures()) AddColumnsOf(measure, measured_probes_);
}

Type Matcher::TypeOfProbe(std::uint32_t index) const {
  if (probes_[index].value) return probes_[index].value->type();
  return ParseType(settings_.probes(static_cast<int>(index)).aggregate().results(0).steps().rbegin()->type());
}

void Matcher::Load(const Batch& rows, Micros now, RowErrors& errors) {
  rows_ = rows;
  now_ = now;
  errors_ = &errors;
  Batch own{rows.rows};
  for (Probe& probe : probes_) {
    if (probe.aggregation) {
      probe.input = probe.aggregation->Prepare(rows, now);
      probe.failures = ByRow(probe.input.errors);
    } else {
      RowErrors failed;
      probe.values = probe.value->Evaluate(rows, now, failed);
      probe.failures = ByRow(failed);
    }
    own.columns.push_back(probe.values);
  }
  for (Condition& condition : conditions_) {
    if (!condition.program || !condition.plain) continue;
    RowErrors failed;
    condition.results = condition.program->Evaluate(own, now, failed);
    condition.failures = ByRow(failed);
  }
  kept_.clear();
  kept_rows_.clear();
  for (const std::uint32_t probe : measured_probes_) kept_.emplace_back(TypeOfProbe(probe));
}

Matcher::Outcome Matcher::Try(std::size_t first, std::size_t start, std::size_t end, bool open) {
  struct Choice {
    std::size_t element;
    std::size_t row;
    bool takes;
  };
  std::vector<Choice> untried;
  // After going back, the other way is taken.
  bool went_back = false;
  bool takes = false;
  const Micros* times = rows_.times->Values<Micros>();
  first_ = first;
  bounds_[0] = start;
  std::size_t element = 0;
  std::size_t row = start;
  for (std::int64_t steps = 0; steps < kMaxSteps; ++steps) {
    if (element + 1 == bounds_.size()) {
      if (row > start) return Outcome::kMatch;
    } else {
      const Match::Element& step = settings_.pattern(static_cast<int>(element));
      const bool may_take = row - bounds_[element] < step.most();
      const bool may_leave = row - bounds_[element] >= step.least();
      if (!std::exchange(went_back, false)) {
        takes = may_take && (!may_leave || !step.reluctant());
        if (may_take && may_leave) untried.push_back({element, row, !takes});
      }
      if (!takes) {
        bounds_[++element] = row;
        continue;
      }
      if (row == end && open) return Outcome::kUndecided;
      if (row < end && (settings_.within_micros() == 0 || times[row] - times[start] < settings_.within_micros()) &&
          Holds(element, row)) {
        ++row;
        continue;
      }
    }
    if (untried.empty()) return Outcome::kNone;
    went_back = true;
    std::tie(element, row, takes) = std::tuple(untried.back().element, untried.back().row, untried.back().takes);
    untried.pop_back();
  }
  throw Error(Fault::kPermanent,
              "one match takes more than the limit of ten million steps; bound the pattern with WITHIN, or make its "
              "conditions stricter");
}

Matcher::Failures Matcher::ByRow(const RowErrors& errors) {
  Failures failures;
  for (const RowError& error : errors) failures.emplace(error.row, error.reason);
  return failures;
}

void Matcher::Report(Failures& failures, std::size_t row) {
  if (auto failure = failures.extract(row)) errors_->push_back({failure.key(), std::move(failure.mapped())});
}

bool Matcher::Holds(std::size_t element, std::size_t row) {
  Condition& condition = conditions_[settings_.pattern(static_cast<int>(element)).variable()];
  if (!condition.program) return true;
  if (condition.plain) {
    for (const std::uint32_t probe : condition.probes) Report(probes_[probe].failures, row);
    Report(condition.failures, row);
    return condition.results->IsTrue(row);
  }
  bounds_[element + 1] = row + 1;
  Batch one{1, std::vector<ColumnPtr>(probes_.size())};
  for (const std::uint32_t probe : condition.probes) {
    Column value(TypeOfProbe(probe));
    AppendProbe(probe, element + 1, value);
    one.columns[probe] = Share(std::move(value));
  }
  RowErrors errors;
  const bool holds = condition.program->Evaluate(one, now_, errors)->IsTrue(0);
  if (!errors.empty()) errors_->push_back({static_cast<std::uint32_t>(row), errors[0].reason});
  return holds;
}

Selection Matcher::RowsOf(std::optional<std::uint32_t> variable, std::size_t elements) const {
  Selection rows;
  for (std::size_t i = 0; i < elements; ++i) {
    if (!variable || settings_.pattern(static_cast<int>(i)).variable() == variable)
      std::ranges::copy(RowRange(bounds_[i], bounds_[i + 1] - bounds_[i]), std::back_inserter(rows));
  }
  return rows;
}

void Matcher::AppendProbe(std::uint32_t index, std::size_t elements, Column& into) {
  const Match::Probe& given = settings_.probes(static_cast<int>(index));
  Probe& probe = probes_[index];
  const Selection rows = RowsOf(given.has_variable() ? std::optional(given.variable()) : std::nullopt, elements);
  if (probe.aggregation) {
    for (const std::uint32_t row : rows) Report(probe.failures, row);
    SlotArena arena(probe.aggregation->layout());
    const Slot state = arena.Add();
    probe.aggregation->Add(probe.input, rows, std::vector(rows.size(), state));
    RowErrors errors;
    into.AppendRange(*probe.aggregation->Finish({&state, 1}, now_, errors)[0], 0, 1);
    if (!errors.empty()) errors_->push_back({static_cast<std::uint32_t>(bounds_[0]), errors[0].reason});
    return;
  }
  const std::size_t offset = given.offset();
  const bool looks_back = given.kind() == Match::Probe::PREVIOUS;
  if (looks_back ? rows.empty() || rows.back() < first_ + offset : offset >= rows.size()) return into.AppendNull();
  const std::size_t row =
      looks_back ? rows.back() - offset : rows[given.kind() == Match::Probe::FIRST ? offset : rows.size() - 1 - offset];
  Report(probe.failures, row);
  into.AppendRange(*probe.values, row, 1);
}

std::size_t Matcher::NextStart() const {
  if (settings_.skip() == Match::TO_NEXT_ROW) return bounds_[0] + 1;
  if (settings_.skip() == Match::PAST_LAST_ROW) return bounds_.back();
  const Selection rows = RowsOf(settings_.skip_variable(), bounds_.size() - 1);
  const std::size_t next = rows.empty() ? bounds_[0] : settings_.skip() == Match::TO_FIRST ? rows.front() : rows.back();
  if (next == bounds_[0])
    throw Error(Fault::kPermanent,
                "AFTER MATCH SKIP TO names a variable that has no row in a match, or its first row; name a later one");
  return next;
}

void Matcher::KeepForMeasures() {
  for (std::size_t i = 0; i < kept_.size(); ++i) AppendProbe(measured_probes_[i], bounds_.size() - 1, kept_[i]);
  kept_rows_.push_back(last_row());
}

Batch Matcher::Measures() {
  Batch probed{kept_rows_.size(), std::vector<ColumnPtr>(probes_.size())};
  if (probed.rows == 0) return probed;
  for (std::size_t i = 0; i < kept_.size(); ++i) probed.columns[measured_probes_[i]] = Share(std::move(kept_[i]));
  RowErrors errors;
  Batch results = probed.WithColumns(measures_.Evaluate(probed, now_, errors));
  for (RowError& error : errors) errors_->push_back({kept_rows_[error.row], std::move(error.reason)});
  Column times(TypeKind::kTimestamp);
  times.AppendRows(*rows_.times, kept_rows_);
  results.times = Share(std::move(times));
  return results;
}

}  // namespace weir
