#include "operators/source/source_operator.h"

#include <algorithm>
#include <map>

#include "operators/source/record_screen.h"
#include "operators/source/split_clock.h"
#include "operators/source/split_feed.h"
#include "operators/source/split_report.h"
#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"
#include "runtime/task/flow_meter.h"

namespace weir {
namespace {

constexpr std::size_t kMaxOpenSplits = 32;
// Of many splits, this many are started before their turn.
constexpr std::size_t kSplitsAhead = 4;
constexpr std::size_t kMaxBlocksAhead = 16;
constexpr Duration kClockTick(50 * kMillisecond);
// A paced source that was held up makes up for at most this much.
constexpr double kBurstSeconds = 0.1;
// Waiting for this long spares a fast paced source from sending its rows one by one.
constexpr Micros kShortestPause = 100;
// Whatever takes a batch takes it whole, so behind a slow sink batches must be small.
constexpr Duration kBatchWork = kQueuedWork / 4;
constexpr std::int64_t kLeastBatchRows = 4;

class SourceOperator final : public Operator {
 public:
  SourceOperator(OperatorContext& context, ConnectReaders connect)
      : Operator(context), settings_(Unpack<proto::Source>(context.node().settings())) {
    const std::vector<bool> used = screen_.ColumnsRead();
    for (int i = 0; i < settings_.columns_size(); ++i) settings_.mutable_columns(i)->set_used(used[i]);
    make_reader_ = connect(settings_);
  }

  void Process(std::size_t /*input*/, const Batch& /*batch*/) override {}

  void Update(const proto::SourceUpdate& update) override {
    for (const proto::Split& split : update.splits()) Add(split);
    for (const proto::Split& split : update.ended()) Release(split);
    if (IsCrowded()) ParkClosedFeeds();
    if (update.readers() > 0) rate_ = settings_.rate() / update.readers();
    if (update.drain()) context().Advance({kEndOfTime});
  }

  Step Work() override {
    if (context().progress().watermark == kEndOfTime) return Step::kDone;
    SplitFeed* feed = ChooseFeed();
    awaits_records_ = feed != nullptr;
    ReportWhetherReading(feed != nullptr);
    const Step step = feed != nullptr ? Serve(*feed) : Step::kWaiting;
    PublishProgress(feed != nullptr && settings_.rate() == 0);
    if (SplitCount() > 0 || settings_.finds_more()) return step;
    ReportWhetherReading(false);
    context().Advance({kEndOfTime});
    return Step::kDone;
  }

  void Snapshot(const Barrier& /*barrier*/, const std::shared_ptr<proto::NodeState>& state) override {
    for (const auto& feed : feeds_) *state->add_splits() = feed->Snapshot();
    for (const proto::Split& split : waiting_) *state->add_splits() = split;
    for (const auto& parked : parked_) *state->add_splits() = parked.second->split();
    for (const proto::Split& split : ended_) *state->add_splits() = split;
  }

  Activity WaitsFor() const override { return awaits_records_ ? Activity::kReading : Activity::kIdle; }

  void Measure(proto::NodeActivity& activity) const override {
    activity.set_rows(read_);
    activity.set_split_count(static_cast<std::int64_t>(SplitCount()));
    ReportSplits(feeds_, settings_, context().WallClock(), activity);
  }

 private:
  void Add(const proto::Split& split) {
    if (split.ended()) return Retire(split);
    if (!split.after().empty()) return waiting_.push_back(split);
    feeds_.push_back(std::make_shared<SplitFeed>(context(), make_reader_, split));
  }

  // A split starts from the least watermark of those that it has waited for.
  void Release(const proto::Split& ended) {
    for (proto::Split& split : std::exchange(waiting_, {})) {
      auto& after = *split.mutable_after();
      if (const auto found = std::find(after.begin(), after.end(), ended.id()); found != after.end()) {
        after.erase(found);
        if (ended.has_watermark())
          split.set_watermark(std::min(split.has_watermark() ? split.watermark() : kEndOfTime, ended.watermark()));
      }
      Add(split);
    }
  }

  bool TracksEventTime() const {
    return settings_.time() == proto::Source::EVENT && !context().task().plan.plan().batch();
  }

  void Retire(const proto::Split& split) {
    ended_.push_back(split);
    if (split.has_watermark()) greatest_ended_ = std::max(greatest_ended_, split.watermark());
  }

  // A split that has given no row holds every window open. One row gives it a watermark.
  bool NeedsProbe(const SplitFeed& feed) const {
    return SplitCount() > 1 && TracksEventTime() && !settings_.has_punctuation() &&
           feed.watermark() == kBeginningOfTime;
  }

  std::size_t SplitCount() const { return feeds_.size() + parked_.size() + waiting_.size(); }
  bool IsCrowded() const { return SplitCount() > kMaxOpenSplits && !settings_.keeps_splits_open(); }

  void ParkClosedFeeds() {
    std::erase_if(feeds_, [&](const auto& feed) {
      const bool parks = !feed->IsOpen() && !feed->CaughtUp();
      if (parks) parked_.emplace(feed->watermark(), feed);
      return parks;
    });
  }

  // The split with the least watermark, of those that have rows and that there is room to open. The others are polled.
  SplitFeed* ChooseFeed() {
    SplitFeed* chosen = nullptr;
    std::size_t busy = 0;
    for (const auto& feed : feeds_) {
      if (feed->CaughtUp()) {
        feed->Poll(IsCrowded());
        feed->Current();
        if (feed->split().ended()) return feed.get();
        continue;
      }
      ++busy;
      if (settings_.keeps_splits_open()) feed->Poll(false);
      if (chosen == nullptr || feed->watermark() < chosen->watermark()) chosen = feed.get();
    }
    for (; !parked_.empty(); ++busy) {
      SplitFeed& next = *parked_.begin()->second;
      const bool is_first = chosen == nullptr || next.watermark() < chosen->watermark();
      if (busy >= kSplitsAhead && (!is_first || (busy >= kMaxOpenSplits && !NeedsProbe(next)))) break;
      feeds_.push_back(std::move(parked_.extract(parked_.begin()).mapped()));
      next.ReadAhead(NeedsProbe(next) ? 1 : 2);
      if (is_first) chosen = &next;
    }
    return chosen;
  }

  Step Serve(SplitFeed& feed) {
    const bool probes = NeedsProbe(feed);
    SplitFeed::Decoded* current = feed.Current();
    const auto place = std::ranges::find(feeds_, &feed, &std::shared_ptr<SplitFeed>::get);
    if (feed.split().ended()) {
      const std::shared_ptr<SplitFeed> ended = std::move(*place);
      feeds_.erase(place);
      Retire(ended->split());
      for (const proto::Split& successor : ended->TakeSuccessors()) Add(successor);
      Release(ended->split());
      return Step::kMore;
    }
    feed.ReadAhead(probes ? 1 : std::min<std::size_t>(context().task().threads + 1, kMaxBlocksAhead));
    if (current == nullptr) return feed.CaughtUp() ? Step::kMore : Step::kWaiting;

    const std::size_t left = current->records->batch.rows - feed.split().consumed();
    const std::size_t count = Pace(std::min(left, probes ? 1 : BatchRows()));
    if (count == 0) {
      context().WakeAt(resume_at_);
      awaits_records_ = false;
      return Step::kWaiting;
    }
    Emit(feed.split(), *current, count);
    feed.CountRows(count);
    if (probes && !NeedsProbe(feed) && IsCrowded()) {
      feed.Close();
      ParkClosedFeeds();
    }
    // Splits that never end take turns where their watermarks tie.
    if ((settings_.finds_more() || settings_.keeps_splits_open()) && count == left && !IsCrowded())
      std::rotate(place, place + 1, feeds_.end());
    return Step::kMore;
  }

  std::size_t BatchRows() const {
    const std::uint32_t most = context().task().plan.plan().batch_rows();
    return std::min<std::size_t>(emitted_.AmountIn(context().Now(), kBatchWork, kLeastBatchRows, kBatchRows),
                                 most > 0 ? most : kBatchRows);
  }

  // How many of `wanted` rows may go now.
  std::size_t Pace(std::size_t wanted) {
    if (settings_.rate() == 0) return wanted;
    const Instant now = context().Now();
    if (now < resume_at_) return 0;
    const double elapsed = std::chrono::duration<double>(now - paced_at_.value_or(now)).count();
    paced_at_ = now;
    allowance_ = std::min(allowance_ + elapsed * rate_, 1 + kBurstSeconds * rate_);
    const std::size_t count = std::min(wanted, static_cast<std::size_t>(allowance_));
    allowance_ -= static_cast<double>(count);
    if (count < wanted)
      resume_at_ = now + Duration(std::max(static_cast<Micros>((1 - allowance_) / rate_ * kSecond), kShortestPause));
    return count;
  }

  void Emit(proto::Split& split, SplitFeed::Decoded& current, std::size_t count) {
    Records& records = *current.records;
    if (!std::exchange(current.screened, true)) {
      Column names(TypeKind::kString);
      while (settings_.reads_split_name() && names.size() < records.batch.rows) names.Append(split.name());
      records.batch.columns.push_back(Share(std::move(names)));
      current.punctuation = screen_.Screen(records, context().WallClock());
    }
    const auto first = static_cast<std::uint32_t>(split.consumed());
    const std::span<const RowError> malformed(
        std::ranges::lower_bound(records.malformed, first, {}, &RowError::row),
        std::ranges::lower_bound(records.malformed, first + count, {}, &RowError::row));
    Selection rows = RowRange(first, count);
    if (!malformed.empty()) {
      SetAside(split, records, malformed);
      std::erase_if(rows,
                    [&](std::uint32_t row) { return std::ranges::binary_search(malformed, row, {}, &RowError::row); });
    }
    ColumnPtr watermarks;
    if (records.batch.times)
      watermarks = AdvanceWatermark(split, records, current.punctuation.get(), settings_.delay_micros(), rows);
    Batch batch = records.batch.Take(rows);
    if (TracksEventTime()) batch.watermarks = std::move(watermarks);
    if (settings_.time() == proto::Source::CLOCK) batch.times = Repeat(TypeKind::kTimestamp, ReadClock(), batch.rows);

    split.set_consumed(split.consumed() + static_cast<std::int64_t>(count));
    read_ += static_cast<std::int64_t>(count);
    emitted_.Add(context().Now(), static_cast<std::int64_t>(count));
    out_ += static_cast<std::int64_t>(batch.rows);
    punctuation_ += static_cast<std::int64_t>(count - malformed.size() - batch.rows);
    NoteFilledColumns(batch);
    context().Emit(OperatorContext::kMainOutput, batch);
  }

  void SetAside(const proto::Split& split, const Records& records, std::span<const RowError> malformed) {
    const std::size_t output = context().OutputNamed("malformed");
    const auto line_of = [&](const RowError& error) -> std::int64_t {
      return split.lines() + records.origins[error.row].line + 1;
    };
    if (!context().IsConnected(output) && !settings_.skip_malformed()) {
      Throw(Fault::kPermanent,
            "{}:{}: {}; to go on without such rows, add a sink that reads {}.malformed, or set \"on_malformed: skip\" "
            "(in SQL, 'json.ignore-parse-errors' or 'csv.ignore-parse-errors')",
            split.name(), line_of(malformed[0]), malformed[0].reason, context().node().name());
    }
    context().Counter("malformed") += std::ssize(malformed);
    std::vector<Column> columns = ColumnsFor(context().OutputSchema(output));
    for (const RowError& error : malformed.last(context().RowsToMake(output, malformed.size()))) {
      const Records::Origin& origin = records.origins[error.row];
      columns[0].Append(split.name());
      columns[1].Append(line_of(error));
      columns[2].Append(records.text ? RepairUtf8(records.text->view().substr(origin.offset, origin.size))
                                     : RowToJson(context().OutputSchema(), records.batch, error.row));
      columns[3].Append(RepairUtf8(error.reason));
    }
    context().Emit(output, Batch::Of(std::move(columns)));
  }

  void NoteFilledColumns(const Batch& batch) {
    for (std::size_t i = 0; i < batch.columns.size(); ++i) {
      for (std::size_t row = 0; batch.columns[i] && !filled_[i] && row < batch.rows; ++row) {
        filled_[i] = !batch.columns[i]->IsNull(row);
        if (filled_[i]) context().Counter(std::string(kFilledCounter) + context().OutputSchema()[i].name) = 1;
      }
    }
  }

  Micros ReadClock() { return clock_ = std::max(clock_, context().WallClock()); }

  void PublishProgress(bool backlog) {
    if (settings_.time() == proto::Source::CLOCK && !context().task().plan.plan().batch()) {
      context().WakeAt(context().Now() + kClockTick);
      context().Advance({ReadClock()});
    }
    if (!TracksEventTime()) return;
    ProgressFold fold;
    fold.Add({greatest_ended_, true});
    for (const auto& feed : feeds_) fold.Add({feed->watermark(), IsIdle(*feed, settings_)});
    if (!parked_.empty()) fold.Add({parked_.begin()->first});
    for (const proto::Split& split : waiting_) fold.Add({split.has_watermark() ? split.watermark() : kBeginningOfTime});
    Progress progress = fold.After(context().progress());
    progress.backlog = backlog;
    context().Advance(progress);
  }

  void ReportWhetherReading(bool reading) {
    if (settings_.rate() == 0 || std::exchange(reading_, reading) == reading) return;
    proto::ToCoordinator message;
    message.set_reading(reading);
    context().task().report(std::move(message));
  }

  proto::Source settings_;
  RecordScreen screen_{settings_, context().node().outputs(0)};
  ReaderFactory make_reader_;
  std::vector<std::shared_ptr<SplitFeed>> feeds_;
  // Of many splits, those that wait to be opened, by their watermarks.
  std::multimap<Micros, std::shared_ptr<SplitFeed>> parked_;
  std::vector<proto::Split> ended_;
  // Those that come after splits that have not ended.
  std::vector<proto::Split> waiting_;
  Micros greatest_ended_ = kBeginningOfTime;
  Micros clock_ = kBeginningOfTime;
  bool awaits_records_ = false;
  std::vector<bool> filled_ = std::vector<bool>(context().OutputSchema().size());

  FlowMeter emitted_;
  double rate_ = settings_.rate();
  double allowance_ = 1;
  std::optional<Instant> paced_at_;
  Instant resume_at_;
  std::optional<bool> reading_;

  std::int64_t& read_ = context().Counter("read");
  std::int64_t& out_ = context().Counter("out");
  std::int64_t& punctuation_ = context().Counter("punctuation");
};

}  // namespace

std::unique_ptr<Operator> MakeSourceOperator(OperatorContext& context, ConnectReaders connect) {
  return std::make_unique<SourceOperator>(context, connect);
}

}  // namespace weir
