#include <boost/json/serialize.hpp>
#include <map>
#include <thread>

#include "cli/cluster_folder.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr std::chrono::milliseconds kFollowInterval(200);

// What is known about the row goes ahead of its columns, as in a changelog's file.
std::string LineOf(const json::object& sampled) {
  json::object more;
  if (sampled.contains("op")) more["_op"] = sampled.at("op");
  if (sampled.contains("watermark"))
    more.insert({{"_time", sampled.at("time")}, {"_watermark", sampled.at("watermark")}});
  const std::string row = TextOf(sampled, "row");
  if (sampled.contains("cut")) more["_start_of_row"] = row;
  std::string line = json::serialize(more);
  if (sampled.contains("cut") || row == "{}") return line;
  line.back() = ',';
  return more.empty() ? row : line + row.substr(1);
}

class Tail {
 public:
  explicit Tail(const Options& options) : options_(options), client_(ConnectToCluster(options, options.subject)) {}

  /// The last `most` of the rows that it has not given yet.
  Words NewLines(std::size_t most) {
    const json::object sample = client_.Sample(options_.subject, options_.node);
    Words lines;
    for (const json::value& each : sample.at("rows").as_array()) {
      const json::object& row = each.as_object();
      const std::int64_t number = NumberOf(row, "number");
      std::int64_t& last = last_numbers_.try_emplace(TextOf(row, "stream"), number - 1).first->second;
      if (number <= last) continue;
      skipped_ += number - std::exchange(last, number) - 1;
      lines.push_back(LineOf(row));
    }
    return {lines.end() - static_cast<std::ptrdiff_t>(std::min(most, lines.size())), lines.end()};
  }

  /// Goes on through restarts, until the job has ended.
  void Follow() {
    for (;; std::this_thread::sleep_for(kFollowInterval)) {
      try {
        const Words lines = NewLines(SIZE_MAX);
        if (skipped_ > 0) PrintAside(fmt::format("({} not shown)\n", Plural(std::exchange(skipped_, 0), "row")));
        for (const std::string& line : lines) Print(line + "\n");
      } catch (const Error& error) {
        if (error.fault() != Fault::kPermanent) throw;
        if (HasEnded(client_.Status(options_.subject))) return;
      }
    }
  }

 private:
  const Options& options_;
  ClusterClient client_;
  std::map<std::string, std::int64_t> last_numbers_;
  std::int64_t skipped_ = 0;
};

}  // namespace

int TailCommand(const Options& options) {
  RefuseFollowingAsJson(options);
  Tail tail(options);
  const Words lines = tail.NewLines(options.rows);
  if (options.json) {
    Print(
        fmt::format("{{\"node\":{},\"rows\":[{}]}}\n", json::serialize(json::string(options.node)), Join(lines, ",")));
    return kExitDone;
  }
  for (const std::string& line : lines) Print(line + "\n");
  if (options.follow) {
    tail.Follow();
  } else if (lines.empty()) {
    PrintAside(
        fmt::format("No row has come out of {} since the job last started; --follow waits for them.\n", options.node));
  }
  return kExitDone;
}

}  // namespace weir
