#include <algorithm>

#include "operators/connectors/postgres/change_stream.h"
#include "operators/connectors/postgres/postgres_reader.h"
#include "operators/messages/message_plan.h"
#include "operators/registry.h"
#include "operators/source/source_operator.h"
#include "operators/source/source_plan.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::size_t kMaxNameBytes = 63;
constexpr std::int64_t kCachedRows = 10'000;
constexpr Micros kCachedFor = kMinute;

class TableLister final : public SplitLister {
 public:
  explicit TableLister(std::string table) : table_(std::move(table)) {}

  bool Repeatable() const override { return false; }

  std::vector<proto::Split> List() override {
    proto::Split split;
    split.set_id("table");
    split.set_name(table_);
    return {split};
  }

 private:
  std::string table_;
};

const std::string& ReadName(const Setting& name) {
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || IsDigit(c) || c == '_'; };
  if (name.AsText().empty() || name.text.size() > kMaxNameBytes || !std::ranges::all_of(name.text, is_plain))
    name.Fail("expected up to 63 small letters, digits and _");
  return name.text;
}

NodeDraft PlanPostgres(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SourceKeys() + PostgresKeys() + Words{"slot", "publication", "start", "primary_key", "cache"});
  proto::PostgresSource postgres;
  *postgres.mutable_table() = ReadPostgresTable(node, request.job);
  const bool captures = node.Find("slot") != nullptr;
  proto::Source source;
  source.set_keeps_splits_open(true);
  const Schema schema = ReadSchema(node, source, {{"timestamp", TypeKind::kTimestamp}});
  if (captures) {
    if (request.job.IsTrial())
      node.Forbid("slot", "a trial would take the slot from the real job; try it on a table or a file");
    postgres.set_slot(ReadName(node.Get("slot")));
    postgres.set_publication(ReadName(node.Get(node.Find("publication") != nullptr ? "publication" : "slot")));
    postgres.set_skips_snapshot(node.ChoiceOr("start", {"snapshot", "latest"}, "snapshot") == "latest");
    *postgres.mutable_layout() = KeyedJsonLayoutOf(source, node.Get("primary_key"));
  } else {
    for (const char* key : {"publication", "start", "primary_key"})
      node.Forbid(key, R"(this is for change capture; add "slot")");
    *postgres.mutable_layout() = JsonLayoutOf(source);
  }
  if (const Setting* cache = node.Find("cache")) {
    cache->AllowOnly({"rows", "ttl"});
    postgres.set_cache_rows(cache->Find("rows") != nullptr ? cache->Get("rows").AsInteger(0, INT32_MAX) : kCachedRows);
    postgres.set_cache_micros(cache->DurationOr("ttl", kCachedFor));
  }
  const std::string what =
      fmt::format("the {}table {} of PostgreSQL", captures ? "changes to the " : "", postgres.table().table());
  return PlanSource(request, std::move(source), schema,
                    {.settings = postgres.SerializeAsString(),
                     .signature = what + (captures ? " in the slot " + postgres.slot() : ""),
                     .summary = "read " + what,
                     .bounded = !captures,
                     .one_split = true,
                     .is_changelog = captures});
}

std::unique_ptr<Operator> MakeSource(OperatorContext& context) {
  return MakeSourceOperator(
      context, [&](const proto::Source& source) { return ConnectPostgresReaders(source, context.task().attempt); });
}

std::unique_ptr<SplitLister> MakeLister(const proto::Node& node) {
  return std::make_unique<TableLister>(ConnectorOf<proto::PostgresSource>(node).table().table());
}

bool TryConnection(const proto::Node& node) {
  auto source = Unpack<proto::Source>(node.settings());
  for (proto::ReadColumn& column : *source.mutable_columns()) column.set_used(true);
  const auto postgres = ConnectorOf<proto::PostgresSource>(node);
  PostgresConnection connection(postgres.table());
  const TableFacts table = connection.Describe(postgres.table().table());
  connection.Run(fmt::format("SELECT 0{} FROM {} t LIMIT 0", RowsFromTable(source, table).SelectList(), table.quoted));
  if (postgres.slot().empty()) return true;
  ChangeStream::CheckReady(source, postgres, connection, table);
  const PostgresConnection may_replicate(postgres.table(), true);
  return true;
}

}  // namespace

NodeKind PostgresSourceKind() {
  return {.name = "postgres source",
          .role = NodeKind::Role::kSource,
          .word = "postgres",
          .plan = PlanPostgres,
          .make = MakeSource,
          .make_lister = MakeLister,
          .try_connection = TryConnection};
}

}  // namespace weir
