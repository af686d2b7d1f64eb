// Whose state keeps growing.

#include <algorithm>

#include "coordinator/why/checks.h"
#include "coordinator/why/phrases.h"
#include "operators/registry.h"
#include "operators/window/window.pb.h"

namespace weir {
namespace {

constexpr std::int64_t kLeastBytes = 1 << 20;
// Where something frees state, growth is worth a word only once there is this much.
constexpr std::int64_t kLeastBoundedBytes = 64 << 20;
constexpr std::ptrdiff_t kLeastSamples = 9;

// By how much for each sample, if the least size is greater in each third of the time than in the one before. The
// least, as sizes rise and fall between compactions.
std::optional<double> Growth(const std::deque<std::int64_t>& sizes) {
  if (std::ssize(sizes) < kLeastSamples) return std::nullopt;
  const std::ptrdiff_t third = std::ssize(sizes) / 3;
  const auto least = [&](int part) {
    return *std::min_element(sizes.end() - (3 - part) * third, sizes.end() - (2 - part) * third);
  };
  if (least(0) >= least(1) || least(1) >= least(2) || least(2) >= sizes.back()) return std::nullopt;
  return static_cast<double>(least(2) - least(0)) / static_cast<double>(2 * third);
}

std::string RemedyFor(const proto::Node& node) {
  if (node.kind() == DeduplicateKind().name) return R"(Give "keep" a duration, after which a key is forgotten.)";
  if (node.kind() == WindowKind().name && Unpack<proto::Window>(node.settings()).shape() != proto::Window::GROUP)
    return "Use a window that time closes: tumbling, sliding or session.";
  if (node.kind() == TableKind().name) return R"(Use "mode: update", which keeps no table.)";
  return "Bound it by a window or an interval, or let it expire with SET 'table.exec.state.ttl'.";
}

}  // namespace

void CheckState(const JobFacts& facts, Diagnosis& diagnosis) {
  const auto& nodes = facts.status.plan().nodes();
  for (const auto& [name, sizes] : facts.history.state_sizes()) {
    const auto unbounded = std::find_if(nodes.begin(), nodes.end(), [&own = name](const proto::Node& node) {
      return node.ledger_name() == own && node.grows();
    });
    const bool is_bounded = unbounded == nodes.end();
    std::optional<double> per_minute = Growth(sizes.by_minute);
    if (const std::optional<double> per_second = Growth(sizes.by_second); per_second && !is_bounded)
      per_minute = *per_second * 60;
    const std::int64_t bytes = sizes.by_second.back();
    if (!per_minute || bytes < (is_bounded ? kLeastBoundedBytes : kLeastBytes)) continue;
    const std::string fact = fmt::format("The state of {} has grown to {}, by {} a minute", name,
                                         Bytes(static_cast<double>(bytes)), Bytes(*per_minute));
    is_bounded
        ? diagnosis.notes.push_back({"large_state", name, fact + "."})
        : diagnosis.causes.push_back({"growing_state", name, fact + ", and nothing frees it.", RemedyFor(*unbounded)});
  }
}

}  // namespace weir
