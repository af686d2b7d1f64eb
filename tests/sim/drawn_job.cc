#include <fmt/core.h>

#include "runtime/time/timestamp.h"
#include "tests/sim/row_model.h"

namespace weir {
namespace {

using Shape = DrawnJob::Shape;

std::string OrNull(std::optional<int> number) { return number ? std::to_string(*number) : "null"; }

std::string ShapeYaml(const DrawnJob& job) {
  if (job.shape == Shape::kGlobal) return "global: true";
  if (job.shape == Shape::kCount) return fmt::format("count: {}", job.size);
  const std::string lateness = fmt::format(", allowed_lateness: {}s", job.lateness);
  if (job.shape == Shape::kSession) return fmt::format("session: {}s{}", job.size, lateness);
  const std::string shape = job.size == job.every
                                ? fmt::format("tumbling: {}s", job.size)
                                : fmt::format("sliding: {{size: {}s, every: {}s}}", job.size, job.every);
  return fmt::format("{}{}, offset: {}s, late_when: {}", shape, lateness, job.offset,
                     job.late_when_behind ? "behind_watermark" : "window_closed");
}

}  // namespace

DrawnJob DrawnJob::Draw(std::mt19937_64& random) {
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  DrawnJob job{.delay = below(6), .batch = below(10) == 0};
  const int shape = below(10);
  job.shape = shape < 5 ? Shape::kAligned : shape < 8 ? Shape::kSession : shape < 9 ? Shape::kCount : Shape::kGlobal;
  job.size = 1 + below(12);
  job.every = below(2) == 0 ? job.size : 1 + below(job.size);
  job.offset = below(9) - 4;
  job.lateness = below(2) * below(10);
  job.late_when_behind = below(4) == 0;
  // What depends on arrival is the same every time only if each key's rows come from one split by one path.
  const bool counts = job.shape == Shape::kCount;
  job.keyed = counts || below(5) > 0;
  job.early = !counts && below(4) == 0;
  job.deduplicates = !counts && below(2) == 0;
  job.keep = below(15);
  job.deduplicate_lateness = below(2) * below(10);
  if ((job.shape == Shape::kAligned || job.shape == Shape::kSession) && below(2) == 0) {
    job.top_every = 1 + below(15);
    job.top_size = job.top_every + below(2) * below(15);
  }

  const int keys = 1 + below(8);
  job.splits.resize(1 + below(3));
  for (int split = 0; split < std::ssize(job.splits); ++split) {
    std::vector<Row>& rows = job.splits[split];
    int clock = below(100) - 80;
    for (int left = below(120); left > 0; --left) {
      clock += below(15) == 0 ? below(30) : below(3);
      Row row{split * 1000 + left, (counts ? split * 100 : 0) + below(keys), clock - (below(3) == 0 ? below(20) : 0),
              below(20) - 5};
      if (!rows.empty() && below(4) == 0) row.id = rows[rows.size() - 1 - below(std::min<int>(20, rows.size()))].id;
      if (below(20) == 0) row.id.reset();
      if (below(20) == 0 && !counts) row.key.reset();
      if (below(10) == 0) row.value.reset();
      rows.push_back(row);
    }
  }
  return job;
}

std::string DrawnJob::ToJson(const Row& row) {
  return fmt::format(R"({{"id":{},"k":{},"ts":"{}","v":{}}})", OrNull(row.id), OrNull(row.key),
                     FormatTimestamp(row.time * kSecond), OrNull(row.value));
}

std::string DrawnJob::Yaml(int rate) const {
  std::string operators = fmt::format(
      "  w: {{from: {}, window: {{{}{}{}, aggregate: {{n: 'count(*)', total: 'sum(v)', least: 'min(v)', kinds: "
      "'count(distinct v)', "
      "big: 'count(*) filter (where v > 7)'}}}}}}\n",
      deduplicates ? "once" : "src", keyed ? "key: [k], " : "", ShapeYaml(*this), early ? ", emit_every: 3ms" : "");
  std::string sinks;
  const auto add_sink = [&](const std::string& name, const std::string& from, const std::string& more) {
    sinks += fmt::format("  {0}: {{from: {1}, connector: file, path: out/{0}{2}}}\n", name, from, more);
  };
  add_sink("results", "w", size % 2 == 0 ? ", roll: {size: 1KB, every: 30ms}" : "");
  add_sink("late", deduplicates ? "[once.late, w.late]" : "w.late", "");
  if (size % 3 == 0) add_sink("table", "w", ", mode: complete");
  if (deduplicates) {
    operators += fmt::format("  once: {{from: src, deduplicate: {{key: id, keep: {}s, allowed_lateness: {}s}}}}\n",
                             keep, deduplicate_lateness);
    add_sink("duplicates", "once.duplicates", "");
  }
  if (top_size > 0) {
    operators += fmt::format(
        "  some: {{from: w, filter: 'n <> 2'}}\n"
        "  top: {{from: some, window: {{key: big, sliding: {{size: {}s, every: {}s}}, aggregate: {{n: 'count(*)', "
        "total: 'sum(total)', least: 'min(total)', "
        "kinds: 'count(distinct total)'}}}}}}\n",
        top_size, top_every);
    add_sink("tops", "top", "");
  }
  return fmt::format(
      "sources:\n  src: {{connector: file, path: 'in-*.jsonl', rate: {}, schema: {{id: int, k: int, ts: timestamp, v: "
      "int}}, "
      "time: {{column: ts, out_of_orderness: {}s}}}}\noperators:\n{}sinks:\n{}",
      rate, delay, operators, sinks);
}

}  // namespace weir
