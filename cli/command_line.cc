#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/flag_defaults.h"
#include "cli/help_examples.h"
#include "cli/init/first_job.h"
#include "cli/output.h"
#include "runtime/base/text.h"
#include "runtime/net/address.h"
#include "runtime/net/http_client.h"
#include "runtime/task/plan_view.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

using Command = int (*)(const Options&);

constexpr int kChaosWorkers = 2;
constexpr int kMaxFaults = 100'000;

// So that an error in a flag's value names the flag.
template <typename Parse>
CLI::Validator ReadableBy(Parse parse) {
  return {[parse](const std::string& value) -> std::string {
            try {
              parse(value);
              return "";
            } catch (const Error& error) {
              return error.what();
            }
          },
          ""};
}

void CheckUrls(const std::string& urls) { std::ranges::for_each(SplitAtCommas(urls), CheckUrl); }

void AddExamples(CLI::App& command, const std::string& typed) {
  command.footer(HelpExamples(typed));
  for (CLI::App* each : command.get_subcommands(nullptr))
    AddExamples(*each, typed + (typed.empty() ? "" : " ") + each->get_name());
}

CommandShape ShapeOf(const CLI::App& command) {
  CommandShape shape{command.get_name()};
  for (const CLI::App* each : command.get_subcommands(nullptr)) shape.commands.push_back(ShapeOf(*each));
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    if (option->get_positional()) shape.arguments.push_back(option->get_name(true));
    for (const std::string& name : option->get_lnames())
      shape.flags.push_back({"--" + name, option->get_expected_min() > 0});
  }
  return shape;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "weir " WEIR_VERSION);
    app_.require_subcommand(1);
    AddCommonFlags(app_);
    AddJobFileCommands();
    AddJobCommands();
    AddChangeCommands();
    AddStateCommands();
    AddClusterCommands();
    AddCoordinator();
    AddWorker();
    AddCerts();
    AddReferenceCommands();
    AddExamples(app_, "");
  }

  int Run(int argc, char** argv) {
    options_.job.options.describe_file = DescribeFile;
    try {
      if (argc > 1 && argv[1] == kCompleteWord) {
        for (const std::string& candidate : Complete(ShapeOf(app_), {argv + 2, argv + argc})) Print(candidate + "\n");
        return kExitDone;
      }
      app_.parse(argc, argv);
      ApplyDefaults();
      ReadAssignments();
      return command_(options_);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      const Words words(argv + 1, argv + argc);
      if (words.empty()) fmt::print(stderr, "{}", app_.help());
      PrintError(Explain(error, words), std::ranges::find(words, "--json") != words.end());
      return kExitWrongCall;
    } catch (...) {
      const Error error = Error::From(std::current_exception());
      PrintError(error.what(), options_.json);
      return error.fault() == Fault::kInvalid ? kExitWrongCall : kExitFailed;
    }
  }

 private:
  void AddCommonFlags(CLI::App& command) {
    command.add_option("--state-dir", options_.state_dir, "Where state is kept, and the local cluster is found")
        ->capture_default_str();
    command.add_flag("--json", options_.json, "Make standard output one JSON document");
  }

  CLI::App& Add(CLI::App& parent, const std::string& name, const std::string& description, Command command) {
    CLI::App& added = *parent.add_subcommand(name, description);
    added.callback([this, command] { command_ = command; });
    AddCommonFlags(added);
    return added;
  }

  CLI::App& TakingJobFile(CLI::App& command) {
    WithJobFile(command).add_option("--name", options_.job.name, "Another name for the job");
    return command;
  }

  CLI::App& WithJobFile(CLI::App& command) {
    command.add_option("JOB", options_.job.path, "A job: YAML, SQL, or a shared library")->required();
    command.add_option("--folder", options_.job.folder, "What its paths are relative to (default: its own folder)")
        ->check(CLI::ExistingDirectory);
    command.add_option("--set", assignments_, "A value for ${NAME} in the job")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command.add_option("--parallelism", options_.job.parallelism, "Tasks for each stage")
        ->check(CLI::Range(1U, kMaxParallelism));
    command.add_flag("--batch", options_.job.options.batch,
                     "A backfill: no row is late, and each result is written once");
    return command;
  }

  CLI::App& StartingWorkers(CLI::App& command) {
    command.add_option("--workers", options_.workers, "Worker processes")
        ->check(CLI::Range(1, kMaxLocalWorkers))
        ->capture_default_str();
    return WithLogFormat(WithMemory(command));
  }

  CLI::App& WithLogFormat(CLI::App& command) {
    command.add_option("--log-format", options_.log_format, "Of the processes' logs")
        ->check(CLI::IsMember({"text", "json"}))
        ->capture_default_str();
    return command;
  }

  CLI::App& AboutJob(CLI::App& command) {
    ReachingCluster(command).add_option("NAME", options_.subject, "The job's name")->required();
    return command;
  }

  CLI::Option* AddSavepoint(CLI::App& command, const std::string& name, const std::string& description) {
    return command.add_option(name, options_.savepoint, description)
        ->type_name("PATH")
        ->check([](const std::string& path) { return path.empty() ? "expected a path" : ""; });
  }

  CLI::App& WithDropState(CLI::App& command) {
    command.add_option("--drop-state", options_.drop_state, "Let this node start empty, or be gone")
        ->type_name("NODE")
        ->allow_extra_args(false);
    return command;
  }

  CLI::App& FromSavepoint(CLI::App& command) {
    CLI::Option* from =
        AddSavepoint(command, "--from-savepoint", "Start from a savepoint, or from a job's last checkpoint");
    command.add_flag("--allow-duplicates", options_.allow_duplicates, "Even if a sink holds later output")->needs(from);
    return WithDropState(command);
  }

  CLI::App& WithMemory(CLI::App& command) {
    command.add_option("--memory", options_.memory, "For each worker's state, beyond which it goes to disk")
        ->check(ReadableBy(ParseByteSize))
        ->capture_default_str();
    return command;
  }

  CLI::App& ReachingCluster(CLI::App& command) {
    command
        .add_option("--ca-file", options_.ca_file,
                    "The authority of the coordinator's certificate (default: the system's)")
        ->check(CLI::ExistingFile);
    return WithCoordinator(command);
  }

  CLI::App& WithCoordinator(CLI::App& command) {
    command.add_option("--coordinator", options_.coordinator,
                       "The coordinators' URLs, with commas, in place of the local cluster's");
    return WithToken(command);
  }

  CLI::App& SendingJob(CLI::App& command) {
    command.add_flag("--as-text", options_.as_text, "Let the coordinator plan it, with the files that are there");
    return command;
  }

  CLI::App& WithToken(CLI::App& command) {
    command.add_option("--token-file", options_.token_file,
                       "The cluster's token (default: $WEIR_TOKEN, or the file token in the state directory)");
    return command;
  }

  void WithFresh(CLI::App& command) {
    FromSavepoint(command).add_flag("--fresh", options_.fresh, "First remove the job's earlier state and part files");
  }

  void AddJobFileCommands() {
    WithFresh(StartingWorkers(
        TakingJobFile(Add(app_, "run", "Run a job on a cluster of its own, or resume it", RunCommand))));
    FromSavepoint(TakingJobFile(Add(app_, "check", "Find what is wrong with a job", CheckCommand)))
        .add_flag("--connect", options_.connect, "Also try each service that it uses");
    TakingJobFile(Add(app_, "explain", "Show a job's plan, and what can make its answer vary", ExplainCommand));
    StartingWorkers(
        TakingJobFile(Add(app_, "profile", "Measure how late a job's rows are, and advise a delay", ProfileCommand)))
        .add_option("--for", options_.duration,
                    "How long to measure (default: to the end, or 1m for input that has none)")
        ->check(ReadableBy(ParseDuration));
    CLI::App& chaos = StartingWorkers(
        TakingJobFile(Add(app_, "chaos", "Run a job undisturbed and then under faults, and compare", ChaosCommand)));
    chaos.preparse_callback([this](std::size_t) { options_.workers = kChaosWorkers; });
    chaos.get_option("--workers")->default_str(std::to_string(kChaosWorkers));
    chaos.add_option("--kills", options_.kills, "SIGKILLs of workers and the coordinator")
        ->check(CLI::Range(0, kMaxFaults))
        ->capture_default_str();
    chaos.add_option("--pauses", options_.pauses, "SIGSTOPs (default: one to every five kills)")
        ->check(CLI::Range(0, kMaxFaults));
    chaos.add_option("--seed", options_.seed, "Decides the faults (default: a new one)")->check(CLI::NonNegativeNumber);
    CLI::App& sql = StartingWorkers(Add(app_, "sql", "A SQL shell, in which a SELECT shows a live table", SqlCommand));
    sql.add_option("-e,--execute", options_.statements, "Run these statements, and end");
    sql.add_option("--set", assignments_, "A value for ${NAME} in a text")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    sql.add_option("--parallelism", options_.job.parallelism, "Tasks for each stage")
        ->check(CLI::Range(1U, kMaxParallelism));
    CLI::App& init = Add(app_, "init", "Write a job for a data file", InitCommand);
    init.add_option("FILE", options_.subject, "JSON Lines, CSV or Parquet")->required();
    init.add_option("-o,--output", options_.output,
                    "The job file to write, or - to only print it (default: named after FILE)");
  }

  void AddJobCommands() {
    WithFresh(SendingJob(
        ReachingCluster(TakingJobFile(Add(app_, "submit", "Start a job on a cluster, or resume it", SubmitCommand)))));
    ReachingCluster(Add(app_, "jobs", "List a cluster's jobs", JobsCommand));
    AboutJob(Add(app_, "status", "Show a job's state and ledger", StatusCommand));
    AboutJob(Add(app_, "why", "Say what a job waits for, and what to change", WhyCommand));
    CLI::App& tail = AboutJob(Add(app_, "tail", "Show the latest rows that come out of a node", TailCommand));
    tail.add_option("NODE", options_.node, "A node, or a side output such as revenue.late")->required();
    tail.add_option("-n,--rows", options_.rows, "How many")->check(CLI::Range(0, 100))->capture_default_str();
    tail.add_flag("-f,--follow", options_.follow, "Go on showing a sample of new rows");
    AboutJob(Add(app_, "wait", "Wait for a job to end", WaitCommand));
    AboutJob(Add(app_, "logs", "Show what all processes have logged about a job", LogsCommand))
        .add_flag("-f,--follow", options_.follow, "Go on showing new entries");
    AboutJob(Add(app_, "cancel", "End a job, which keeps its last checkpoint", CancelCommand));
  }

  void AddChangeCommands() {
    CLI::App& stop =
        AboutJob(Add(app_, "stop", "End a job after one more checkpoint, with its windows open", StopCommand));
    AddSavepoint(stop, "--savepoint", "Copy that checkpoint to this folder");
    stop.add_flag("--drain", options_.drain, "First close all windows, for good");
    AddSavepoint(AboutJob(Add(app_, "savepoint", "Copy a job's state to a folder, while it goes on", SavepointCommand)),
                 "PATH", "A folder that is empty or not there")
        ->required();
    WithDropState(SendingJob(WithJobFile(AboutJob(
        Add(app_, "upgrade", "Give a running job a new file, and go back if that does not start", UpgradeCommand)))));
    AboutJob(Add(app_, "rescale", "Change a running job's parallelism", RescaleCommand))
        .add_option("P", options_.job.parallelism, "Tasks for each stage")
        ->check(CLI::Range(1U, kMaxParallelism))
        ->required();
  }

  void AddStateCommands() {
    CLI::App& state = *app_.add_subcommand("state", "Checkpoints and savepoints");
    state.require_subcommand(1);
    AddCommonFlags(state);
    CLI::App& inspect = Add(state, "inspect", "Check one's files, and show what it holds", InspectCommand);
    AddSavepoint(inspect, "PATH", "A savepoint, a checkpoint, or a job's folder in the state directory")->required();
    inspect.add_option("NODE,--node,--dump", options_.subject, "Dump this node's state as JSON");
  }

  void AddClusterCommands() {
    CLI::App& cluster = *app_.add_subcommand("cluster", "A local cluster in the background");
    cluster.require_subcommand(1);
    AddCommonFlags(cluster);
    StartingWorkers(Add(cluster, "start", "Start it", ClusterStartCommand))
        .add_option("--port", options_.port, "The coordinator's port, or 0 for any free one (default: 8081)")
        ->check(CLI::Range(0, 65'535));
    ReachingCluster(Add(cluster, "status", "Show its processes", ClusterStatusCommand));
    Add(cluster, "stop", "Stop it; its jobs go on when it is started again", ClusterStopCommand);
    Add(cluster, "kill-worker", "Kill a worker with SIGKILL; another takes its place", KillWorkerCommand)
        .add_option("ID", options_.subject, "Which (default: any)");
    Add(cluster, "add-worker", "Start one more worker", AddWorkerCommand);
  }

  CLI::App& AsDaemon(CLI::App& command, const std::string& default_address) {
    DaemonOptions& own = options_.daemon;
    command
        .add_option("--config", own.config,
                    "A YAML file with these flags as keys; variables such as WEIR_TLS_DIR override it")
        ->envname("WEIR_CONFIG");
    command.add_flag("--flags-only", own.flags_only)->group("");
    command.add_option("--listen", own.listen, "Its one port (default: " + default_address + ")")
        ->type_name("HOST:PORT");
    command.add_option("--advertise", own.advertise, "Where others reach it (default: --listen, or this host's name)")
        ->type_name("HOST[:PORT]");
    command.add_option("--tls-dir", own.tls_dir, "A folder with ca.crt, tls.crt and tls.key");
    command.add_flag("--no-tls", own.no_tls, "Listen beyond loopback without TLS");
    WithLogFormat(command).add_option("--log-file", own.log_file, "A log that is rotated, in place of standard error");
    return command;
  }

  void AddCoordinator() {
    DaemonOptions& own = options_.daemon;
    CLI::App& command = AsDaemon(WithToken(Add(app_, "coordinator", "Be a cluster's coordinator", CoordinatorCommand)),
                                 "127.0.0.1:8081");
    command.add_option("--port", options_.port, "Short for --listen 127.0.0.1:PORT")
        ->check(CLI::Range(0, 65'535))
        ->excludes("--listen");
    command.add_option(
        "--jobs-dir", own.jobs_dir,
        "A folder or s3://bucket/prefix that all processes share (default: jobs in the state directory)");
    command.add_option("--read-token-file", own.read_token_file, "A second token, with which nothing can be changed");
    command
        .add_option("--allow-path", own.confinement.paths,
                    "Confine jobs to this folder or s3://bucket/prefix; may be repeated")
        ->allow_extra_args(false);
    command
        .add_option("--allow-secret", own.confinement.secrets,
                    "Confine jobs to this variable (APP_*), file or folder; may be repeated")
        ->allow_extra_args(false);
    command.add_flag("--no-user-code", own.confinement.forbids_code, "Refuse jobs that have C++ or Python");
    CLI::Option* election =
        command.add_option("--election", own.election, "Stand by until elected through this service")
            ->check(CLI::IsMember({"etcd", "kubernetes"}));
    command.add_option("--election-url", own.election_url, "Its URLs, with commas (default: the pod's own Kubernetes)")
        ->check(ReadableBy(CheckUrls));
    command.add_option("--election-dir", own.election_dir, "A folder with credentials for it");
    command.add_option("--election-name", own.election_name, "The cluster's name there")->capture_default_str();
    command.add_option("--lease", own.lease, "How long a leader that is lost is waited for")
        ->check(ReadableBy(ParseDuration))
        ->capture_default_str();
    // These two are how a supervisor starts one.
    command.add_option("--listener-fd", own.listener_fd)->group("");
    command.add_flag("--standalone", own.standalone)->group("")->excludes(election);
  }

  void AddWorker() {
    CLI::App& command = AsDaemon(
        WithMemory(WithCoordinator(Add(app_, "worker", "Be a worker of a cluster", WorkerCommand))), "127.0.0.1:0");
    command.add_option("--id", options_.daemon.worker_id, "Its name (default: made from its process id)");
    command
        .add_option("--cores", options_.daemon.cores, "Its share of a job's default parallelism (default: all cores)")
        ->check(CLI::Range(1, 1024));
  }

  void AddCerts() {
    CLI::App& command = Add(app_, "certs", "Make a set of certificates, for a first try of TLS", CertsCommand);
    command.add_option("FOLDER", options_.output, "Where to put them")->required();
    command.add_option("--host", options_.hosts, "A name or an address of a coordinator; may be repeated")
        ->allow_extra_args(false);
  }

  void AddReferenceCommands() {
    Add(app_, "functions", "List the functions of expressions, in Markdown", FunctionsCommand);
    Add(app_, "schema", "Print the JSON Schema of YAML jobs, for an editor", SchemaCommand);
    Add(app_, "completion", "Print the script that completes weir's commands in a shell", CompletionCommand)
        .add_option("SHELL", options_.subject, "Which shell")
        ->check(CLI::IsMember({"bash", "fish", "zsh"}))
        ->required();
  }

  CLI::App& Reached() {
    CLI::App* reached = &app_;
    while (!reached->get_subcommands().empty()) reached = reached->get_subcommands()[0];
    return *reached;
  }

  // A daemon takes any flag from its file or the environment, and other commands those that name a cluster.
  void ApplyDefaults() {
    CLI::App& command = Reached();
    Words flags;
    if (command.get_option_no_throw("--ca-file") != nullptr) flags = {"coordinator", "ca-file", "token-file"};
    if (command.get_option_no_throw("--config") != nullptr) {
      for (const CommandShape::Flag& flag : ShapeOf(command).flags) flags.push_back(flag.name.substr(2));
      // Kubernetes sets WEIR_PORT for a service that is named weir.
      for (const char* flag : {"help", "json", "config", "port"}) std::erase(flags, flag);
    }
    if (options_.daemon.flags_only) return;
    for (const FlagDefault& given : FlagDefaults(flags, {"allow-path", "allow-secret"}, options_.daemon.config)) {
      CLI::Option& option = *command.get_option("--" + given.flag);
      if (option.count() > 0 || (given.flag == "state-dir" && app_.count("--state-dir") > 0)) continue;
      try {
        option.add_result(given.values)->run_callback();
      } catch (const CLI::Error& error) {
        Throw(Fault::kInvalid, "{}: {}", given.place, error.what());
      }
    }
  }

  void ReadAssignments() {
    for (const std::string& assignment : assignments_) {
      const std::size_t equals = assignment.find('=');
      if (equals == 0 || equals == std::string::npos)
        Throw(Fault::kInvalid, "--set takes NAME=VALUE, not {}", Quote(assignment));
      options_.job.variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
    }
  }

  std::string Explain(const CLI::ParseError& error, const Words& words) {
    Words choices;
    const CommandShape shape = ShapeOf(Reached());
    for (const CommandShape& command : shape.commands) choices.push_back(command.name);
    for (const CommandShape::Flag& flag : shape.flags) choices.push_back(flag.name);
    const Words extra = app_.remaining(true);
    if (!extra.empty()) return fmt::format("weir does not take {} here{}", Quote(extra[0]), Suggest(extra[0], choices));
    return words.empty() ? "name a command" : fmt::format("{}; see --help", error.what());
  }

  CLI::App app_{"Weir, a stream processor that gives the same answer at any parallelism and after any crash.", "weir"};
  Options options_;
  Words assignments_;
  Command command_ = nullptr;
};

}  // namespace

int RunCommandLine(int argc, char** argv) { return CommandLine().Run(argc, argv); }

}  // namespace weir
