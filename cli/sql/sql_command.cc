#include <editline/readline.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <iterator>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/sql/session.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr int kHistoryEntries = 1000;

std::string HistoryPath() {
  const char* home = std::getenv("HOME");
  return std::string(home != nullptr ? home : ".") + "/.weir_history";
}

bool Quits(std::string_view line) {
  const std::string word = AsciiLower(ReplaceAll(Trim(line), ";", ""));
  return word == "quit" || word == "exit" || word == "\\q";
}

void Converse(SqlSession& session) {
  using_history();
  stifle_history(kHistoryEntries);
  read_history(HistoryPath().c_str());
  Print("End a statement with ; and the shell with quit. Try: SELECT * FROM 'events.jsonl' LIMIT 5;\n");
  // At the prompt Ctrl-C does nothing, and while a query runs its supervisor takes it.
  std::signal(SIGINT, [](int) {});
  for (std::string typed;;) {
    errno = 0;
    const std::unique_ptr<char, decltype(&std::free)> line(readline(typed.empty() ? "weir> " : "  ... "), std::free);
    if (!line && errno == EINTR) {
      typed.clear();
      Print("\n");
      continue;
    }
    if (!line || (typed.empty() && Quits(line.get()))) return;
    typed.append(line.get()).push_back('\n');
    for (const std::string& statement : SqlSession::TakeStatements(typed)) {
      add_history(ReplaceAll(Trim(statement), "\n", statement.find("--") == std::string::npos ? " " : "\n").c_str());
      write_history(HistoryPath().c_str());
      try {
        if (!session.Execute(std::string(Trim(statement)))) break;
      } catch (const Error& error) {
        PrintError(error.what(), false);
      }
    }
  }
}

// Returns false if it was interrupted. Each statement is padded to its place in the script, so that errors name that.
bool RunScript(SqlSession& session, std::string script) {
  Words statements = SqlSession::TakeStatements(script);
  if (!script.empty()) statements.push_back(script);
  std::size_t lines = 0;
  std::size_t columns = 0;
  for (const std::string& statement : statements) {
    if (!session.Execute(std::string(lines, '\n') + std::string(columns, ' ') + statement)) return false;
    const std::size_t line_start = statement.rfind('\n') + 1;
    lines += std::ranges::count(statement, '\n');
    columns = (line_start > 0 ? 0 : columns) + WidthOf(std::string_view(statement).substr(line_start));
  }
  return true;
}

}  // namespace

int SqlCommand(const Options& options) {
  SqlSession session(options);
  if (!options.statements && isatty(STDIN_FILENO) != 0 && !options.json) {
    Converse(session);
    return kExitDone;
  }
  const bool is_done = RunScript(
      session, options.statements ? *options.statements : std::string(std::istreambuf_iterator<char>(std::cin), {}));
  if (options.json) Print(session.Report() + "\n");
  return is_done ? kExitDone : kExitInterrupted;
}

}  // namespace weir
