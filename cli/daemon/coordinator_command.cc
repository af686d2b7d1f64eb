#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <filesystem>

#include "cli/cluster_folder.h"
#include "cli/commands.h"
#include "cli/daemon/coordinator_process.h"
#include "cli/daemon/endpoint.h"
#include "cli/submission.h"
#include "runtime/base/text.h"
#include "runtime/net/tcp_network.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

LeaseSettings LeaseSettingsOf(const Options& options, const std::string& own_url) {
  const DaemonOptions& own = options.daemon;
  if (own.jobs_dir.empty() || !TokenIsGiven(options))
    throw Error(Fault::kInvalid, "--election needs a --jobs-dir and a --token-file that all coordinators share");
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || IsDigit(c) || c == '-' || c == '.'; };
  if (own.election_name.empty() || !std::ranges::all_of(own.election_name, is_plain))
    throw Error(Fault::kInvalid, R"(--election-name takes lower-case letters, digits, "-" and ".")");
  const Micros length = ParseDuration(own.lease);
  if (length < 2 * kSecond || length > kHour || length % kSecond != 0)
    throw Error(Fault::kInvalid, "--lease takes whole seconds, from 2s to 1h");
  return {own.election_name, SplitAtCommas(own.election_url), own.election_dir, own_url, Duration(length)};
}

bool Names(const std::string& certificate_file, const std::string& host) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(certificate_file.c_str(), "r"), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr), X509_free);
  return certificate && (X509_check_host(certificate.get(), host.data(), host.size(), 0, nullptr) == 1 ||
                         X509_check_ip_asc(certificate.get(), host.c_str(), 0) == 1);
}

// A job that could read the token or write a record would not be confined at all.
Confinement ConfinementOf(const Options& options, const ClusterFolder& folder, const std::string& jobs_dir) {
  const DaemonOptions& own = options.daemon;
  Confinement confinement = own.confinement;
  for (std::string& path : confinement.paths) path = AbsolutePath(path);
  if (!confinement.confines()) return confinement;
  for (const std::string& path : {folder.path(), folder.TokenPath(), jobs_dir, options.token_file, own.read_token_file,
                                  own.config, own.election_dir, own.tls_dir.empty() ? "" : TlsFiles(own.tls_dir).key}) {
    if (path.empty()) continue;
    const Confinement own_files{.paths = {AbsolutePath(path)}};
    if (confinement.AllowsSecret("file:" + AbsolutePath(path)) ||
        std::ranges::any_of(confinement.paths, [&](const std::string& root) { return own_files.AllowsPath(root); }))
      Throw(Fault::kInvalid, "{} is the cluster's own, so --allow-path and --allow-secret must leave it out", path);
  }
  if (confinement.AllowsSecret("env:WEIR_TOKEN"))
    throw Error(Fault::kInvalid, "--allow-secret must leave out WEIR_TOKEN");
  if (!confinement.forbids_code) LogWarning("users' code is not confined; add --no-user-code");
  return confinement;
}

}  // namespace

int CoordinatorCommand(const Options& options) {
  DaemonOptions own = options.daemon;
  if (own.election.empty() && !(own.election_url + own.election_dir).empty())
    throw Error(Fault::kInvalid, "--election-url and --election-dir need --election etcd or --election kubernetes");
  const ClusterFolder folder(options.state_dir);
  const bool supervised = own.listener_fd >= 0;
  const std::shared_ptr<void> lock = supervised ? nullptr : folder.TryLock();
  if (!supervised && !lock) Throw(Fault::kPermanent, "a cluster is running in {} already", options.state_dir);
  if (!TokenIsGiven(options)) folder.EnsureToken();
  // Always to a file too, which is where `weir logs` looks.
  const std::string log = own.log_file.empty() ? folder.LogPath("coordinator") : own.log_file;
  StartLog({"coordinator", log, own.log_file.empty(), options.log_format == "json"});
  const std::string token = TokenFor(options, folder);
  if (options.port >= 0) own.listen.clear();
  Endpoint endpoint(own, fmt::format("127.0.0.1:{}", options.port < 0 ? kDefaultPort : options.port));
  if (endpoint.tls && !own.election.empty() && !Names(TlsFiles(own.tls_dir).certificate, endpoint.advertised.host))
    LogWarning("its certificate lacks the name {}, so a standby cannot pass requests to it; see --advertise",
               endpoint.advertised.host);
  const std::string ca_file = endpoint.tls ? AbsolutePath(TlsFiles(own.tls_dir).authority) : "";
  const std::string jobs_dir = own.jobs_dir.empty() ? folder.JobsDir() : AbsolutePath(own.jobs_dir);
  Confine(ConfinementOf(options, folder, jobs_dir));

  EventLoop loop(0);
  JobOptions job_options = options.job.options;
  std::error_code gone;
  job_options.folder = std::filesystem::current_path(gone);
  CoordinatorProcess process(
      loop.control(), {jobs_dir, own.standalone, supervised},
      Access(token, own.read_token_file.empty() ? "" : ReadToken(own.read_token_file), endpoint.bound.port,
             endpoint.tls != nullptr),
      {WEIR_VERSION, FolderOf(log), job_options, own.standalone, supervised ? getppid() : 0, endpoint.Url()}, ca_file);
  HttpServer server(loop, process, endpoint.tls);
  TcpNetwork network(loop, token, endpoint.tls);
  network.Serve(
      std::move(endpoint.listener), [&](std::shared_ptr<Link> link) { return process.Accept(std::move(link)); },
      [&](Descriptor connection) { server.Serve(std::move(connection)); });
  if (own.election.empty()) {
    process.LeadAlone();
  } else {
    process.Campaign(own.election, LeaseSettingsOf(options, endpoint.Url()));
  }
  if (!supervised) folder.Publish({.url = endpoint.Url(), .ca_file = ca_file});
  LogInfo("listening at {}", endpoint.Url());
  Serve(loop, [&] {
    LogInfo("ending, as it was asked to");
    process.Resign();
    loop.Stop();
  });
}

}  // namespace weir
