#include "cli/chaos/verdict.h"

#include <algorithm>

#include "cli/output.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr std::size_t kRowsShown = 10;

Words FirstOf(const Words& rows) {
  return {rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), kRowsShown))};
}

std::string List(const std::string& heading, const Words& lines) {
  return lines.empty() ? "" : fmt::format("\n{}\n  {}\n", heading, Join(lines, "\n  "));
}

}  // namespace

Verdict::Verdict(const ChaosJob& job, const Run& calm, const Run& disturbed, json::array timeline, int planned)
    : job_(job), timeline_(std::move(timeline)) {
  landed_ = std::ranges::count_if(timeline_, [](const json::value& fault) { return fault.at("landed").as_bool(); });
  for (const ChaosJob::Sink& sink : job.sinks()) {
    const SinkComparison& compared = sinks_.emplace_back(SinkComparison::Of(sink, calm.folder, disturbed.folder));
    differs_ = differs_ || !compared.missing.empty() || !compared.extra.empty();
  }
  CompareLedgers(calm.status.at("ledger").as_object(), disturbed.status.at("ledger").as_object());
  differs_ = differs_ || !ledger_differences_.empty();

  word_ = "inconclusive";
  if (disturbed.status.contains("error")) {
    differs_ = true;
    word_ = "different";
    reason_ = "the job failed under the faults: " + TextOf(disturbed.status, "error");
  } else if (differs_ && !job.variations().empty()) {
    reason_ = "the runs differ, but this job is not deterministic, so they may";
  } else if (differs_) {
    word_ = "different";
    reason_ = "the runs differ, though nothing in the job lets them";
  } else if (landed_ == 0 || landed_ * 2 < planned) {
    reason_ = fmt::format("only {} of {} landed before the job ended, too few to prove anything; give it more input",
                          landed_, Plural(planned, "fault"));
  } else {
    word_ = "same";
    reason_ =
        fmt::format("no row was lost or repeated, and the ledger is the same, after {}", Plural(landed_, "fault"));
  }
}

void Verdict::CompareLedgers(const json::object& calm, const json::object& disturbed) {
  for (const auto& node : calm) {
    for (const auto& counter : node.value().as_object()) {
      const std::int64_t expected = counter.value().to_number<std::int64_t>();
      const std::int64_t found = NumberOf(disturbed.at(node.key()).as_object(), counter.key());
      if (found == expected || !job_.IsSteady(std::string(node.key()), counter.key())) continue;
      ledger_differences_.push_back(fmt::format("{}.{}: {} undisturbed, {} under faults", std::string(node.key()),
                                                std::string(counter.key()), WithCommas(expected), WithCommas(found)));
    }
  }
}

json::object Verdict::ToJson() const {
  json::object sinks;
  for (std::size_t i = 0; i < sinks_.size(); ++i) {
    sinks[job_.sinks()[i].name] = json::object{{"rows", sinks_[i].rows},
                                               {"missing", sinks_[i].missing.size()},
                                               {"extra", sinks_[i].extra.size()},
                                               {"missing_rows", ToJsonArray(FirstOf(sinks_[i].missing))},
                                               {"extra_rows", ToJsonArray(FirstOf(sinks_[i].extra))}};
  }
  return {{"verdict", word_},
          {"reason", reason_},
          {"faults_landed", landed_},
          {"deterministic", job_.variations().empty()},
          {"varies", ToJsonArray(job_.variations())},
          {"remarks", ToJsonArray(job_.remarks())},
          {"sinks", std::move(sinks)},
          {"ledger_differences", ToJsonArray(ledger_differences_)},
          {"timeline", timeline_}};
}

std::string Verdict::Describe() const {
  std::vector<Words> table{{"sink", "rows", "missing", "extra"}};
  std::string rows;
  for (std::size_t i = 0; i < sinks_.size(); ++i) {
    const std::string& name = job_.sinks()[i].name;
    table.push_back({name, WithCommas(sinks_[i].rows), WithCommas(std::ssize(sinks_[i].missing)),
                     WithCommas(std::ssize(sinks_[i].extra))});
    rows += List(fmt::format("The first rows that {} lacks under faults:", name), FirstOf(sinks_[i].missing));
    rows += List(fmt::format("The first rows that {} has only under faults:", name), FirstOf(sinks_[i].extra));
  }
  return fmt::format("\n{}{}{}{}{}\nVerdict: {}: {}.\n", FormatTable(table, 1), rows,
                     List("The ledgers differ:", ledger_differences_),
                     List("This job is not deterministic:", job_.variations()), List("In these runs:", job_.remarks()),
                     word_, reason_);
}

}  // namespace weir
