#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/cluster_client.h"
#include "cli/options.h"

namespace weir {

/// The files of a cluster on this machine: the state directory itself, or a folder in it for each `weir run`.
class ClusterFolder {
 public:
  explicit ClusterFolder(const std::string& path);
  static ClusterFolder OfRun(const std::string& state_dir, const std::string& job) {
    return ClusterFolder(state_dir + "/runs/" + job);
  }

  /// The cluster that runs in a state directory. Failing that, the `weir run` of `job`, or the only one there is.
  static std::optional<ClusterFolder> FindRunning(const std::string& state_dir, const std::string& job = "");

  const std::string& path() const { return path_; }
  std::string TokenPath() const { return path_ + "/token"; }
  std::string JobsDir() const { return path_ + "/jobs"; }
  std::string WorkerDir(const std::string& id) const { return path_ + "/workers/" + id; }
  std::string LogDir() const { return path_ + "/logs"; }
  std::string LogPath(const std::string& name) const { return LogDir() + "/" + name + ".log"; }

  /// Makes the token if there is none, for this user alone to read.
  std::string EnsureToken() const;

  struct Listing {
    std::string url;
    /// The process that starts the others, or 0 for a coordinator on its own.
    int supervisor = 0;
    /// Whether it lasts only as long as one `weir run`.
    bool standalone = false;
    /// Of its certificate, if it has one.
    std::string ca_file;
  };

  /// Holds the folder while the result lives. Null if a cluster runs here already.
  std::shared_ptr<void> TryLock() const;
  void Publish(const Listing& listing) const;

  /// Nothing unless a cluster runs here.
  std::optional<Listing> Running() const;

 private:
  std::string path_;
};

/// Throws an invalid-input error unless the file holds one line.
std::string ReadToken(const std::string& path);

/// From --token-file, else WEIR_TOKEN, else the folder.
std::string TokenFor(const Options& options, const ClusterFolder& folder);
bool TokenIsGiven(const Options& options);

/// The client for --coordinator, or for the cluster that FindRunning finds. Throws if there is none.
ClusterClient ConnectToCluster(const Options& options, const std::string& job = "");

/// A link that logs in, and shows a job's page if one is named.
std::string DashboardLink(const ClusterClient& client, const std::string& job = "");

}  // namespace weir
