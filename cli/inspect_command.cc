#include <boost/json/serialize.hpp>
#include <filesystem>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/scratch_folder.h"
#include "cli/submission.h"
#include "coordinator/savepoint.h"
#include "coordinator/status_json.h"
#include "operators/registry.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/state/rocks_store.h"
#include "runtime/storage/sealed_file.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr std::size_t kStoreMemory = 32 << 20;
constexpr std::size_t kPrintBytes = 64 << 10;
constexpr std::size_t kMaxSplitsShown = 20;

json::value WatermarkJson(std::optional<Micros> time) {
  if (time == kEndOfTime) return "end";
  return time && IsValidTimestamp(*time) ? json::value(FormatTimestamp(*time)) : json::value();
}

std::string ByteSizeText(std::int64_t bytes) {
  if (bytes < 1 << 20) return bytes == 0 ? "0" : fmt::format("{} KB", (bytes + 1023) >> 10);
  return fmt::format("{:.1f} MB", static_cast<double>(bytes) / (1 << 20));
}

class Inspection {
 public:
  explicit Inspection(const std::string& path) : savepoint_(AnyStorage(), path) { savepoint_.Verify(); }

  json::object Summary() const {
    json::array nodes;
    for (const std::uint32_t node : stateful_) nodes.emplace_back(NodeJson(node));
    return {{"name", plan_.plan().name()},
            {"path", savepoint_.file()},
            {"format", kFormatVersion},
            {"checkpoint", checkpoint_.completed()},
            {"time", WatermarkJson(checkpoint_.time_micros())},
            {"parallelism", checkpoint_.parallelism()},
            {"finished", checkpoint_.finished()},
            {"drained", checkpoint_.drained()},
            {"nodes", std::move(nodes)},
            {"ledger", LedgerJson(plan_.plan(), checkpoint_.ledger())}};
  }

  // As it goes, since state can be larger than memory.
  void Dump(const std::string& name) const {
    const std::uint32_t node = NodeNamed(name);
    std::string text = json::serialize(NodeJson(node));
    text.back() = ',';
    text += R"("entries":[)";
    const char* separator = "\n";
    const StateReader::Sink print = [&](const StateEntry& entry) {
      text.append(std::exchange(separator, ",\n")).append(entry.ToJson());
      if (text.size() >= kPrintBytes) Print(std::exchange(text, {}));
    };
    const std::unique_ptr<StateReader> reader = ReaderOf(node);
    const ScratchFolder scratch(std::filesystem::temp_directory_path() / ("weir-inspect-" + RandomId()));
    for (const proto::StoreSnapshot& snapshot : checkpoint_.stores()) {
      if (snapshot.node() != plan_.node(node).name()) continue;
      const auto store = RocksStores(scratch.path(), kStoreMemory, AnyStorage())(savepoint_.shared_dir());
      store->Restore({snapshot}, {snapshot.first_group(), snapshot.end_group()});
      store->Scan("", KeyPrefix{kKeyGroups}.Encode(), [&](std::string_view key, std::string_view value) {
        reader->Describe(KeyPrefix::Of(key), key.substr(KeyPrefix::kSize), value, print);
        return true;
      });
    }
    Print(text + "\n]}\n");
  }

 private:
  Selection NodesWithState() const {
    Selection nodes = RowRange(0, plan_.plan().nodes_size());
    std::erase_if(nodes, [&](std::uint32_t node) { return plan_.node(node).state_signature().empty(); });
    return nodes;
  }

  std::uint32_t NodeNamed(const std::string& name) const {
    Words names;
    for (const std::uint32_t node : stateful_) {
      if (names.emplace_back(plan_.node(node).ledger_name()) == name) return node;
    }
    Throw(Fault::kInvalid, "no node {} has state{}", Quote(name), Suggest(name, names));
  }

  std::unique_ptr<StateReader> ReaderOf(std::uint32_t node) const {
    const auto make = KindOf(plan_.node(node)).make_state_reader;
    return make != nullptr ? make(plan_, node) : nullptr;
  }

  json::object NodeJson(std::uint32_t index) const {
    const proto::Node& node = plan_.node(index);
    const std::unique_ptr<StateReader> reader = ReaderOf(index);
    std::optional<Micros> watermark;
    const auto hold_back = [&](Micros time) { watermark = std::min(watermark.value_or(time), time); };
    json::array splits;
    std::uint64_t bytes = 0;
    for (const proto::NodeState& state : checkpoint_.nodes()) {
      if (state.node() != node.name()) continue;
      bytes += state.ByteSizeLong();
      if (const std::optional<Micros> own = reader ? reader->Watermark(state) : std::nullopt) hold_back(*own);
      for (const proto::Split& split : state.splits()) {
        const Micros own = split.has_watermark() ? split.watermark() : kBeginningOfTime;
        hold_back(split.ended() ? kEndOfTime : own);
        splits.emplace_back(json::object{{"split", split.name()},
                                         {"position", split.lines() + split.consumed()},
                                         {"watermark", WatermarkJson(own)},
                                         {"ended", split.ended()}});
      }
    }
    int files = 0;
    for (const proto::StoreSnapshot& store : checkpoint_.stores()) {
      if (store.node() != node.name()) continue;
      files += store.files_size();
      bytes += SizeOf(store);
    }
    json::object described{{"node", node.ledger_name()},
                           {"kind", node.kind()},
                           {"holds", node.state_signature()},
                           {"bytes", bytes},
                           {"files", files},
                           {"watermark", WatermarkJson(watermark)}};
    if (node.inputs().empty()) described["splits"] = std::move(splits);
    return described;
  }

  const Savepoint savepoint_;
  const proto::Checkpoint& checkpoint_ = savepoint_.checkpoint();
  const PlanView plan_{checkpoint_.plan(), 1};
  const Selection stateful_ = NodesWithState();
};

std::string Describe(const json::object& summary) {
  std::vector<Words> nodes{{"node", "kind", "watermark", "size", "files"}};
  std::vector<Words> splits{{"source", "split", "watermark", "position"}};
  std::int64_t hidden = 0;
  for (const json::value& each : summary.at("nodes").as_array()) {
    const json::object& node = each.as_object();
    nodes.push_back({TextOf(node, "node"), TextOf(node, "kind"), TextOf(node, "watermark"),
                     ByteSizeText(NumberOf(node, "bytes")), WithCommas(NumberOf(node, "files"))});
    if (!node.contains("splits")) continue;
    const json::array& own = node.at("splits").as_array();
    for (std::size_t i = 0; i < std::min(own.size(), kMaxSplitsShown); ++i) {
      const json::object& split = own[i].as_object();
      splits.push_back({TextOf(node, "node"), TextOf(split, "split"),
                        split.at("ended").as_bool() ? "end" : TextOf(split, "watermark"),
                        WithCommas(NumberOf(split, "position"))});
    }
    hidden += std::max<std::int64_t>(std::ssize(own) - std::int64_t{kMaxSplitsShown}, 0);
  }
  return fmt::format("{}: checkpoint {} of {}, at parallelism {}{}\nFormat {}, and every checksum matches.\n\n{}\n{}{}",
                     TextOf(summary, "name"), NumberOf(summary, "checkpoint"), TextOf(summary, "time"),
                     NumberOf(summary, "parallelism"),
                     summary.at("finished").as_bool()  ? ", finished"
                     : summary.at("drained").as_bool() ? ", drained"
                                                       : "",
                     NumberOf(summary, "format"), FormatTable(nodes, 3), FormatTable(splits, 3),
                     hidden == 0 ? "" : fmt::format("  and {} more, which --json lists\n", WithCommas(hidden)));
}

}  // namespace

int InspectCommand(const Options& options) {
  const Inspection inspection(AbsolutePath(options.savepoint));
  if (!options.subject.empty()) {
    inspection.Dump(options.subject);
  } else {
    options.json ? PrintJson(inspection.Summary()) : Print(Describe(inspection.Summary()));
  }
  return kExitDone;
}

}  // namespace weir
