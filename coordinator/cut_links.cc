#include "coordinator/cut_links.h"

#include <algorithm>
#include <vector>

namespace weir {
namespace {

using namespace std::chrono_literals;

// Both ends report one break, each for all its jobs.
constexpr Duration kOneBreak = 2s;
constexpr Duration kUnrelatedAfter = 1min;
constexpr Duration kAnotherChanceAfter = 5min;

}  // namespace

bool CutLinks::Reports::IsCut() const { return last - first >= kOneBreak; }

bool CutLinks::Report(const std::string& one, const std::string& other, Instant now) {
  Reports& reports = links_.try_emplace(std::minmax(one, other), Reports{now, now}).first->second;
  if (now - reports.last > kUnrelatedAfter) reports = {now, now};
  const bool was_cut = reports.IsCut();
  reports.last = now;
  return !was_cut && reports.IsCut();
}

void CutLinks::Forget(const std::string& worker) {
  std::erase_if(links_, [&](const auto& link) { return link.first.first == worker || link.first.second == worker; });
}

std::set<std::string> CutLinks::ToLeaveOut(Instant now) const {
  std::vector<Pair> cuts;
  for (const auto& [ends, reports] : links_) {
    if (reports.IsCut() && now - reports.last < kAnotherChanceAfter) cuts.push_back(ends);
  }
  std::set<std::string> left_out;
  while (!cuts.empty()) {
    std::map<std::string, int> counts;
    for (const auto& [one, other] : cuts) {
      ++counts[one];
      ++counts[other];
    }
    const std::string worst = std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
    std::erase_if(cuts, [&](const Pair& cut) { return cut.first == worst || cut.second == worst; });
    left_out.insert(worst);
  }
  return left_out;
}

}  // namespace weir
