#include "tests/sim/row_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "runtime/time/timestamp.h"

namespace weir {
namespace {

using Row = DrawnJob::Row;
using Shape = DrawnJob::Shape;
using Value = std::optional<int>;

constexpr int kLongAgo = -1'000'000;

struct Window {
  Value key;
  int start = 0;
  int end = 0;

  auto operator<=>(const Window&) const = default;
};

struct Totals {
  int rows = 0;
  std::vector<int> values;

  void Add(Value value) {
    ++rows;
    if (value) values.push_back(*value);
  }
  Value Sum() const { return values.empty() ? Value() : std::accumulate(values.begin(), values.end(), 0); }
  Value Least() const { return values.empty() ? Value() : std::ranges::min(values); }
  int Big() const {
    return std::ranges::count_if(values, [](int value) { return value > 7; });
  }
};

std::string OrNull(Value number) { return number ? std::to_string(*number) : "null"; }

std::string BoundsJson(const Window& window) {
  return fmt::format(R"("window_start":"{}","window_end":"{}",)", FormatTimestamp(window.start * kSecond),
                     FormatTimestamp(window.end * kSecond));
}

std::string TotalsJson(const Totals& totals) {
  return fmt::format(R"("n":{},"total":{},"least":{},"kinds":{})", totals.rows, OrNull(totals.Sum()),
                     OrNull(totals.Least()), std::set(totals.values.begin(), totals.values.end()).size());
}

std::vector<Window> WindowsAround(Value key, int time, int size, int every, int offset) {
  std::vector<Window> windows;
  for (int start = time - size + 1; start <= time; ++start) {
    if ((start - offset) % every == 0) windows.push_back({key, start, start + size});
  }
  return windows;
}

class Model {
 public:
  explicit Model(const DrawnJob& job) : job_(job) {}

  ModelAnswer Run() {
    for (const char* counter : {"in", "windowed", "late", "partly_late"}) answer_.ledger[{"w", counter}] = 0;
    answer_.tables = {{"results", {}}, {"late", {}}};
    for (const std::vector<Row>& split : job_.splits) {
      int watermark = kLongAgo;
      for (const Row& row : split) {
        ++answer_.ledger[{"src", "read"}];
        if (!job_.deduplicates || Deduplicate(row, watermark)) AddToWindows(row, watermark);
        if (!job_.batch) watermark = std::max(watermark, row.time - job_.delay);
      }
    }
    FormSessions();
    WriteResults();
    for (auto& table : answer_.tables) std::ranges::sort(table.second);
    return answer_;
  }

 private:
  void SetAside(const std::string& node, const std::string& output, const Row& row) {
    ++answer_.ledger[{node, output}];
    answer_.tables[output].push_back(DrawnJob::ToJson(row));
  }

  bool Deduplicate(const Row& row, int watermark) {
    const int horizon = watermark - job_.deduplicate_lateness;
    const bool duplicate =
        row.id && passed_.contains(*row.id) && passed_[*row.id] + job_.keep >= std::max(row.time, horizon);
    if (duplicate || row.time < horizon) {
      SetAside("once", duplicate ? "duplicates" : "late", row);
      return false;
    }
    if (row.id) passed_[*row.id] = row.time;
    ++answer_.ledger[{"once", "out"}];
    return true;
  }

  void AddToWindows(const Row& row, int watermark) {
    ++answer_.ledger[{"w", "in"}];
    const Value key = job_.keyed ? row.key : Value();
    const bool behind = row.time < watermark - job_.lateness;
    std::vector<Window> open{{key}};
    if (job_.shape == Shape::kCount) open[0].start = arrived_[key]++ / job_.size;
    if (job_.shape == Shape::kAligned) {
      open = WindowsAround(key, row.time, job_.size, job_.every, job_.offset);
      const std::size_t closed =
          std::erase_if(open, [&](const Window& window) { return window.end + job_.lateness <= watermark; });
      if (open.empty() || (behind && job_.late_when_behind)) return SetAside("w", "late", row);
      if (closed > 0) ++answer_.ledger[{"w", "partly_late"}];
    }
    if (job_.shape == Shape::kSession) {
      if (behind) return SetAside("w", "late", row);
      open.clear();
      session_rows_.emplace(std::pair(key, row.time), row.value);
    }
    ++answer_.ledger[{"w", "windowed"}];
    for (const Window& window : open) windows_[window].Add(row.value);
  }

  void FormSessions() {
    for (auto next = session_rows_.begin(); next != session_rows_.end();) {
      Window session{next->first.first, next->first.second, next->first.second};
      Totals totals;
      for (; next != session_rows_.end() && next->first.first == session.key && next->first.second <= session.end;
           ++next) {
        session.end = next->first.second + job_.size;
        totals.Add(next->second);
      }
      windows_[session] = totals;
    }
  }

  void WriteResults() {
    std::map<Window, Totals> tops;
    for (const auto& [window, totals] : windows_) {
      const bool bounded = job_.shape == Shape::kAligned || job_.shape == Shape::kSession;
      answer_.tables["results"].push_back(
          fmt::format(R"({{{}{}{},"big":{}}})", job_.keyed ? R"("k":)" + OrNull(window.key) + "," : "",
                      bounded ? BoundsJson(window) : "", TotalsJson(totals), totals.Big()));
      if (job_.top_size == 0 || totals.rows == 2) continue;
      for (const Window& top : WindowsAround(totals.Big(), window.end - 1, job_.top_size, job_.top_every, 0))
        tops[top].Add(totals.Sum());
    }
    if (job_.size % 3 == 0) answer_.tables["table"] = answer_.tables["results"];
    if (job_.top_size == 0) return;
    answer_.ledger[{"top", "late"}] = 0;
    Words& rows = answer_.tables["tops"];
    for (const auto& [window, totals] : tops)
      rows.push_back(fmt::format(R"({{"big":{},{}{}}})", *window.key, BoundsJson(window), TotalsJson(totals)));
  }

  const DrawnJob& job_;
  ModelAnswer answer_;
  std::map<int, int> passed_;
  std::map<Value, int> arrived_;
  std::multimap<std::pair<Value, int>, Value> session_rows_;
  std::map<Window, Totals> windows_;
};

}  // namespace

ModelAnswer ModelAnswer::Of(const DrawnJob& job) { return Model(job).Run(); }

}  // namespace weir
