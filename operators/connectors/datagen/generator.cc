#include "operators/connectors/datagen/generator.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "operators/formats/record_builder.h"
#include "runtime/base/hash.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

using proto::GeneratedField;

// A duplicate repeats one of this many rows before it in its split.
constexpr std::int64_t kDuplicateReach = 100;

// Each draw for a row has its own stream of numbers. A field's are made from its name.
enum Draw : std::uint64_t { kIsDuplicate, kDuplicateOf, kIsDelayed, kDelay };

class Generator {
 public:
  explicit Generator(const proto::Source& source)
      : settings_(Unpack<proto::Datagen>(source.connector())), fields_(FieldReader::For(source)) {}

  const proto::Datagen& settings() const { return settings_; }

  Records Generate(const proto::DatagenSplit& split, std::int64_t first, std::int64_t count) const {
    Records records{.batch = {.rows = static_cast<std::size_t>(count)}, .lines = count};
    std::vector<std::int64_t> events;
    for (std::uint32_t i = 0; i < count; ++i) {
      events.push_back(EventOf((first + i) * settings_.splits() + split.index()));
      records.origins.push_back({.line = i});
    }
    for (int i = 0; i < settings_.fields_size(); ++i) {
      const FieldReader& reader = fields_.children[i];
      const std::uint64_t draw = Hash(reader.name);
      Column column(reader.type);
      for (std::size_t row = 0; reader.used && row < events.size(); ++row) {
        const bool null = settings_.fields(i).nulls() > 0 && Uniform(events[row], ~draw) < settings_.fields(i).nulls();
        null ? column.AppendNull()
             : AppendValue(settings_.fields(i), reader, events[row], draw, split.start_micros(), column);
      }
      records.batch.columns.push_back(reader.used ? Share(std::move(column)) : nullptr);
    }
    return records;
  }

 private:
  // From 0 up to 1.
  double Uniform(std::int64_t row, std::uint64_t draw) const {
    const std::array<std::uint64_t, 3> input{settings_.seed(), static_cast<std::uint64_t>(row), draw};
    return std::ldexp(static_cast<double>(Hash(BytesOf(input)) >> 11), -53);
  }

  // The number of the row that first had this row's event.
  std::int64_t EventOf(std::int64_t row) const {
    const std::int64_t splits = settings_.splits();
    while (row >= splits && Uniform(row, kIsDuplicate) < settings_.duplicate_share()) {
      const auto reach = static_cast<double>(std::min(row / splits, kDuplicateReach));
      row -= (1 + static_cast<std::int64_t>(Uniform(row, kDuplicateOf) * reach)) * splits;
    }
    return row;
  }

  Micros TimeOf(std::int64_t event, Micros start) const {
    const double delay = Uniform(event, kIsDelayed) < settings_.delayed_share()
                             ? Uniform(event, kDelay) * static_cast<double>(settings_.max_delay_micros())
                             : 0;
    const double offset =
        std::min(static_cast<double>(event) * settings_.step_micros() - delay, static_cast<double>(kEndOfTime));
    return std::clamp(start + static_cast<Micros>(offset), kMinTimestamp, kMaxTimestamp);
  }

  // From 0 up to `count`, by the continuous form of Zipf's law.
  static std::int64_t Rank(double uniform, double count, double skew) {
    const double rise = 1 - skew;
    const double rank = std::fabs(rise) < 1e-9 ? std::pow(count + 1, uniform)
                                               : std::pow(1 + uniform * (std::pow(count + 1, rise) - 1), 1 / rise);
    return static_cast<std::int64_t>(std::clamp(rank - 1, 0.0, count - 1));
  }

  static void AppendNumber(const FieldReader& reader, std::int64_t number, Column& into) {
    if (reader.type == TypeKind::kString) return into.Append(fmt::format("{}-{}", reader.name, number));
    reader.type == TypeKind::kInt ? into.Append(static_cast<std::int32_t>(number % (std::int64_t{INT32_MAX} + 1)))
                                  : into.Append(number);
  }

  static void AppendFromRange(const GeneratedField& field, const Type& type, double uniform, Column& into) {
    if (type == TypeKind::kDouble) return into.Append(field.min() + uniform * (field.max() - field.min()));
    const double unit = std::pow(10.0, type.scale());
    const double least = std::round(field.min() * unit);
    const double value = least + std::floor(uniform * (std::round(field.max() * unit) - least + 1));
    VisitFixedWidth(type, [&]<typename T>(T) { into.Append(static_cast<T>(value)); });
  }

  void AppendValue(const GeneratedField& field, const FieldReader& reader, std::int64_t event, std::uint64_t draw,
                   Micros start, Column& into) const {
    switch (field.kind()) {
      case GeneratedField::SEQUENCE:
        return AppendNumber(reader, event + static_cast<std::int64_t>(field.min()), into);
      case GeneratedField::KEYS:
        return AppendNumber(reader, Rank(Uniform(event, draw), field.max(), field.skew()), into);
      case GeneratedField::VALUES:
        return WEIR_CHECK(reader.parser.Append(
            field.values(static_cast<int>(Rank(Uniform(event, draw), field.values_size(), field.skew()))), into));
      case GeneratedField::TIME:
        return reader.type == TypeKind::kDate
                   ? into.Append(static_cast<std::int32_t>(FloorDiv(TimeOf(event, start), kDay)))
                   : into.Append(TimeOf(event, start));
      default:
        return AppendFromRange(field, reader.type, Uniform(event, draw), into);
    }
  }

  proto::Datagen settings_;
  FieldReader fields_;
};

// Its position is the number of its rows so far, in 8 bytes.
class GeneratorReader final : public SplitReader {
 public:
  GeneratorReader(std::shared_ptr<const Generator> generator, const proto::Split& split)
      : generator_(std::move(generator)),
        split_(Unpack<proto::DatagenSplit>(split.description())),
        next_(split.position().empty() ? 0 : ByteReader(split.position()).Read<std::int64_t>()) {}

  ReadResult Read() override {
    const proto::Datagen& settings = generator_->settings();
    const std::int64_t total = settings.has_rows()
                                   ? (settings.rows() + settings.splits() - 1 - split_.index()) / settings.splits()
                                   : INT64_MAX;
    const std::int64_t count = std::min<std::int64_t>(total - next_, kBatchRows);
    if (count <= 0) return {.ended = true};
    const auto decode = [generator = generator_, split = split_, first = next_, count] {
      return generator->Generate(split, first, count);
    };
    next_ += count;
    return {Block{decode, std::string(BytesOf(next_))}};
  }

 private:
  std::shared_ptr<const Generator> generator_;
  proto::DatagenSplit split_;
  std::int64_t next_;
};

}  // namespace

ReaderFactory ConnectGenerators(const proto::Source& source) {
  return [generator = std::make_shared<const Generator>(source)](const proto::Split& split) {
    return std::make_unique<GeneratorReader>(generator, split);
  };
}

}  // namespace weir
