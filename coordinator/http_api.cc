#include "coordinator/http_api.h"

#include <unistd.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "coordinator/job_logs.h"
#include "coordinator/status_json.h"
#include "runtime/base/text.h"
#include "runtime/config/setting.h"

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

proto::Submission ReadSubmission(const std::string& body) {
  proto::Submission submission;
  if (!submission.ParseFromString(body) || !submission.has_plan())
    throw Error(Fault::kInvalid, R"(the body is not a planned job; send one with "weir submit" or "weir upgrade")");
  return submission;
}

// An empty body is an empty object.
JobChange ReadChange(const std::string& body, const Words& fields) {
  boost::system::error_code malformed;
  const json::value given = Trim(body).empty() ? json::object() : json::parse(body, malformed);
  if (!given.is_object()) throw Error(Fault::kInvalid, "the body must be a JSON object");
  JobChange change;
  for (const auto& field : given.as_object()) {
    const std::string key(field.key());
    const json::value& value = field.value();
    if (std::ranges::find(fields, key) == fields.end())
      Throw(Fault::kInvalid, "unknown field {}{}", Quote(key), Suggest(key, fields));
    if (key == "drain") {
      if (!value.is_bool()) throw Error(Fault::kInvalid, "drain must be true or false");
      change.drain = value.as_bool();
    } else if (key == "parallelism") {
      if (!value.is_int64() || value.as_int64() < 1 || value.as_int64() > kMaxParallelism)
        Throw(Fault::kInvalid, "parallelism must be a whole number from 1 to {}", kMaxParallelism);
      change.parallelism = value.as_int64();
    } else {
      if (!value.is_string() || value.as_string().find('\0') != json::string::npos)
        Throw(Fault::kInvalid, "{} must be a path", key);
      change.savepoint = value.as_string();
    }
  }
  return change;
}

class Api {
 public:
  Api(Coordinator& coordinator, std::shared_ptr<Executor> control, std::string log_folder)
      : coordinator_(coordinator), control_(std::move(control)), log_folder_(std::move(log_folder)) {}

  void operator()(const HttpRequest& request, const Respond& respond) const {
    try {
      Route(request, respond);
    } catch (...) {
      respond(Refusal(Error::From(std::current_exception())));
    }
  }

 private:
  void Route(const HttpRequest& request, const Respond& respond) const {
    if (request.method == "GET" && request.path == "/api/cluster") return respond(Cluster());
    if (request.method == "GET" && request.path == kJobsPath) return respond(Jobs());
    if (request.method == "POST" && request.path == kJobsPath) {
      const proto::Submission submission = ReadSubmission(request.body);
      return coordinator_.Submit(submission, ShowingJob(submission.plan().name(), respond));
    }
    if (request.path.starts_with(std::string(kJobsPath) + "/")) {
      const std::string rest = request.path.substr(kJobsPath.size() + 1);
      const std::string name = rest.substr(0, rest.find('/'));
      const std::string action = request.method + rest.substr(name.size());
      JobRunner* job = coordinator_.FindJob(name);
      if (job == nullptr) return respond(UnknownJob(name));
      if (action == "GET") return respond(Show(*job));
      if (action == "GET/logs") return Logs(name, respond);
      if (action == "POST/cancel") return respond(EndJob(*job, &JobRunner::Cancel));
      if (std::optional<JobChange> change = ChangeFor(action, name, request.body)) {
        const bool only_stops = change->stop && !change->drain && change->savepoint.empty();
        return only_stops ? respond(EndJob(*job, &JobRunner::Stop))
                          : job->Change(std::move(*change), ShowingJob(name, respond));
      }
    }
    respond(Refusal(404, fmt::format("there is no route for {} {}", Quote(request.method), Quote(request.path))));
  }

  std::optional<JobChange> ChangeFor(const std::string& action, const std::string& job, const std::string& body) const {
    JobChange change;
    if (action == "POST/stop") {
      change = ReadChange(body, {"savepoint", "drain"});
      change.stop = true;
    } else if (action == "POST/savepoint") {
      change = ReadChange(body, {"path"});
      if (change.savepoint.empty()) throw Error(Fault::kInvalid, "the field path is missing");
    } else if (action == "POST/rescale") {
      change = ReadChange(body, {"parallelism"});
      if (change.parallelism == 0) throw Error(Fault::kInvalid, "the field parallelism is missing");
    } else if (action == "POST/upgrade") {
      const proto::Submission submission = ReadSubmission(body);
      change.plan = submission.plan();
      change.plan->set_name(job);
      change.drop_state.assign(submission.drop_state().begin(), submission.drop_state().end());
      coordinator_.CheckPlan(*change.plan);
    } else {
      return std::nullopt;
    }
    return change;
  }

  HttpResponse EndJob(JobRunner& job, void (JobRunner::*end)()) const {
    if (HasEnded(job.state()))
      return Refusal(409, fmt::format("the job {} has ended already: it is {}", job.plan().name(),
                                      proto::JobState_Name(job.state())));
    (job.*end)();
    return Show(job);
  }

  Answer ShowingJob(const std::string& name, const Respond& respond) const {
    return [api = *this, name, respond](const std::optional<Error>& error) {
      respond(error ? Refusal(*error) : api.Show(*api.coordinator_.FindJob(name)));
    };
  }

  void Logs(const std::string& job, const Respond& respond) const {
    control_->RunAside(
        Lane::kBlocking, [control = control_, folder = log_folder_, job, respond = Respond(respond)]() mutable {
          HttpResponse response;
          try {
            response.body = json::serialize(json::object{{"name", job}, {"entries", GatherJobLog({folder}, job)}});
          } catch (...) {
            response = Refusal(Error::From(std::current_exception()));
          }
          control->Post([respond = std::move(respond), response] { respond(response); });
        });
  }

  HttpResponse UnknownJob(const std::string& name) const {
    std::vector<std::string> names;
    for (const JobStatus& status : coordinator_.Jobs()) names.push_back(status.job.record.plan().name());
    return Refusal(404, fmt::format("there is no job {}{}", Quote(name), names.empty() ? "" : Suggest(name, names)));
  }

  HttpResponse Show(const JobRunner& job) const {
    return {.body = json::serialize(ToJson(job.Status(), control_->WallClock()))};
  }

  HttpResponse Jobs() const {
    json::array jobs;
    for (const JobStatus& status : coordinator_.Jobs()) jobs.emplace_back(ToJson(status, control_->WallClock()));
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
  std::shared_ptr<Executor> control_;
  std::string log_folder_;
};

}  // namespace

HttpHandler HttpApi(Coordinator& coordinator, std::shared_ptr<Executor> control, std::string log_folder) {
  return Api(coordinator, std::move(control), std::move(log_folder));
}

}  // namespace weir
