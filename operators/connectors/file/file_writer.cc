#include "operators/connectors/file/file_writer.h"

#include <algorithm>
#include <climits>

#include "operators/connectors/file/partition_times.h"
#include "operators/connectors/file/sink_folder.h"
#include "operators/connectors/file/staged_output.h"
#include "operators/formats/compression.h"
#include "operators/formats/encoder.h"
#include "operators/sink/batch_stream.h"
#include "operators/sink/sink_operator.h"
#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

constexpr std::size_t kMaxOpenFiles = 128;
constexpr std::size_t kWriteBytes = 128 << 10;
// With at-least-once delivery, how long a row waits for others to share its file.
constexpr Duration kPublishDelay(100 * kMillisecond);
// As Hive and Spark spell it.
constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

class FileWriter final : public SinkOperator {
 public:
  explicit FileWriter(OperatorContext& context) : SinkOperator(context) {}

  void Advance(Progress progress) override {
    if (progress.watermark == kEndOfTime) CloseAll();
    context().Advance(progress);
  }

  void Snapshot(const Barrier& barrier, const std::shared_ptr<proto::NodeState>& state) override {
    const Micros reached = Reached();
    for (auto next = open_.begin(); next != open_.end();) {
      const auto file = next++;
      const bool is_due = file->second.names.has_due_micros() && file->second.names.due_micros() <= reached;
      const bool rolls_on = !barrier.last && !barrier.savepoint && !is_due &&
                            context().Now() - file->second.opened < Duration(settings_.roll_micros());
      rolls_on ? ListOpen(file->second, state) : Close(file);
    }
    Queue([state, closed = std::exchange(closed_, {}), storage = storage_, staging = folder_.Staging()] {
      for (const auto& file : closed) state->add_transactions(file->SerializeAsString());
      if (state->transactions_size() > 0) storage->SyncFolder(staging);
    });
    if (!settings_.has_success_file()) return;
    proto::StagedFile progress;
    progress.set_reached_micros(reached);
    progress.set_idle(context().progress().idle && !settings_.success_file().by_clock());
    Queue([state, progress] { state->add_transactions(progress.SerializeAsString()); });
  }

 private:
  struct OpenFile {
    proto::StagedFile names;
    // Only the task's queue of writes touches it.
    std::shared_ptr<StagedOutput> output;
    std::string unwritten;
    std::int64_t text_bytes = 0;
    Instant opened;
    std::uint64_t last_use = 0;
  };
  using OpenFiles = std::map<std::string, OpenFile>;  // By partition.

  // The time that a partition's own is compared with.
  Micros Reached() const {
    const Micros watermark = context().progress().watermark;
    return settings_.success_file().by_clock() && watermark != kEndOfTime ? context().WallClock() : watermark;
  }

  // If the partition has no time, it rejects the rows.
  std::optional<Micros> DueOf(const std::string& partition, const Batch& batch, Rows rows) {
    if (const auto place = open_.find(partition); place != open_.end()) return place->second.names.due_micros();
    std::string cause;
    const std::optional<Micros> due = partition_times_.DueOf(batch, rows[0], context().WallClock(), cause);
    RowErrors errors;
    for (const std::uint32_t row : due ? Rows() : rows) errors.push_back({row, cause});
    context().Reject(context().InputSchema(), batch, errors);
    return due;
  }

  std::size_t Write(const Batch& batch) override {
    std::size_t written = 0;
    for (const auto& [partition, rows] : RowsByPartition(batch)) {
      const std::optional<Micros> due = settings_.has_success_file() ? DueOf(partition, batch, rows) : std::nullopt;
      if (settings_.has_success_file() && !due) continue;
      for (std::size_t next = 0; next < rows.size();) {
        const auto place = FileFor(partition);
        OpenFile& file = place->second;
        if (due) file.names.set_due_micros(*due);
        next += AppendRows(file, batch, Rows(rows).subspan(next));
        if (file.unwritten.size() >= kWriteBytes) Flush(file);
        if (IsFull(file)) Close(place);
      }
      written += rows.size();
    }
    if (!sink().exactly_once() && sink().mode() != proto::Sink::COMPLETE && !std::exchange(publishing_soon_, true)) {
      context().task().scope.After(kPublishDelay, [this] {
        publishing_soon_ = false;
        CloseAll();
      });
    }
    return written;
  }

  bool IsFull(const OpenFile& file) const {
    return settings_.roll_bytes() > 0 && file.text_bytes + std::ssize(file.unwritten) >= settings_.roll_bytes();
  }

  // Returns how many of them the file has taken.
  std::size_t AppendRows(OpenFile& file, const Batch& batch, Rows rows) const {
    if (is_parquet_) {
      AppendBatch(batch.Take(rows), file.unwritten);
      return rows.size();
    }
    const std::size_t had = file.unwritten.size();
    encoder_.Append(file.unwritten, batch, rows[0]);
    // The first row shows about how much room the rest will need.
    const std::size_t expected = (file.unwritten.size() - had) * (rows.size() - 1) * 9 / 8;
    file.unwritten.reserve(file.unwritten.size() + std::min(expected, 8 * kWriteBytes));
    std::size_t taken = 1;
    while (taken < rows.size() && !IsFull(file)) encoder_.Append(file.unwritten, batch, rows[taken++]);
    return taken;
  }

  void StartTable() override { FileFor(""); }

  std::map<std::string, Selection> RowsByPartition(const Batch& batch) {
    if (settings_.partition_names().empty()) return {{"", RowRange(0, batch.rows)}};
    RowErrors errors;
    const std::vector<ColumnPtr> values = partition_values_.Evaluate(batch, context().WallClock(), errors);
    std::map<std::string, Selection> rows;
    // Neighbouring rows mostly share their partition.
    const Column encoded = EncodeRows(values, batch.rows);
    Selection* last = nullptr;
    for (const std::uint32_t row : RowsWithout(errors, batch.rows)) {
      if (last == nullptr || !SameBytes(encoded.GetString(row), encoded.GetString(last->back()))) {
        const std::optional<std::string> partition = PartitionOf(values, row, errors);
        if (!partition) continue;
        last = &rows[*partition];
      }
      last->push_back(row);
    }
    SortErrors(errors);
    context().Reject(context().InputSchema(), batch, errors);
    return rows;
  }

  std::optional<std::string> PartitionOf(const std::vector<ColumnPtr>& values, std::uint32_t row,
                                         RowErrors& errors) const {
    std::string partition;
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::string text;
      values[i]->IsNull(row) ? void(text = kNullPartition) : AppendText(text, *values[i], row);
      const std::string name = PartitionFolder(settings_.partition_names(static_cast<int>(i)), text);
      if (name.size() > NAME_MAX) {
        errors.push_back(
            {row, fmt::format("the partition {} is over the limit of 255 bytes for a folder's name", Quote(name))});
        return std::nullopt;
      }
      partition.append(name).push_back('/');
    }
    return partition;
  }

  OpenFiles::iterator FileFor(const std::string& partition) {
    auto place = open_.find(partition);
    if (place == open_.end()) {
      if (open_.size() == kMaxOpenFiles)
        Close(std::ranges::min_element(open_, {}, [](const auto& entry) { return entry.second.last_use; }));
      place = open_.emplace(partition, NewFile(partition)).first;
    }
    place->second.last_use = ++uses_;
    return place;
  }

  OpenFile NewFile(const std::string& partition) {
    const TaskTools& task = context().task();
    OpenFile file{.unwritten = encoder_.header(), .opened = context().Now()};
    const std::string name = folder_.PartName(task.attempt.run(), task.attempt.epoch(), task.index, files_made_++);
    file.names.set_staged_name(name);
    file.names.set_path(sink().mode() == proto::Sink::COMPLETE ? std::string(SinkFolder::kTable) + folder_.extension()
                                                               : partition + name);
    file.output = StagedOutput::For(sink(), storage_, folder_.Staging() + "/" + name);
    return file;
  }

  void Queue(Action work, std::size_t bytes = 0) { context().task().writes.Push(std::move(work), nullptr, bytes); }

  void Flush(OpenFile& file) {
    const std::size_t bytes = file.unwritten.size();
    if (bytes == 0 && file.text_bytes > 0) return;
    file.text_bytes += static_cast<std::int64_t>(bytes);
    Queue(
        [output = file.output, compression = compression_, text = std::exchange(file.unwritten, {})]() mutable {
          output->Append(Compress(compression, std::move(text)));
        },
        bytes);
  }

  void Close(OpenFiles::iterator place) {
    OpenFile& file = place->second;
    Flush(file);
    const std::string published = sink().exactly_once() ? "" : folder_.Path(file.names.path());
    const auto names = std::make_shared<proto::StagedFile>(file.names);
    Queue([output = file.output, names, storage = storage_, staging = folder_.Staging(), published] {
      output->Finish(*names);
      if (published.empty()) return;
      storage->Rename(staging + "/" + names->staged_name(), published);
      storage->SyncFolder(FolderOf(published));
    });
    if (sink().exactly_once()) closed_.push_back(names);
    open_.erase(place);
  }

  void CloseAll() {
    while (!open_.empty()) Close(open_.begin());
  }

  // If the job restarts from this checkpoint, the file is published as far as it has come now.
  void ListOpen(OpenFile& file, const std::shared_ptr<proto::NodeState>& state) {
    Flush(file);
    Queue([output = file.output, names = file.names, state]() mutable {
      output->Keep(names);
      state->add_transactions(names.SerializeAsString());
    });
  }

  const proto::FileSink settings_ = Unpack<proto::FileSink>(sink().connector());
  const SinkFolder folder_{settings_, context().task().attempt.job()};
  const Encoder encoder_{settings_.format(), context().InputSchema(), sink().mode() == proto::Sink::UPDATE};
  const std::shared_ptr<Storage> storage_ = StorageOf(settings_, context().task().storage);
  const bool is_parquet_ = settings_.format().kind() == proto::Format::PARQUET;
  const Compression compression_ = is_parquet_                                        ? Compression::kNone
                                   : settings_.compression() == proto::FileSink::GZIP ? Compression::kGzip
                                   : settings_.compression() == proto::FileSink::ZSTD ? Compression::kZstd
                                                                                      : Compression::kNone;
  Projection partition_values_{settings_.partition_values()};
  PartitionTimes partition_times_{settings_.success_file()};
  OpenFiles open_;
  std::vector<std::shared_ptr<proto::StagedFile>> closed_;
  std::uint64_t files_made_ = 0;
  std::uint64_t uses_ = 0;
  bool publishing_soon_ = false;
};

}  // namespace

std::unique_ptr<Operator> MakeFileWriter(OperatorContext& context) { return std::make_unique<FileWriter>(context); }

}  // namespace weir
