#include "operators/connectors/nexmark/events.h"
#include "operators/formats/decoder.h"
#include "operators/registry.h"
#include "operators/source/source_operator.h"
#include "operators/source/source_plan.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::Nexmark;

// The splits take blocks in turn.
constexpr std::int64_t kBlockEvents = 40 * kNexmarkRound;

Nexmark SettingsOf(const proto::Source& source) { return Unpack<Nexmark>(source.connector()); }

class NexmarkLister final : public SplitLister {
 public:
  explicit NexmarkLister(const proto::Node& node) : splits_(ConnectorOf<Nexmark>(node).splits()) {}

  std::vector<proto::Split> List() override {
    std::vector<proto::Split> splits(splits_);
    for (std::uint32_t i = 0; i < splits_; ++i) {
      splits[i].set_id(std::to_string(i));
      splits[i].set_name(fmt::format("nexmark-{}", i));
    }
    return splits;
  }

 private:
  std::uint32_t splits_;
};

// Its position is the number of its next event, in 8 bytes.
class NexmarkReader final : public SplitReader {
 public:
  NexmarkReader(Nexmark settings, std::shared_ptr<const Decoder> decoder, const proto::Split& split)
      : settings_(std::move(settings)),
        decoder_(std::move(decoder)),
        next_(split.position().empty() ? std::stoll(split.id()) * kBlockEvents
                                       : ByteReader(split.position()).Read<std::int64_t>()) {}

  ReadResult Read() override {
    const std::int64_t end = std::min(next_ + kBlockEvents, settings_.has_events() ? settings_.events() : INT64_MAX);
    if (end <= next_) return {.ended = true};
    const auto decode = [settings = settings_, decoder = decoder_, first = next_, end] {
      std::string lines;
      for (std::int64_t event = first; event < end; ++event) AppendNexmarkEvent(settings, event, lines);
      auto text = std::make_shared<Buffer>();
      text->Append(lines + std::string(kTextPadding, ' '));
      Records records = decoder->Decode(text->view().substr(0, lines.size()));
      records.text = std::move(text);
      return records;
    };
    next_ += kBlockEvents * settings_.splits();
    return {Block{decode, std::string(BytesOf(next_))}};
  }

 private:
  Nexmark settings_;
  std::shared_ptr<const Decoder> decoder_;
  std::int64_t next_;
};

ReaderFactory ConnectNexmark(const proto::Source& source) {
  return [settings = SettingsOf(source), decoder = std::shared_ptr<const Decoder>(MakeJsonDecoder(source, {}))](
             const proto::Split& split) { return std::make_unique<NexmarkReader>(settings, decoder, split); };
}

NodeDraft PlanNexmark(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SourceKeys() + Words{"table", "seed", "events", "splits", "events_per_second"});
  const auto number = [&](const char* key, std::int64_t fallback, std::int64_t least, std::int64_t most) {
    return node.Find(key) != nullptr ? node.Get(key).AsInteger(least, most) : fallback;
  };
  proto::Source source;
  const Schema schema = ReadSchema(node, source);
  const Words tables{"all", "person", "auction", "bid"};
  const std::string table = node.ChoiceOr("table", tables, "all");
  Nexmark settings;
  settings.set_table(static_cast<Nexmark::Table>(std::ranges::find(tables, table) - tables.begin()));
  settings.set_seed(number("seed", 1, 0, INT64_MAX));
  if (node.Find("events") != nullptr) settings.set_events(number("events", 0, 0, INT64_MAX / 2));
  settings.set_splits(number("splits", 2, 1, 1024));
  settings.set_events_per_second(number("events_per_second", 10'000, 1, 1'000'000'000));
  const std::string what = fmt::format("Nexmark's events ({}) from seed {}", table, settings.seed());
  return PlanSource(request, std::move(source), schema,
                    {.settings = settings.SerializeAsString(),
                     .signature = fmt::format("{} in {}", what, Plural(settings.splits(), "split")),
                     .summary = "generate " + what,
                     .bounded = settings.has_events(),
                     .one_split = settings.splits() == 1});
}

std::unique_ptr<Operator> MakeNexmark(OperatorContext& context) { return MakeSourceOperator(context, ConnectNexmark); }
std::unique_ptr<SplitLister> MakeNexmarkLister(const proto::Node& node) {
  return std::make_unique<NexmarkLister>(node);
}

}  // namespace

NodeKind NexmarkSourceKind() {
  return {"nexmark source", NodeKind::Role::kSource, "nexmark", PlanNexmark, MakeNexmark, MakeNexmarkLister};
}

}  // namespace weir
