#include "cli/profile/source_profile.h"

#include <algorithm>
#include <array>
#include <set>

#include "cli/output.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr std::int64_t kBarWidth = 40;

constexpr std::array<std::pair<std::string_view, double>, 5> kPercentiles{
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}}};

// The next round span at or above `delay`.
Micros RoundUp(Micros delay) {
  constexpr Micros kSteps[] = {0,
                               kMillisecond,
                               10 * kMillisecond,
                               50 * kMillisecond,
                               100 * kMillisecond,
                               200 * kMillisecond,
                               500 * kMillisecond,
                               kSecond,
                               2 * kSecond,
                               5 * kSecond,
                               10 * kSecond,
                               30 * kSecond,
                               kMinute,
                               2 * kMinute,
                               5 * kMinute,
                               10 * kMinute,
                               30 * kMinute,
                               kHour,
                               2 * kHour,
                               6 * kHour,
                               12 * kHour,
                               kDay,
                               2 * kDay,
                               7 * kDay,
                               30 * kDay,
                               365 * kDay};
  const Micros* step = std::ranges::lower_bound(kSteps, delay);
  return step != std::end(kSteps) ? *step : delay;
}

double ShareOf(std::int64_t part, std::int64_t all) {
  return all == 0 ? 0 : static_cast<double>(part) / static_cast<double>(all);
}
std::string Percent(std::int64_t part, std::int64_t all) { return fmt::format("{:.3f}%", 100 * ShareOf(part, all)); }

std::string Histogram(const std::map<Micros, std::int64_t>& delays, std::int64_t rows) {
  std::map<Micros, std::int64_t> bars;
  for (const auto& [delay, count] : delays) bars[RoundUp(delay)] += count;
  std::int64_t tallest = 1;
  for (const auto& bar : bars) tallest = std::max(tallest, bar.second);
  std::vector<Words> table{{"delay", "", "rows", "so far"}};
  std::int64_t so_far = 0;
  for (const auto& [bound, count] : bars) {
    so_far += count;
    table.push_back({bound == 0 ? "in order" : "up to " + FormatDuration(bound),
                     std::string((count * kBarWidth + tallest - 1) / tallest, '#'), WithCommas(count),
                     Percent(so_far, rows)});
  }
  return FormatTable(table, 2);
}

}  // namespace

std::int64_t SourceProfile::Trial::Total() const {
  std::int64_t total = 0;
  for (const auto& node : late) total += node.second;
  return total;
}

std::int64_t SourceProfile::Rows() const {
  std::int64_t rows = 0;
  for (const auto& bucket : delays) rows += bucket.second;
  return rows;
}

Micros SourceProfile::Percentile(double fraction) const {
  const std::int64_t rows = Rows();
  std::int64_t so_far = 0;
  for (const auto& [delay, count] : delays) {
    so_far += count;
    if (ShareOf(so_far, rows) >= fraction) return delay;
  }
  return 0;
}

std::vector<Micros> SourceProfile::Candidates() const {
  if (!current) return {};
  std::set<Micros> candidates{0, *current, std::min(Percentile(1), kMaxSpan)};
  for (const double fraction : {0.5, 0.9, 0.95, 0.99, 0.999})
    candidates.insert(std::min({RoundUp(Percentile(fraction)), Percentile(1), kMaxSpan}));
  return {candidates.begin(), candidates.end()};
}

const SourceProfile::Trial* SourceProfile::Advice() const {
  if (trials.empty() || trials[0].late.empty() || Rows() == 0) return nullptr;
  const auto enough = std::ranges::find_if(trials, [&](const Trial& trial) { return trial.Total() * 1000 <= Rows(); });
  return &*(enough != trials.end() ? enough : std::ranges::min_element(trials, {}, &Trial::Total));
}

std::string SourceProfile::Describe() const {
  const std::int64_t rows = Rows();
  if (rows == 0) return name + ": no rows came\n";
  Words percentiles;
  for (const auto& [label, fraction] : kPercentiles)
    percentiles.push_back(fmt::format("{} {}", label, FormatDuration(Percentile(fraction))));
  const std::string text = fmt::format(
      "{}: {}, by how far they are behind the {} before them in their split\n\n{}\n  {}\n\n", name, Plural(rows, "row"),
      current ? "greatest time" : "punctuation", Histogram(delays, rows), Join(percentiles));
  const Trial* advice = Advice();
  if (advice == nullptr)
    return text + (current ? "No node after it calls a row late.\n"
                           : "Its watermark goes by punctuation, so there is no delay to choose.\n");
  std::vector<Words> table{{"out_of_orderness", "", "results wait", "late rows", "share"}};
  for (const Trial& trial : trials) {
    table.push_back({FormatDuration(trial.delay), trial.delay == current ? "(now)" : "", FormatDuration(trial.delay),
                     WithCommas(trial.Total()), Percent(trial.Total(), rows)});
  }
  return text + FormatTable(table, 2) +
         fmt::format("\nAdvice: out_of_orderness: {}, which leaves {} late.\n", FormatDuration(advice->delay),
                     Plural(advice->Total(), "row"));
}

json::object SourceProfile::ToJson() const {
  json::object percentiles;
  for (const auto& [label, fraction] : kPercentiles) percentiles[label] = FormatDuration(Percentile(fraction));
  json::array histogram;
  for (const auto& [delay, count] : delays)
    histogram.emplace_back(json::object{{"up_to", FormatDuration(delay)}, {"rows", count}});
  json::array candidates;
  for (const Trial& trial : trials) {
    candidates.emplace_back(json::object{{"out_of_orderness", FormatDuration(trial.delay)},
                                         {"current", trial.delay == current},
                                         {"late", trial.Total()},
                                         {"share", ShareOf(trial.Total(), Rows())},
                                         {"late_by_node", json::object(trial.late.begin(), trial.late.end())}});
  }
  json::object profile{{"rows", Rows()},
                       {"percentiles", std::move(percentiles)},
                       {"histogram", std::move(histogram)},
                       {"candidates", std::move(candidates)}};
  if (const Trial* advice = Advice()) profile["advice"] = FormatDuration(advice->delay);
  return profile;
}

}  // namespace weir
