#include <set>

#include "operators/registry.h"
#include "operators/source/source_operator.h"
#include "operators/source/source_plan.h"
#include "operators/user/user_settings.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/expr/program.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

constexpr std::size_t kMaxSplits = 100'000;

std::vector<proto::Split> ReadSplits(WireReader& answer) {
  std::vector<proto::Split> splits(answer.Count(kMaxSplits));
  std::set<std::string_view> names;
  for (proto::Split& split : splits) {
    const std::string_view name = answer.Text();
    if (!IsUtf8(name) || !names.insert(name).second)
      Throw(Fault::kPermanent, "it names the split {} twice, or not in UTF-8", Quote(name));
    split.set_id(std::string(name));
    split.set_name(split.id());
  }
  return splits;
}

class Lister final : public SplitLister {
 public:
  explicit Lister(proto::Node node) : node_(std::move(node)) {}

  std::vector<proto::Split> List() override {
    Host host(ConnectorOf<proto::CustomSource>(node_).function(), Host::Start{.task = -1});
    return CalledFrom(node_.name(), [&] { return host.Call(WireWriter("splits"), ReadSplits, kQuickCall); });
  }
  bool Repeatable() const override { return false; }

 private:
  proto::Node node_;
};

// What the readers of one task share.
struct Function {
  std::string node;
  proto::CustomSource settings;
  Schema gives;
  std::shared_ptr<Host> host;
};

class Reader final : public SplitReader {
 public:
  Reader(std::shared_ptr<const Function> function, const proto::Split& split)
      : function_(std::move(function)), split_(split.id()), position_(split.position()) {}

  bool IsRemote() const override { return true; }

  ReadResult Read() override {
    if (ended_) return {.ended = true};
    const auto read = [this](WireReader& answer) {
      Batch rows = answer.Table(function_->gives);
      position_ = answer.Text();
      ended_ = answer.Int() != 0;
      return rows;
    };
    const Batch rows = CalledFrom(
        function_->node, [&] { return function_->host->Call(WireWriter("read").Text(split_).Text(position_), read); });
    if (rows.rows == 0) return {.ended = ended_};
    return {Block{[function = function_, rows] { return ToRecords(*function, rows); }, position_}};
  }

 private:
  static Records ToRecords(const Function& function, const Batch& rows) {
    Records records{.lines = static_cast<std::int64_t>(rows.rows)};
    records.batch = {rows.rows, Projection(function.settings.columns().values()).Evaluate(rows, 0, records.malformed)};
    for (std::uint32_t row = 0; row < rows.rows; ++row) records.origins.push_back({row});
    return records;
  }

  std::shared_ptr<const Function> function_;
  std::string split_;
  std::string position_;
  bool ended_ = false;
};

ReaderFactory Connect(const proto::Source& source) {
  const auto settings = Unpack<proto::CustomSource>(source.connector());
  const auto owned = std::make_shared<OwnedHost>(settings.function(), Host::Start());
  const auto function =
      std::make_shared<const Function>(settings.node(), settings, ToSchema(settings.gives()), owned->shared());
  return [owned, function](const proto::Split& split) { return std::make_unique<Reader>(function, split); };
}

NodeDraft Plan(const NodeRequest& request) {
  Setting node = request.node;
  node.AllowOnly(SourceKeys() + FunctionKeys());
  proto::CustomSource settings;
  settings.set_node(node.key);
  *settings.mutable_function() = ReadFunction(node, node.key, request.job);
  const Description description = DescribeFunction(node, settings.function(), {}, "source");
  const Schema& gives = description.outputs[0].schema;
  for (const Field& field : request.node.Find("schema") == nullptr ? gives : Schema())
    Put(Entry(node, "schema"), field.name, TextSetting(field.type.ToString()));
  proto::Source source;
  const Schema schema = ReadSchema(node, source);
  Schema read;
  for (const proto::ReadColumn& column : source.columns()) read.push_back({column.name(), ParseType(column.type())});
  Selection unused;
  *settings.mutable_columns() = FitColumns(node, gives, read, unused);
  ToFields(gives, *settings.mutable_gives());
  source.set_keeps_splits_open(description.never_ends);
  NodeDraft draft = PlanSource({node, request.input, request.job}, std::move(source), schema,
                               {.settings = settings.SerializeAsString(),
                                .signature = "the function " + settings.function().name(),
                                .summary = "read from " + NameOf(settings.function()),
                                .bounded = !description.never_ends});
  draft.variations.emplace_back(kRunsUsersCode);
  return draft;
}

}  // namespace

NodeKind CustomSourceKind() {
  return {"custom source",
          NodeKind::Role::kSource,
          "custom",
          Plan,
          [](OperatorContext& context) { return MakeSourceOperator(context, Connect); },
          [](const proto::Node& node) -> std::unique_ptr<SplitLister> { return std::make_unique<Lister>(node); }};
}

}  // namespace weir
