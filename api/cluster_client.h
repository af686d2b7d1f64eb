#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <functional>
#include <string>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/proto/submission.pb.h"

namespace weir {

struct HttpRequest;
struct HttpResponse;

/// The coordinator did not answer, so it is not known what became of the request.
class Unreachable : public Error {
 public:
  explicit Unreachable(const std::string& message) : Error(Fault::kTransient, message) {}
};

/// The coordinator has no such job.
class UnknownJob : public Error {
 public:
  explicit UnknownJob(const std::string& message) : Error(Fault::kPermanent, message) {}
};

/// Speaks to a coordinator's HTTP API. A call throws if it is refused. It blocks for at most a minute, or an
/// hour if it waits for a checkpoint or a savepoint's copy. While a leader is being chosen, it tries for 15 s.
class ClusterClient {
 public:
  /// `urls` has those of one or more coordinators, with commas. `while_waiting` is called every few milliseconds
  /// during a slow call. `ca_file` stands in for the system's certificate authorities.
  ClusterClient(const std::string& urls, std::string token, std::function<void()> while_waiting = nullptr,
                std::string ca_file = "");

  /// Of the coordinator that answered last.
  const std::string& url() const { return urls_[current_]; }
  const std::string& token() const { return token_; }

  boost::json::object Cluster() const { return Call("GET", "/api/cluster"); }
  boost::json::object Jobs() const { return Call("GET", "/api/jobs"); }

  /// These return the job's status.
  boost::json::object Submit(const proto::Submission& submission) const {
    return Call("POST", "/api/jobs", WithCode(submission), !submission.savepoint().empty());
  }
  /// For the coordinator to plan. The fields are those of docs/openapi.yaml.
  boost::json::object Submit(const boost::json::object& job_text) const;
  boost::json::object Status(const std::string& job) const { return Call("GET", PathOf(job)); }
  boost::json::object Cancel(const std::string& job) const { return Call("POST", PathOf(job) + "/cancel"); }
  boost::json::object Stop(const std::string& job) const { return Call("POST", PathOf(job) + "/stop"); }

  /// These return it once they are done. Paths are the coordinator's, and absolute. `savepoint` may be empty.
  boost::json::object Stop(const std::string& job, const std::string& savepoint, bool drain) const;
  boost::json::object Savepoint(const std::string& job, const std::string& path) const;
  boost::json::object Rescale(const std::string& job, std::uint32_t parallelism) const;
  boost::json::object Upgrade(const std::string& job, const proto::Submission& submission) const {
    return Call("POST", PathOf(job) + "/upgrade", WithCode(submission), true);
  }
  boost::json::object Upgrade(const std::string& job, const boost::json::object& job_text) const;

  boost::json::object Logs(const std::string& job) const { return Call("GET", PathOf(job) + "/logs"); }
  boost::json::object Why(const std::string& job) const { return Call("GET", PathOf(job) + "/why"); }
  /// Each row is the text of its JSON, so that no decimal is rounded.
  boost::json::object Sample(const std::string& job, const std::string& node) const;

 private:
  static std::string PathOf(const std::string& job);
  static std::string WithCode(proto::Submission submission);
  boost::json::object Call(const std::string& method, const std::string& path, const std::string& body = {},
                           bool slow = false) const;
  HttpResponse Exchange(HttpRequest request, const std::string& path) const;

  std::vector<std::string> urls_;
  mutable std::size_t current_ = 0;
  std::string token_;
  std::function<void()> while_waiting_;
  std::string ca_file_;
};

/// Whether a status is of a job that has ended.
bool HasEnded(const boost::json::object& status);

}  // namespace weir
