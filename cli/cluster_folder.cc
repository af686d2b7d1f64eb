#include "cli/cluster_folder.h"

#include <fcntl.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "cli/output.h"
#include "coordinator/http/access.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/hash.h"
#include "runtime/base/path_text.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

// These locks, unlike flock's, can be looked at without being taken.
struct flock WholeFile() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

std::string TokenOfEnvironment() {
  const char* given = std::getenv("WEIR_TOKEN");
  return given != nullptr ? std::string(Trim(given)) : "";
}

}  // namespace

std::string ReadToken(const std::string& path) {
  if (!LocalStorage()->Exists(path))
    Throw(Fault::kInvalid, "there is no token at {}; give the cluster's with --token-file or WEIR_TOKEN", path);
  std::string token(Trim(LocalStorage()->Read(path)));
  if (token.empty() || token.find_first_of("\r\n") != std::string::npos)
    Throw(Fault::kInvalid, "{} must hold one line, the cluster's token", path);
  return token;
}

ClusterFolder::ClusterFolder(const std::string& path) {
  if (path.empty() || !IsUtf8(path)) Throw(Fault::kInvalid, "--state-dir needs a path, in UTF-8");
  path_ = NormalPath(std::filesystem::absolute(path));
}

std::optional<ClusterFolder> ClusterFolder::FindRunning(const std::string& state_dir, const std::string& job) {
  std::vector<ClusterFolder> runs;
  for (const std::string& name : LocalStorage()->List(state_dir + "/runs")) {
    if (const ClusterFolder run = OfRun(state_dir, name); (job.empty() || name == job) && run.Running())
      runs.push_back(run);
  }
  ClusterFolder own(state_dir);
  if (own.Running() && (job.empty() || runs.empty())) return own;
  return runs.size() == 1 ? std::optional(runs[0]) : std::nullopt;
}

std::string ClusterFolder::EnsureToken() const {
  std::error_code missing;
  if (std::filesystem::file_size(TokenPath(), missing) == 0 || missing)
    Descriptor::Open(TokenPath(), O_WRONLY | O_CREAT, 0600).Write(RandomHex(32));
  return ReadToken(TokenPath());
}

std::shared_ptr<void> ClusterFolder::TryLock() const {
  std::error_code error;
  if (std::filesystem::create_directories(LogDir(), error); error)
    Throw(Fault::kTransient, "cannot create the state directory {}: {}", path_, error.message());
  auto file = std::make_shared<Descriptor>(Descriptor::Open(path_ + "/cluster.lock", O_RDWR | O_CREAT));
  struct flock lock = WholeFile();
  if (fcntl(file->get(), F_OFD_SETLK, &lock) != 0) return nullptr;
  LocalStorage()->Remove(path_ + "/cluster.json");
  return file;
}

void ClusterFolder::Publish(const Listing& listing) const {
  const boost::json::object fields{{"url", listing.url},
                                   {"supervisor", listing.supervisor},
                                   {"standalone", listing.standalone},
                                   {"ca_file", listing.ca_file}};
  LocalStorage()->Create(path_ + "/.cluster.json")->Append(boost::json::serialize(fields));
  LocalStorage()->Rename(path_ + "/.cluster.json", path_ + "/cluster.json");
}

std::optional<ClusterFolder::Listing> ClusterFolder::Running() const {
  if (!LocalStorage()->Exists(path_ + "/cluster.json")) return std::nullopt;
  const Descriptor file = Descriptor::Open(path_ + "/cluster.lock", O_RDONLY);
  struct flock lock = WholeFile();
  if (fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  const boost::json::object fields = boost::json::parse(LocalStorage()->Read(path_ + "/cluster.json")).as_object();
  return Listing{TextOf(fields, "url"), static_cast<int>(NumberOf(fields, "supervisor")),
                 fields.at("standalone").as_bool(), TextOf(fields, "ca_file")};
}

bool TokenIsGiven(const Options& options) { return !options.token_file.empty() || !TokenOfEnvironment().empty(); }

std::string TokenFor(const Options& options, const ClusterFolder& folder) {
  if (options.token_file.empty() && TokenIsGiven(options)) return TokenOfEnvironment();
  return ReadToken(options.token_file.empty() ? folder.TokenPath() : options.token_file);
}

ClusterClient ConnectToCluster(const Options& options, const std::string& job) {
  if (!options.coordinator.empty())
    return {options.coordinator, TokenFor(options, ClusterFolder(options.state_dir)), nullptr, options.ca_file};
  const std::optional<ClusterFolder> folder = ClusterFolder::FindRunning(options.state_dir, job);
  const std::optional<ClusterFolder::Listing> listing = folder ? folder->Running() : std::nullopt;
  if (!listing)
    Throw(Fault::kPermanent,
          "no cluster is running in {}; start one with \"weir cluster start\", or name one with --coordinator",
          options.state_dir);
  const bool supervised = listing->supervisor != 0 && options.token_file.empty();
  return {listing->url, supervised ? ReadToken(folder->TokenPath()) : TokenFor(options, *folder), nullptr,
          options.ca_file.empty() ? listing->ca_file : options.ca_file};
}

std::string DashboardLink(const ClusterClient& client, const std::string& job) {
  return Access::Link(client.url(), client.token(), job.empty() ? "" : "/jobs/" + job, SystemTime());
}

}  // namespace weir
