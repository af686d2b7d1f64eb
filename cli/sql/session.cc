#include "cli/sql/session.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "cli/commands.h"
#include "cli/local_run.h"
#include "cli/output.h"
#include "cli/scratch_folder.h"
#include "cli/submission.h"
#include "operators/rank/rank.h"
#include "operators/sink/sink.pb.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

constexpr Micros kRefreshInterval = 200 * kMillisecond;
constexpr std::chrono::milliseconds kWatchInterval(10);

// Keeps the last rows of a table up to date on a terminal.
class Screen {
 public:
  ~Screen() { Erase(); }

  void Show(const LiveTable& table, const Schema& columns) {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 5 || size.ws_col < 10) size = {24, 80};
    const std::string text =
        table.Draw(columns, size.ws_row - 4, size.ws_col - 1) +
        fmt::format("{} so far; Ctrl-C stops\n", Plural(std::ssize(table), "row")).substr(0, size.ws_col - 1);
    Erase();
    Print(text);
    lines_ = std::ranges::count(text, '\n');
  }

 private:
  void Erase() {
    if (lines_ == 0) return;
    std::fputs(fmt::format("\r\x1b[{}A\x1b[J", std::exchange(lines_, 0)).c_str(), stdout);
    std::fflush(stdout);
  }

  std::ptrdiff_t lines_ = 0;
};

// The rows after which a query that ends in a plain LIMIT can give no more.
std::uint64_t LastRowOf(const JobGraph& graph) {
  const JobGraph::Node* node = &graph.nodes.back();
  while (node->inputs.size() == 1 && (node->role == NodeKind::Role::kSink || node->draft.kind == "select"))
    node = &graph.nodes[node->inputs[0].node];
  if (node->draft.kind != "rank" || node->draft.outputs[0].stream.revises || !node->draft.key.empty()) return kNoLimit;
  return Unpack<proto::Rank>(node->draft.settings).limit();
}

}  // namespace

SqlSession::SqlSession(Options options) : options_(std::move(options)) {
  options_.job.path = kTypedSql;
  options_.job.name = "sql";
  options_.job.options.results_as_text = !options_.json;
  options_.job.options.may_only_define = true;
}

Words SqlSession::TakeStatements(std::string& text) {
  Words statements;
  std::size_t start = 0;
  try {
    bool in_set = false;
    for (Tokens tokens(text); tokens.Peek().kind != Token::Kind::kEnd; tokens.Next()) {
      in_set = in_set || (tokens.Peek().Is("statement") && tokens.Peek(1).Is("set"));
      if (tokens.Peek().Is(";") && tokens.Peek(1).Is("end")) in_set = (tokens.Next(), false);
      if (in_set || !tokens.Peek().Is(";")) continue;
      statements.push_back(text.substr(start, tokens.Peek().end - start));
      start = tokens.Peek().end;
    }
  } catch (const TextError& error) {
    // A text or a comment may go on in the next line. Any other mistake is the statement's to report.
    if (std::string_view(error.what()).find("never closed") == std::string_view::npos) return {std::exchange(text, {})};
  }
  text = Trim(std::string_view(text).substr(start)).empty() ? "" : text.substr(start);
  return statements;
}

PlannedJob SqlSession::Plan(const std::string& statement, const std::string& result_folder) const {
  JobFile file = options_.job;
  file.options.edit_sink = [&](Setting& sink) {
    if (sink.key != "result" || sink.TextOr("connector", "") != "print") return;
    Put(sink, "connector", TextSetting("file"));
    Put(sink, "path", TextSetting(result_folder));
  };
  try {
    return file.Plan(TextSetting(definitions_ + statement), "");
  } catch (const Error& error) {
    // Lines count from the statement, unless the mistake is in an earlier one.
    const std::string message = error.what();
    constexpr std::string_view kFile = "sql:";
    if (!message.starts_with(kFile)) throw;
    const std::int64_t line = std::stoll(message.substr(kFile.size())) - std::ranges::count(definitions_, '\n');
    const std::size_t column = message.find(':', kFile.size());
    throw Error(error.fault(), line > 0 ? fmt::format("sql:{}{}", line, message.substr(column))
                                        : "in an earlier statement" + message.substr(message.find(':', column + 1)));
  }
}

bool SqlSession::Execute(const std::string& statement) {
  const ClusterFolder folder =
      ClusterFolder::OfRun(std::filesystem::temp_directory_path() / ("weir-sql-" + RandomId()), "sql");
  const ScratchFolder scratch(FolderOf(FolderOf(folder.path())));
  const std::string result_folder = scratch.path() + "/result";
  PlannedJob job = Plan(statement, result_folder);
  if (job.graph.nodes.empty()) {
    definitions_.append(Trim(statement)).append("\n;\n");
    return true;
  }
  if (job.only_explains) {
    Explain(job, options_.json);
    return true;
  }
  PrintWarnings(job.Warnings());

  const JobGraph::Node& sink = job.graph.nodes.back();
  const Stream& rows = job.graph.nodes[sink.inputs[0].node].draft.outputs[0].stream;
  const bool selects = sink.draft.path == result_folder;
  const bool live = selects && !options_.json && isatty(STDOUT_FILENO) != 0;
  if (selects) job.plan.mutable_checkpoint()->set_interval_micros(kRefreshInterval);
  LiveTable table(result_folder, rows.revises, !rows.bounded);
  boost::json::object status;
  bool interrupted = false;
  {
    // Other users of the machine have no business with the rows.
    std::filesystem::create_directories(scratch.path());
    std::filesystem::permissions(scratch.path(), std::filesystem::perms::owner_all);
    LocalRun run(options_, folder, folder.JobsDir());
    Screen screen;
    if (selects) {
      run.Watch(kWatchInterval, [&, last = LastRowOf(job.graph)](const boost::json::object&) {
        if (table.Update() && live) screen.Show(table, rows.schema);
        return table.size() < last;
      });
    }
    ProgressLine progress(!selects);
    status = run.Drive(SubmissionOf(job.plan, options_), progress);
    interrupted = run.interrupted();
  }
  if (status.contains("error")) throw Error(Fault::kPermanent, TextOf(status, "error"));
  ShowResult(status, selects ? &table : nullptr, rows.schema);
  return !interrupted;
}

// Only a SELECT has a table.
void SqlSession::ShowResult(const boost::json::object& status, const LiveTable* table, const Schema& columns) {
  if (options_.json)
    return results_.push_back(table != nullptr ? fmt::format(R"({{"rows":{}}})", table->ToJson())
                                               : boost::json::serialize(status));
  if (table == nullptr) return void(Summarize(status, options_));
  Print(table->Draw(columns, SIZE_MAX, SIZE_MAX) + Plural(std::ssize(*table), "row") + "\n");
  for (const boost::json::value& warning : status.at("warnings").as_array())
    PrintWarnings({std::string(warning.as_string())});
}

std::string SqlSession::Report() const {
  return results_.size() == 1 ? results_[0] : R"({"results":[)" + Join(results_, ",") + "]}";
}

}  // namespace weir
