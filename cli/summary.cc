#include "cli/summary.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "cli/output.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr double kSecondsBetweenDraws = 0.25;

// A column for each way that rows have gone. Each line balances: its first number is the sum of those up to `out`.
std::string LedgerTable(const json::object& ledger) {
  const Words order{"read",    "in",     "malformed",   "punctuation",   "filtered", "duplicates",
                    "late",    "errors", "empty",       "expanded",      "windowed", "accepted",
                    "written", "out",    "partly_late", "failed_results"};
  const Words always{"read", "in", "written", "out"};
  std::vector<Words> rows{{"node"}};
  for (const auto& node : ledger) rows.push_back({std::string(node.key())});
  for (const std::string& counter : order) {
    const auto has_rows = [&](const json::key_value_pair& node) {
      return NumberOf(node.value().as_object(), counter) != 0;
    };
    if (std::ranges::find(always, counter) == always.end() && std::ranges::none_of(ledger, has_rows)) continue;
    auto row = rows.begin();
    row->push_back(counter);
    for (const auto& node : ledger) {
      const json::object& counts = node.value().as_object();
      (++row)->push_back(counts.contains(counter) ? WithCommas(NumberOf(counts, counter)) : "");
    }
  }
  return FormatTable(rows, 1);
}

std::int64_t RowsRead(const json::object& ledger) {
  std::int64_t rows = 0;
  for (const auto& node : ledger) rows += NumberOf(node.value().as_object(), "read");
  return rows;
}

std::string Describe(const json::object& status, std::optional<double> seconds) {
  const std::string state = TextOf(status, "state");
  std::string text = fmt::format(
      "{}: {}{}, {}, {}\n", TextOf(status, "name"), state, seconds ? fmt::format(" after {:.2f} s", *seconds) : "",
      Plural(NumberOf(status, "checkpoints"), "checkpoint"), Plural(NumberOf(status, "restarts"), "restart"));
  if (status.contains("watermark")) text += fmt::format("watermark: {}\n", TextOf(status, "watermark"));
  for (const auto& source : status.contains("lag") ? status.at("lag").as_object() : json::object())
    text +=
        fmt::format("{} has {} left to read\n", std::string(source.key()), Plural(source.value().as_int64(), "record"));
  if (status.contains("outage_since")) {
    text += fmt::format("outage since {}: {}\n", TextOf(status, "outage_since"), TextOf(status, "last_failure"));
  } else if (status.contains("last_failure") && state != "FAILED") {
    text += fmt::format("last restart: {}\n", TextOf(status, "last_failure"));
  }
  if (status.contains("upgrade_failure"))
    text += fmt::format("an upgrade was undone: {}\n", TextOf(status, "upgrade_failure"));
  if (NumberOf(status, "checkpoints") == 0) return text;
  if (state == "FAILED" || state == "CANCELED")
    text += fmt::format("last checkpoint: {}\n", TextOf(status, "checkpoint_path"));
  return text + (state == "FINISHED" ? "\n" : "\nAs of the last checkpoint:\n") +
         LedgerTable(status.at("ledger").as_object());
}

}  // namespace

int Summarize(const json::object& status, const Options& options, std::optional<double> seconds, bool aside) {
  options.json ? PrintJson(status) : (aside ? PrintAside : Print)(Describe(status, seconds));
  Words warnings;
  for (const json::value& warning : status.at("warnings").as_array()) warnings.emplace_back(warning.as_string());
  PrintWarnings(warnings);
  if (status.contains("error")) PrintAside(TextOf(status, "error") + "\n");
  return status.at("state") == "FAILED" || status.at("state") == "CANCELED" ? kExitFailed : kExitDone;
}

ProgressLine::ProgressLine(bool draws) : draws_(draws && isatty(STDERR_FILENO) != 0) {}

void ProgressLine::Show(const json::object& status) {
  const std::int64_t restarts = NumberOf(status, "restarts");
  if (restarts > restarts_.value_or(restarts)) {
    Say(fmt::format("restarting from the last checkpoint: {}",
                    status.contains("last_failure") ? TextOf(status, "last_failure") : "lost the coordinator"));
  }
  restarts_ = restarts;
  const std::int64_t rows = RowsRead(status.at(status.contains("live") ? "live" : "ledger").as_object());
  if (!first_rows_) first_rows_ = rows;
  if (!draws_ || Seconds() < drawn_at_ + kSecondsBetweenDraws) return;
  drawn_at_ = Seconds();
  std::string line = fmt::format(
      "{} {:.0f} s, {} read ({}/s), {}{}{}", TextOf(status, "state"), drawn_at_, Plural(rows, "row"),
      WithCommas(
          static_cast<std::int64_t>(static_cast<double>(std::max<std::int64_t>(rows - *first_rows_, 0)) / drawn_at_)),
      Plural(NumberOf(status, "checkpoints"), "checkpoint"), status.contains("watermark") ? ", watermark " : "",
      TextOf(status, "watermark"));
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) line = line.substr(0, size.ws_col - 1);
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
  drawn_ = true;
}

void ProgressLine::Say(const std::string& message) {
  Clear();
  PrintAside(message + "\n");
}

std::chrono::milliseconds ProgressLine::Pause() const {
  return std::chrono::milliseconds(std::clamp(static_cast<int>(Seconds() * 10), 3, 100));
}

void ProgressLine::Clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace weir
