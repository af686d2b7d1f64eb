#include "operators/connectors/postgres/postgres_lookup.h"

#include <list>
#include <unordered_map>

#include "operators/connectors/postgres/postgres_rows.h"
#include "operators/formats/decoder.h"
#include "operators/registry.h"
#include "operators/remote/service_settings.h"
#include "operators/remote/waiting_operator.h"
#include "operators/rows/stored_rows.h"
#include "runtime/base/retry.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

using Clock = std::chrono::steady_clock;

// Each key's rows as JSON, also where it has none. The least recently used go first.
class Cache {
 public:
  Cache(std::int64_t rows, Duration life) : room_(rows), life_(life) {}

  const Words* Find(const std::string& key) {
    const auto found = places_.find(key);
    if (found == places_.end() || Clock::now() - found->second->fetched > life_) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->rows;
  }

  void Put(const std::string& key, const Words& rows) {
    if (const auto found = places_.find(key); found != places_.end()) Drop(found->second);
    entries_.push_front({key, rows, Clock::now()});
    places_[key] = entries_.begin();
    for (room_ -= entries_.front().Weight(); room_ < 0;) Drop(std::prev(entries_.end()));
  }

 private:
  struct Entry {
    std::string key;
    Words rows;
    Clock::time_point fetched;

    std::int64_t Weight() const { return std::max<std::int64_t>(std::ssize(rows), 1); }
  };

  void Drop(std::list<Entry>::iterator entry) {
    room_ += entry->Weight();
    places_.erase(entry->key);
    entries_.erase(entry);
  }

  std::int64_t room_;
  Duration life_;
  std::list<Entry> entries_;
  std::unordered_map<std::string, std::list<Entry>::iterator> places_;
};

class Query {
 public:
  Query(const proto::PostgresLookup& lookup, const proto::PostgresTable& table, const Schema& input)
      : connection_(table),
        table_(connection_.Describe(table.table())),
        rows_(lookup.table(), table_),
        keys_(BindKeys(lookup, input)) {}

  void Run(const Batch& batch, Rows rows, std::map<std::uint32_t, Words>& found) {
    const PostgresResult result =
        connection_.Run(fmt::format("SELECT r.n{} FROM {} JOIN {} t ON {}", rows_.SelectList(), keys_.from(),
                                    table_.quoted, keys_.Condition()),
                        {keys_.ToJson(batch, rows)});
    for (const std::uint32_t row : rows) found[row];
    for (int row = 0; row < result.rows(); ++row) {
      found[std::stoul(result.Text(row, 0))].push_back(
          rows_.ToJson([&](std::size_t column) { return result.At(row, 1 + static_cast<int>(column)); }));
    }
  }

 private:
  RowsToTable BindKeys(const proto::PostgresLookup& lookup, const Schema& input) const {
    std::vector<TableFacts::Column> targets;
    for (const std::uint32_t column : lookup.table_key())
      targets.push_back(table_.Named(lookup.table().columns(static_cast<int>(column)).name()));
    return {input, {lookup.input_key().begin(), lookup.input_key().end()}, targets};
  }

  PostgresConnection connection_;
  const TableFacts table_;
  const RowsFromTable rows_;
  const RowsToTable keys_;
};

class Finder {
 public:
  Finder(proto::PostgresLookup lookup, Schema input) : lookup_(std::move(lookup)), input_(std::move(input)) {
    if (lookup_.has_condition()) condition_.emplace(lookup_.condition());
  }

  WaitingOperator::Outcome Join(const Batch& batch) {
    WaitingOperator::Outcome outcome;
    Selection left;
    const Payloads rows = FindRows(batch, left, outcome.errors);
    const Records records = decoder_->DecodeEach(rows);
    RowErrors failed = records.malformed;
    const Batch right{records.batch.rows, outputs_.Evaluate(records.batch, SystemTime(), failed)};
    Selection right_rows = RowRange(0, left.size());
    const ColumnPtr holds =
        condition_ ? condition_->Evaluate(SideBySide(batch, left, right, right_rows), SystemTime(), failed) : nullptr;
    for (const RowError& error : failed) outcome.errors.push_back({left[error.row], error.reason});
    SortErrors(outcome.errors);

    const Selection pairs = std::exchange(left, {});
    right_rows.clear();
    for (const std::uint32_t row : RowsWithout(outcome.errors, batch.rows)) {
      const std::size_t had = right_rows.size();
      for (auto pair = std::ranges::lower_bound(pairs, row); pair != pairs.end() && *pair == row; ++pair) {
        if (!holds || holds->IsTrue(pair - pairs.begin())) right_rows.push_back(pair - pairs.begin());
      }
      if (right_rows.size() == had && lookup_.keeps_unmatched()) right_rows.push_back(kNoRow);
      left.resize(right_rows.size(), row);
    }
    outcome.results = SideBySide(batch, left, right, right_rows);
    return outcome;
  }

 private:
  static Batch SideBySide(const Batch& left, Rows left_rows, const Batch& right, Rows right_rows) {
    Batch both = GatherRows(left, left_rows);
    for (const ColumnPtr& column : right.columns) both.columns.push_back(GatherColumn(column, right_rows));
    return both;
  }

  // The table's rows for all of the batch's, in order. `owners` gets the row that each is for.
  Payloads FindRows(const Batch& batch, Selection& owners, RowErrors& errors) {
    const Keys keys = Keys::Of(batch, AsRows(lookup_.input_key()));
    std::unordered_map<std::string_view, std::uint32_t> first_rows;
    std::map<std::uint32_t, Words> found;
    Selection missing;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      if (!first_rows.try_emplace(keys[row], row).second) continue;
      const Words* cached = cache_.Find(std::string(keys[row]));
      cached != nullptr ? void(found[row] = *cached) : missing.push_back(row);
    }
    RowErrors refused;
    Bisect(missing, [&](Rows rows) { Fetch(batch, rows, found); }, refused);
    for (const std::uint32_t row : missing) {
      if (found.contains(row)) cache_.Put(std::string(keys[row]), found[row]);
    }
    Payloads rows;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      const std::uint32_t first = first_rows[keys[row]];
      if (!found.contains(first)) {
        errors.push_back({row, std::ranges::lower_bound(refused, first, {}, &RowError::row)->reason});
        continue;
      }
      for (const std::string& json : found[first]) rows.Add(json);
      owners.resize(rows.size(), row);
    }
    rows.Pad();
    return rows;
  }

  void Fetch(const Batch& batch, Rows rows, std::map<std::uint32_t, Words>& found) {
    Retrying([&] {
      try {
        if (!query_) query_.emplace(lookup_, settings_.table(), input_);
        query_->Run(batch, rows, found);
      } catch (const Error& error) {
        if (error.fault() == Fault::kOutage) query_.reset();
        throw;
      }
    });
  }

  const proto::PostgresLookup lookup_;
  const Schema input_;
  const proto::PostgresSource settings_ = Unpack<proto::PostgresSource>(lookup_.table().connector());
  const std::unique_ptr<Decoder> decoder_ = MakeJsonDecoder(lookup_.table(), {});
  Projection outputs_{lookup_.table().outputs()};
  std::optional<Program> condition_;
  Cache cache_{settings_.cache_rows(), Duration(settings_.cache_micros())};
  std::optional<Query> query_;
};

std::unique_ptr<Operator> MakeLookup(OperatorContext& context) {
  const auto finder =
      std::make_shared<Finder>(Unpack<proto::PostgresLookup>(context.node().settings()), context.InputSchema());
  return std::make_unique<WaitingOperator>(context, [finder](const Batch& batch) { return finder->Join(batch); });
}

NodeDraft PlanLookup(const NodeRequest& request) {
  const Setting& given = request.node.Get("lookup");
  given.AllowOnly(PostgresKeys() + Words{"connector", "schema", "cache", "on", "unmatched"});
  given.ChoiceOr("connector", {"postgres"}, "");
  RefuseRevisions(given, request.input, "a lookup");
  Setting source = given;
  KeepOnly(source, PostgresKeys() + Words{"schema", "cache"});
  proto::PostgresLookup lookup;
  lookup.set_keeps_unmatched(given.ChoiceOr("unmatched", {"keep", "drop"}, "keep") == "keep");
  Schema added = PostgresSourceKind().plan({source, {}, request.job}).outputs[0].stream.schema;
  for (const Field& field : added) {
    if (FindField(request.input.schema, field.name))
      given.Get("schema").Get(field.name).FailAtKey("the input has a column of this name; rename that in a select");
  }
  // A column of the key is read even if the schema leaves it out, and is then not given.
  for (const Setting& entry : given.Get("on").Entries()) {
    entry.AsText();
    const std::uint32_t column = ColumnsNamed(entry, request.input.schema)[0];
    Setting& schema = Entry(source, "schema");
    if (schema.Find(entry.key) == nullptr)
      Put(schema, entry.key, TextSetting(request.input.schema[column].type.ToString()));
    lookup.add_input_key(column);
    lookup.add_table_key(schema.Find(entry.key) - schema.children.data());
  }
  const NodeDraft table = PostgresSourceKind().plan({source, {}, request.job});
  NodeDraft draft = given.Check([&] { return DraftLookup(request.input, table, lookup, added.size()); });
  WarnOfPlainPasswords(given, draft);
  return draft;
}

bool TryConnection(const proto::Node& node) {
  const auto lookup = Unpack<proto::PostgresLookup>(node.settings());
  std::map<std::uint32_t, Words> found;
  Query(lookup, Unpack<proto::PostgresSource>(lookup.table().connector()).table(), ToSchema(node.outputs(0).fields()))
      .Run({}, {}, found);
  return true;
}

}  // namespace

bool CanBeLookedUp(const NodeDraft& source) {
  return source.kind == PostgresSourceKind().name && source.outputs[0].stream.bounded;
}

NodeDraft DraftLookup(const Stream& input, const NodeDraft& table, proto::PostgresLookup lookup, std::size_t columns) {
  proto::Source& source = *lookup.mutable_table() = Unpack<proto::Source>(table.settings);
  for (proto::ReadColumn& column : *source.mutable_columns()) column.set_used(true);
  for (std::uint32_t& column : *lookup.mutable_table_key()) {
    const proto::Expression& output = source.outputs(static_cast<int>(column));
    if (output.steps_size() != 1 || !output.steps(0).has_column())
      Throw(Fault::kInvalid, "a table is looked up by columns that it stores");
    column = output.steps(0).column();
  }
  source.mutable_outputs()->DeleteSubrange(static_cast<int>(columns),
                                           source.outputs_size() - static_cast<int>(columns));
  Stream output = input;
  std::copy_n(table.outputs[0].stream.schema.begin(), columns, std::back_inserter(output.schema));
  NodeDraft draft{.kind = PostgresLookupKind().name,
                  .settings = lookup.SerializeAsString(),
                  .placement = NodeDraft::Placement::kOwnTask,
                  .reads = {lookup.input_key().begin(), lookup.input_key().end()},
                  .outputs = {{"", output, true}},
                  .counters = {"in", "out"},
                  .summary = fmt::format("look up {} in the table {} of PostgreSQL",
                                         Join(FieldNames(FieldsAt(input.schema, AsRows(lookup.input_key())))),
                                         Unpack<proto::PostgresSource>(source.connector()).table().table()),
                  .variations = {"a lookup sees the table as it is then"},
                  .warnings = table.warnings};
  for (const proto::Expression::Step& step : lookup.condition().steps()) {
    if (step.has_column() && step.column() < input.schema.size()) draft.reads.push_back(step.column());
  }
  draft.AddErrorsOutput(input);
  return draft;
}

NodeKind PostgresLookupKind() {
  return {.name = "postgres lookup",
          .role = NodeKind::Role::kOperator,
          .word = "lookup",
          .plan = PlanLookup,
          .make = MakeLookup,
          .try_connection = TryConnection};
}

}  // namespace weir
