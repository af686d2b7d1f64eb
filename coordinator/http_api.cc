#include "coordinator/http_api.h"

#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "coordinator/status_json.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;
using Respond = std::function<void(HttpResponse)>;

constexpr std::string_view kJobsPath = "/api/jobs";

HttpResponse Refusal(unsigned status, std::string_view message) {
  return {status, json::serialize(json::object{{"error", RepairUtf8(message)}})};
}

HttpResponse Refusal(const Error& error) {
  return Refusal(error.fault() == Fault::kInvalid ? 400 : error.fault() == Fault::kPermanent ? 409 : 500, error.what());
}

class Api {
 public:
  Api(Coordinator& coordinator, std::shared_ptr<Executor> clock)
      : coordinator_(coordinator), clock_(std::move(clock)) {}

  void operator()(const HttpRequest& request, const Respond& respond) const {
    try {
      if (request.method == "POST" && request.path == kJobsPath) return Submit(request.body, respond);
      respond(Answer(request));
    } catch (...) {
      respond(Refusal(Error::From(std::current_exception())));
    }
  }

 private:
  HttpResponse Answer(const HttpRequest& request) const {
    if (request.method == "GET" && request.path == "/api/cluster") return Cluster();
    if (request.method == "GET" && request.path == kJobsPath) return Jobs();
    if (request.path.starts_with(std::string(kJobsPath) + "/")) {
      const std::string rest = request.path.substr(kJobsPath.size() + 1);
      const std::string name = rest.substr(0, rest.find('/'));
      const std::string action = request.method + rest.substr(name.size());
      JobRunner* job = coordinator_.FindJob(name);
      if (job == nullptr) return UnknownJob(name);
      if (action == "GET") return Show(*job);
      if (action == "POST/cancel" || action == "POST/stop") {
        if (HasEnded(job->state()))
          return Refusal(
              409, fmt::format("the job {} has ended already: it is {}", name, proto::JobState_Name(job->state())));
        action == "POST/stop" ? job->Stop() : job->Cancel();
        return Show(*job);
      }
    }
    return Refusal(404, fmt::format("there is no route for {} {}", Quote(request.method), Quote(request.path)));
  }

  HttpResponse UnknownJob(const std::string& name) const {
    std::vector<std::string> names;
    for (const JobStatus& status : coordinator_.Jobs()) names.push_back(status.job.record.plan().name());
    return Refusal(404, fmt::format("there is no job {}{}", Quote(name), names.empty() ? "" : Suggest(name, names)));
  }

  void Submit(const std::string& body, const Respond& respond) const {
    proto::Submission submission;
    if (!submission.ParseFromString(body) || !submission.has_plan())
      return respond(Refusal(400, "the body is not a planned job; send one with \"weir submit\""));
    coordinator_.Submit(submission,
                        [api = *this, name = submission.plan().name(), respond](const std::optional<Error>& error) {
                          respond(error ? Refusal(*error) : api.Show(*api.coordinator_.FindJob(name)));
                        });
  }

  HttpResponse Show(const JobRunner& job) const {
    return {.body = json::serialize(ToJson(job.Status(), clock_->WallClock()))};
  }

  HttpResponse Jobs() const {
    json::array jobs;
    for (const JobStatus& status : coordinator_.Jobs()) jobs.emplace_back(ToJson(status, clock_->WallClock()));
    return {.body = json::serialize(json::object{{"jobs", std::move(jobs)}})};
  }

  HttpResponse Cluster() const {
    json::array workers;
    for (const proto::WorkerInfo& worker : coordinator_.Workers()) {
      workers.emplace_back(json::object{
          {"id", worker.id()}, {"pid", worker.pid()}, {"cores", worker.cores()}, {"address", worker.address()}});
    }
    return {.body = json::serialize(
                json::object{{"coordinator", json::object{{"pid", getpid()}}}, {"workers", std::move(workers)}})};
  }

  Coordinator& coordinator_;
  std::shared_ptr<Executor> clock_;
};

}  // namespace

HttpHandler HttpApi(Coordinator& coordinator, std::shared_ptr<Executor> clock) {
  return Api(coordinator, std::move(clock));
}

}  // namespace weir
