#include "cli/help_examples.h"

#include <fmt/core.h>

#include <string_view>
#include <vector>

namespace weir {
namespace {

struct Example {
  std::string_view command;
  std::string_view line;
  std::string_view about;
};

const std::vector<Example>& Examples() {
  static const std::vector<Example> examples{
      {"", "init orders.csv", "Write a first job for a file"},
      {"", "run orders.yaml", "Run it"},
      {"", "cluster start --workers 2", "Start a cluster, and get a link to its dashboard"},
      {"", "why orders", "Ask what a job waits for"},
      {"run", "run job.yaml --workers 2", "Run it, or resume it"},
      {"run", "run job.sql --set DAY=2026-01-01 --batch --fresh", "Backfill from nothing"},
      {"check", "check job.yaml --connect", "Also try its services"},
      {"check", "check job.yaml --from-savepoint saved", "Say which nodes would keep their state"},
      {"explain", "explain job.sql --parallelism 4", "Show its stages and guarantees"},
      {"profile", "profile job.yaml --for 5m", "Watch five minutes of its input"},
      {"chaos", "chaos job.yaml --kills 20 --seed 7", "The same faults each time"},
      {"sql", "sql", "Open the shell"},
      {"sql", R"(sql -e "SELECT store, COUNT(*) FROM 'orders.csv' GROUP BY store")", "Query a file"},
      {"functions", "functions | grep regexp", "Find the functions for patterns"},
      {"schema", "schema > job.schema.json", "Then start a job with: # yaml-language-server: $schema=job.schema.json"},
      {"completion", "completion bash > ~/.local/share/bash-completion/completions/weir", "For Bash"},
      {"completion", "completion zsh > ~/.weir.zsh", "For Zsh: source it after compinit"},
      {"completion", "completion fish > ~/.config/fish/completions/weir.fish", "For Fish"},
      {"init", "init orders.csv", "Write orders.yaml"},
      {"init", "init events.jsonl -o -", "Only print the job"},
      {"submit", "submit job.yaml", "On the local cluster"},
      {"submit", "submit job.yaml --coordinator https://10.0.0.1:8081 --token-file token --ca-file ca.crt",
       "On another"},
      {"jobs", "jobs --json", "Each with its status"},
      {"status", "status shop-revenue", "Its state, and where each row went"},
      {"why", "why shop-revenue", "Why is nothing coming out, or why is it slow?"},
      {"why", "why shop-revenue --json", "With a fixed word for each cause"},
      {"tail", "tail shop-revenue revenue.late", "The last late rows"},
      {"tail", "tail shop-revenue orders -f", "Rows as they are read"},
      {"wait", "wait shop-revenue", "Exits with 1 if it fails or is canceled"},
      {"logs", "logs shop-revenue -f", "Restarts and failures, as they happen"},
      {"cancel", "cancel shop-revenue", "Submitting it again resumes it"},
      {"stop", "stop shop-revenue --savepoint saved", "To go on later, or elsewhere"},
      {"stop", "stop shop-revenue --drain", "Close its windows for good"},
      {"savepoint", "savepoint shop-revenue saved/monday", "Also takes s3://bucket/key"},
      {"upgrade", "upgrade shop-revenue job.yaml", "Keep all state"},
      {"upgrade", "upgrade shop-revenue job.yaml --drop-state revenue", "Let a changed window start empty"},
      {"rescale", "rescale shop-revenue 8", "Eight tasks for each stage"},
      {"state", "state inspect saved", "Check a savepoint"},
      {"state inspect", "state inspect saved", "Nodes, sizes and positions"},
      {"state inspect", "state inspect saved revenue", "One node's state, as JSON"},
      {"cluster", "cluster start --workers 2", "Start it"},
      {"cluster", "cluster kill-worker", "See that nothing is lost"},
      {"cluster start", "cluster start --workers 4 --port 0", "On any free port"},
      {"cluster status", "cluster status", "Its processes, and a new link to its dashboard"},
      {"cluster stop", "cluster stop", "Jobs keep their checkpoints"},
      {"cluster kill-worker", "cluster kill-worker w1", "Its jobs restart from their checkpoints"},
      {"cluster add-worker", "cluster add-worker", "Jobs that have more tasks than workers spread to it"},
      {"coordinator", "coordinator --listen 10.0.0.1:8081 --tls-dir certs --jobs-dir s3://bucket/weir",
       "For workers on other hosts"},
      {"coordinator", "coordinator --config weir.yaml --election etcd --election-url http://10.0.0.9:2379",
       "One of several"},
      {"worker", "worker --coordinator 10.0.0.1:8081 --token-file token --tls-dir certs --listen 10.0.0.2:0",
       "Join it"},
      {"certs", "certs certs --host 10.0.0.1 --host weir.example.com", "For --tls-dir certs"},
  };
  return examples;
}

}  // namespace

std::string HelpExamples(const std::string& command) {
  std::string text;
  for (const Example& example : Examples()) {
    if (example.command == command) text += fmt::format("\n  weir {}\n      {}", example.line, example.about);
  }
  return text.empty() ? "" : "Examples:" + text;
}

}  // namespace weir
