#include <editline/readline.h>
#include <unistd.h>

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
        session.Execute(statement);
      } catch (const Error& error) {
        PrintError(error.what(), false);
      }
    }
  }
}

}  // namespace

int SqlCommand(const Options& options) {
  SqlSession session(options);
  if (!options.statements && isatty(STDIN_FILENO) != 0 && !options.json) {
    Converse(session);
    return kExitDone;
  }
  std::string text =
      options.statements ? *options.statements : std::string(std::istreambuf_iterator<char>(std::cin), {});
  for (const std::string& statement : SqlSession::TakeStatements(text)) session.Execute(statement);
  if (!text.empty()) session.Execute(text);
  if (options.json) Print(session.Report() + "\n");
  return kExitDone;
}

}  // namespace weir
