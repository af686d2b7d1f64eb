#include "cli/completion.h"

#include <algorithm>

#include "cli/cluster_folder.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "coordinator/job_folder.h"
#include "coordinator/monitor/user_graph.h"

namespace weir {
namespace {

// No script lets its shell expand a candidate, as names are users' text.
constexpr std::string_view kBash = R"sh(_weir() {
  local candidate
  COMPREPLY=()
  while IFS= read -r candidate; do
    COMPREPLY+=("$(printf %q "$candidate")")
  done < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _weir weir
)sh";

constexpr std::string_view kZsh = R"sh(_weir() {
  local -a candidates
  candidates=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#candidates )); then compadd -a candidates; else _files; fi
}
compdef _weir weir
)sh";

constexpr std::string_view kFish = R"sh(function __weir_complete
  set -l words (commandline --current-process --tokenize --cut-at-cursor)
  set -l typed (commandline --current-token)
  $words[1] __complete $words[2..] "$typed" 2>/dev/null
end
complete -c weir -n 'count (__weir_complete) >/dev/null' -f -a '(__weir_complete)'
)sh";

// Names come from the state directory, which needs no cluster to answer.
Words NamesFor(const std::string& argument, const std::string& state_dir, const Words& earlier) {
  if (argument == "SHELL") return {"bash", "fish", "zsh"};
  const std::string jobs_dir = ClusterFolder(state_dir).JobsDir();
  if (argument == "NAME") return LocalStorage()->List(jobs_dir);
  if (argument != "NODE") return {};
  const StoredJob job = JobFolder(AnyStorage(), jobs_dir, earlier[0]).Read();
  return UserGraph(job.record.plan()).OutputNames();
}

}  // namespace

Words Complete(const CommandShape& program, const Words& words) {
  if (words.empty()) return {};
  const CommandShape* command = &program;
  std::string state_dir = Options().state_dir;
  Words arguments;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const auto next = std::ranges::find(command->commands, words[i], &CommandShape::name);
    const auto flag = std::ranges::find(command->flags, words[i], &CommandShape::Flag::name);
    if (next != command->commands.end()) {
      command = &*next;
    } else if (flag != command->flags.end() && flag->takes_value) {
      if (++i + 1 == words.size()) return {};
      if (flag->name == "--state-dir") state_dir = words[i];
    } else if (!words[i].starts_with('-')) {
      arguments.push_back(words[i]);
    }
  }
  Words candidates;
  if (words.back().starts_with('-')) {
    for (const CommandShape::Flag& flag : command->flags) candidates.push_back(flag.name);
  } else if (arguments.size() < command->arguments.size()) {
    candidates = NamesFor(command->arguments[arguments.size()], state_dir, arguments);
  } else {
    for (const CommandShape& each : command->commands) candidates.push_back(each.name);
  }
  std::erase_if(candidates, [&](const std::string& candidate) { return !candidate.starts_with(words.back()); });
  return candidates;
}

int CompletionCommand(const Options& options) {
  const std::string_view script = options.subject == "bash" ? kBash : options.subject == "zsh" ? kZsh : kFish;
  options.json ? PrintJson(boost::json::object{{"script", script}}) : Print(script);
  return kExitDone;
}

}  // namespace weir
