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

}  // namespace weir
