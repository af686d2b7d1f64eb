#include "operators/match/match.h"

#include "operators/match/matcher.h"
#include "operators/registry.h"
#include "operators/rows/ordered_operator.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

// A key remembers its rows from the first whose match is undecided, and before those the ones that PREV can reach,
// which have this mark.
constexpr std::int64_t kDecided = -1;

class MatchRecognize final : public OrderedOperator {
 public:
  explicit MatchRecognize(OperatorContext& context)
      : MatchRecognize(context, Unpack<proto::Match>(context.node().settings())) {}

 private:
  MatchRecognize(OperatorContext& context, proto::Match settings)
      : OrderedOperator(context, {settings.by_arrival(), settings.within_micros()}, settings.ties()),
        settings_(std::move(settings)) {}

  void Replay(std::span<Run> runs) override {
    std::vector<std::vector<StoredRow>> stored;
    RowDecoder decoder(codec(0));
    Column times(TypeKind::kTimestamp);
    for (const Run& run : runs) {
      for (const StoredRow& row : stored.emplace_back(run.RememberedAndDue())) {
        decoder.Add(row.row);
        times.Append(row.time);
      }
    }
    Batch rows = decoder.Finish();
    if (rows.rows == 0) return;
    rows.times = Share(std::move(times));
    RowErrors errors;
    matcher_.Load(rows, context().WallClock(), errors);
    try {
      for (std::size_t i = 0, first = 0; i < runs.size(); first += stored[i++].size())
        Search(runs[i], stored[i], first);
    } catch (const Error& error) {
      Throw(error.fault(), "{}: {}", context().node().ledger_name(), error.what());
    }
    const Batch results = matcher_.Measures();
    RejectResults(context().InputSchema(), rows, std::move(errors));
    EmitResults(results);
  }

  // `first` is where the key's rows start in the matcher's batch.
  void Search(Run& run, std::vector<StoredRow>& rows, std::size_t first) {
    std::size_t start = 0;
    while (start < rows.size() && rows[start].mark == kDecided) ++start;
    while (start < rows.size()) {
      const Micros deadline =
          settings_.within_micros() > 0 ? rows[start].time + settings_.within_micros() : kEndOfTime - 1;
      const Matcher::Outcome outcome = matcher_.Try(first, first + start, first + rows.size(), Clock() < deadline);
      if (outcome == Matcher::Outcome::kUndecided) {
        run.wake = deadline;
        break;
      }
      if (outcome == Matcher::Outcome::kMatch) matcher_.KeepForMeasures();
      start = outcome == Matcher::Outcome::kMatch ? matcher_.NextStart() - first : start + 1;
    }
    for (std::size_t i = 0; i < start; ++i) rows[i].mark = kDecided;
    *run.memory = WriteRows(std::span(rows).subspan(start - std::min(start, matcher_.reach())));
  }

  const proto::Match settings_;
  Matcher matcher_{settings_};
};

}  // namespace

NodeDraft DraftMatch(const Stream& input, const proto::Match& settings, const Schema& measures,
                     const std::string& pattern) {
  Stream output = input.Untimed(measures);
  output.timed = !settings.by_arrival() && settings.within_micros() > 0;
  NodeDraft draft = DraftOfRows(MatchKind(), input, {settings.key().begin(), settings.key().end()}, output,
                                settings.by_arrival() ? "match by arrival" : "match by event time");
  draft.outputs[0].passes_input = false;
  draft.settings = settings.SerializeAsString();
  draft.calls_late = !settings.by_arrival();
  draft.summary += fmt::format(
      ": {}{}", pattern, settings.within_micros() > 0 ? " within " + FormatDuration(settings.within_micros()) : "");
  for (const proto::SortKey& sort : settings.ties()) draft.reads.push_back(sort.column());
  bool looks_back = false;
  for (const proto::Match::Probe& probe : settings.probes()) {
    looks_back = looks_back || probe.kind() == proto::Match::Probe::PREVIOUS;
    Bound{probe.value()}.CollectColumns(draft.reads);
    for (const proto::AggregateCall& call : probe.aggregate().calls()) {
      Bound{call.argument()}.CollectColumns(draft.reads);
      Bound{call.filter()}.CollectColumns(draft.reads);
    }
  }
  draft.grows = settings.within_micros() == 0 || (looks_back && !settings.key().empty());
  if (settings.by_arrival()) draft.variations.emplace_back("it goes by the clock");
  if (!input.one_order)
    draft.variations.emplace_back(
        "the order of rows with the same time depends on arrival, unless each key's rows come from one split by one "
        "path");
  return draft;
}

NodeKind MatchKind() { return {.name = "match", .make = Make<MatchRecognize>, .make_state_reader = MakeRowsReader}; }

}  // namespace weir
