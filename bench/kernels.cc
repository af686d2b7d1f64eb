// The inner loops, each on a batch of Nexmark's bids.

#include <benchmark/benchmark.h>

#include "operators/connectors/nexmark/events.h"
#include "operators/formats/decoder.h"
#include "operators/formats/json_layout.h"
#include "runtime/expr/binder.h"
#include "runtime/expr/program.h"
#include "runtime/expr/type_parser.h"
#include "runtime/state/state_table.h"

namespace weir {
namespace {

struct Bids {
  Bids() {
    proto::Nexmark settings;
    settings.set_table(proto::Nexmark::BID);
    settings.set_events_per_second(10'000);
    for (std::int64_t event = 1'000'000; padded.size() < (512 << 10); ++event)
      AppendNexmarkEvent(settings, event, padded);
    padded.append(kTextPadding, ' ');
    for (const Field& field : schema) {
      proto::ReadColumn& column = *source.add_columns();
      column.set_name(field.name);
      column.set_type(field.type.ToString());
      column.set_used(true);
    }
    batch = MakeJsonDecoder(source, {})->Decode(text()).batch;
  }

  std::string_view text() const { return {padded.data(), padded.size() - kTextPadding}; }

  // Calls `work`, which handles one batch, for as long as the benchmark runs.
  template <typename Work>
  void Time(benchmark::State& state, Work work) const {
    while (state.KeepRunning()) benchmark::DoNotOptimize(work());
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(batch.rows));
  }

  Schema schema = ParseType(
                      "row<auction bigint, bidder bigint, price bigint, channel string, url string, dateTime "
                      "timestamp, extra string>")
                      .children();
  std::string padded;
  proto::Source source;
  Batch batch;
};

void ReadJson(benchmark::State& state, Instructions instructions) {
  const Bids bids;
  const FieldReader fields = FieldReader::For(bids.source);
  bids.Time(state, [&] {
    RecordBuilder records(fields, bids.text());
    std::uint32_t lines = 0;
    return JsonLayout(fields, instructions).ReadLines(bids.text(), records, lines);
  });
}
BENCHMARK_CAPTURE(ReadJson, plain, Instructions::kPlain);
BENCHMARK_CAPTURE(ReadJson, best, BestInstructions());

// With a spelling for NULL, no line takes the short cut.
void ReadJsonWithSimdjson(benchmark::State& state) {
  const Bids bids;
  proto::Format format;
  format.add_null_values("none");
  const std::unique_ptr<Decoder> decoder = MakeJsonDecoder(bids.source, format);
  bids.Time(state, [&] { return decoder->Decode(bids.text()); });
}
BENCHMARK(ReadJsonWithSimdjson);

void Evaluate(benchmark::State& state, const char* expression) {
  const Bids bids;
  Program program(Bind(ParseExpression(expression), bids.schema).expression);
  RowErrors errors;
  bids.Time(state, [&] { return program.Evaluate(bids.batch, 0, errors); });
}
BENCHMARK_CAPTURE(Evaluate, comparison, "price >= 10000 and price < 1000000");
BENCHMARK_CAPTURE(Evaluate, decimal, "price * 0.908");
BENCHMARK_CAPTURE(Evaluate, date_format, "date_format(dateTime, 'HH:mm')");
BENCHMARK_CAPTURE(Evaluate, lower, "lower(channel)");
BENCHMARK_CAPTURE(Evaluate, regexp_extract, "regexp_extract(url, '(&|^)channel_id=([^&]*)', 2)");

void TakeHalf(benchmark::State& state) {
  const Bids bids;
  Selection rows = RowRange(0, bids.batch.rows);
  std::erase_if(rows, [](std::uint32_t row) { return row % 2 == 0; });
  bids.Time(state, [&] { return bids.batch.Take(rows); });
}
BENCHMARK(TakeHalf);

void EncodeWholeRows(benchmark::State& state) {
  const Bids bids;
  bids.Time(state, [&] { return EncodeRows(bids.batch.columns, bids.batch.rows); });
}
BENCHMARK(EncodeWholeRows);

void DecodeWholeRows(benchmark::State& state) {
  const Bids bids;
  const Column encoded = EncodeRows(bids.batch.columns, bids.batch.rows);
  bids.Time(state, [&] {
    std::vector<Column> columns = ColumnsFor(bids.schema);
    DecodeRows(encoded, columns);
    return columns;
  });
}
BENCHMARK(DecodeWholeRows);

// Encodes, hashes and finds keys that are spread over a table of that many.
void UpsertKeys(benchmark::State& state) {
  const Bids bids;
  StateTable table({sizeof(std::int64_t)});
  const Selection rows = RowRange(0, bids.batch.rows);
  std::uint64_t drawn = 0;
  const auto upsert = [&] {
    Column numbers(TypeKind::kBigInt);
    for (std::size_t i = 0; i < rows.size(); ++i)
      numbers.Append((drawn = drawn * 6364136223846793005 + 1) >> 32 & (state.range(0) - 1));
    return table.Upsert(Keys::Of({rows.size(), {Share(std::move(numbers))}}, Selection{0}), rows);
  };
  while (std::cmp_less(table.cached(), state.range(0) / 10 * 9)) upsert();
  bids.Time(state, upsert);
}
BENCHMARK(UpsertKeys)->Arg(1 << 10)->Arg(1 << 21)->Iterations(2000);

}  // namespace
}  // namespace weir
