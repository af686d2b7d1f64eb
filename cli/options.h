#pragma once

#include <optional>
#include <string>

#include "api/job_file.h"
#include "runtime/base/confinement.h"

namespace weir {

/// For `weir coordinator` and `weir worker`.
struct DaemonOptions {
  std::string config;
  /// Neither a file nor the environment gives settings.
  bool flags_only = false;
  std::string log_file;

  std::string listen;
  std::string advertise;
  std::string tls_dir;
  bool no_tls = false;

  int listener_fd = -1;
  std::string jobs_dir;
  bool standalone = false;
  std::string read_token_file;
  Confinement confinement;

  std::string election;
  std::string election_name = "weir";
  std::string election_url;
  std::string election_dir;
  std::string lease = "5s";

  std::string worker_id;
  int cores = 0;
};

/// Every flag and argument. A command reads those that main.cc gives it.
struct Options {
  std::string state_dir = ".weir";
  bool json = false;

  JobFile job;
  bool fresh = false;
  /// To start from, to write or to inspect.
  std::string savepoint;
  Words drop_state;
  bool allow_duplicates = false;
  bool drain = false;
  bool connect = false;
  /// A job's name, a worker's id, a node's name, or a data file.
  std::string subject;
  std::string output;
  std::string duration;
  std::optional<std::string> statements;

  std::string coordinator;
  std::string token_file;
  std::string ca_file;
  bool as_text = false;
  int workers = 1;
  int port = -1;
  std::string memory = "512MB";
  std::string log_format = "text";
  bool follow = false;

  // For `weir tail`.
  std::string node;
  int rows = 10;

  // For `weir chaos`.
  int kills = 10;
  /// Negative for one to every five kills.
  int pauses = -1;
  std::optional<std::uint64_t> seed;

  // For `weir certs`.
  Words hosts;

  DaemonOptions daemon;
};

/// Exit statuses.
constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;
constexpr int kExitWrongCall = 2;
constexpr int kExitInterrupted = 130;

constexpr int kMaxLocalWorkers = 64;
constexpr int kDefaultPort = 8081;

inline void RefuseFollowingAsJson(const Options& options) {
  if (options.follow && options.json)
    throw Error(Fault::kInvalid, "--follow never ends, and --json gives one document; leave one out");
}

/// The settings of the source that `weir init` would write for a data file.
Setting DescribeFile(const std::string& path);

/// What `weir explain` prints.
int Explain(const PlannedJob& job, bool as_json);

int RunCommand(const Options& options);
int CheckCommand(const Options& options);
int ExplainCommand(const Options& options);
int ProfileCommand(const Options& options);
int InitCommand(const Options& options);
int ChaosCommand(const Options& options);
int InspectCommand(const Options& options);
int SqlCommand(const Options& options);
int FunctionsCommand(const Options& options);
int SchemaCommand(const Options& options);
int CompletionCommand(const Options& options);

int SubmitCommand(const Options& options);
int JobsCommand(const Options& options);
int StatusCommand(const Options& options);
int WaitCommand(const Options& options);
int CancelCommand(const Options& options);
int StopCommand(const Options& options);
int SavepointCommand(const Options& options);
int UpgradeCommand(const Options& options);
int RescaleCommand(const Options& options);
int LogsCommand(const Options& options);
int WhyCommand(const Options& options);
int TailCommand(const Options& options);

int ClusterStartCommand(const Options& options);
int ClusterStatusCommand(const Options& options);
int ClusterStopCommand(const Options& options);
int KillWorkerCommand(const Options& options);
int AddWorkerCommand(const Options& options);

int CoordinatorCommand(const Options& options);
int WorkerCommand(const Options& options);
int CertsCommand(const Options& options);

}  // namespace weir
