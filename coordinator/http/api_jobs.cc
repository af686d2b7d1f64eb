// The Api's routes that start, show and change jobs.

#include "coordinator/http/api.h"
#include "coordinator/http/job_text.h"
#include "coordinator/job_logs.h"
#include "coordinator/monitor/graph_json.h"
#include "coordinator/monitor/report_json.h"
#include "coordinator/status_json.h"
#include "runtime/base/confinement.h"
#include "runtime/base/text.h"
#include "runtime/net/protocol.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr int kMaxAside = 16;

// Scripts forget the header, and no planned job starts with a brace.
bool IsJson(const ApiRequest& request) {
  return request.content_type.starts_with("application/json") || request.body.starts_with('{');
}

auto Answering(const json::object& document) {
  return [response = JsonResponse(document)](const Respond& respond) { respond(response); };
}

}  // namespace

void Api::AddJobRoute(const std::string& method, const std::string& tail,
                      std::function<void(JobRunner&, const Call&)> serve) {
  routes_.push_back({method, "/api/jobs/{name}" + tail, [this, serve = std::move(serve)](const Call& call) {
                       JobRunner* job = coordinator_.FindJob(call.subject);
                       job != nullptr ? serve(*job, call) : call.respond(UnknownJob(call.subject));
                     }});
}

void Api::AddJobRoutes() {
  const auto check = [this](const Call& call) {
    Aside(call.respond, [text = JobText(call.request.body, options_.job)] { return Answering(text.Verdict()); });
  };
  const auto list = [this](const Call& call) {
    json::array jobs;
    for (const JobRunner* job : coordinator_.Jobs()) jobs.emplace_back(ToJson(job->Status(), control_->WallClock()));
    call.respond(JsonResponse(json::object{{"jobs", std::move(jobs)}}));
  };
  const auto submit = [this](const Call& call) {
    if (options_.standalone && IsJson(call.request))
      throw Error(Fault::kPermanent,
                  R"(this cluster ends with its "weir run"; for more jobs, "weir cluster start" one)");
    WithSubmission(call, [this](const proto::Submission& submission, const Respond& respond) {
      coordinator_.Submit(submission, ShowingJob(submission.plan().name(), respond));
    });
  };
  routes_.push_back({"POST", "/api/check", check});
  routes_.push_back({"GET", "/api/jobs", list});
  routes_.push_back({"POST", "/api/jobs", submit});

  AddJobRoute("GET", "", [this](JobRunner& job, const Call& call) { call.respond(Show(job)); });
  AddJobRoute("GET", "/why",
              [](JobRunner& job, const Call& call) { call.respond(JsonResponse(WhyJson(job.Facts()))); });
  AddJobRoute("GET", "/graph",
              [](JobRunner& job, const Call& call) { call.respond(JsonResponse(GraphJson(job.Facts()))); });
  AddJobRoute("GET", "/history",
              [](JobRunner& job, const Call& call) { call.respond(JsonResponse(HistoryJson(job.history()))); });
  AddJobRoute("GET", "/sample", [](JobRunner& job, const Call& call) {
    const std::string node = call.request.Parameter("node");
    if (node.empty()) throw Error(Fault::kInvalid, "name a node, as in ?node=revenue.late");
    job.Sample(node,
               [node, as_text = call.request.Parameter("as") == "text", respond = call.respond](
                   const std::vector<RowSampling::Row>& rows) { respond({.body = SampleJson(node, rows, as_text)}); });
  });
  AddJobRoute("GET", "/logs", [this](JobRunner&, const Call& call) {
    Aside(call.respond, [folder = options_.log_folder, job = call.subject] {
      return Answering({{"name", job}, {"entries", GatherJobLog({folder}, job)}});
    });
  });
}

void Api::AddChangeRoutes() {
  AddJobRoute("POST", "/cancel",
              [this](JobRunner& job, const Call& call) { call.respond(EndJob(job, &JobRunner::Cancel)); });
  AddJobRoute("POST", "/stop", [this](JobRunner& job, const Call& call) {
    const BodyFields fields(call.request.body, {"savepoint", "drain"});
    const JobChange change{.savepoint = fields.AllowedPath("savepoint"), .stop = true, .drain = fields.Flag("drain")};
    if (!change.drain && change.savepoint.empty()) return call.respond(EndJob(job, &JobRunner::Stop));
    job.Change(change, ShowingJob(call.subject, call.respond));
  });
  AddJobRoute("POST", "/savepoint", [this](JobRunner& job, const Call& call) {
    const std::string path = BodyFields(call.request.body, {"path"}).AllowedPath("path");
    if (path.empty()) throw Error(Fault::kInvalid, "the field path is missing");
    job.Change({.savepoint = path}, ShowingJob(call.subject, call.respond));
  });
  AddJobRoute("POST", "/rescale", [this](JobRunner& job, const Call& call) {
    const BodyFields fields(call.request.body, {"parallelism"});
    fields.Require("parallelism");
    job.Change({.parallelism = fields.Parallelism()}, ShowingJob(call.subject, call.respond));
  });
  AddJobRoute("POST", "/upgrade", [this](JobRunner&, const Call& call) {
    WithSubmission(call, [this, name = call.subject](const proto::Submission& submission, const Respond& respond) {
      JobChange change{.plan = submission.plan(),
                       .drop_state = {submission.drop_state().begin(), submission.drop_state().end()},
                       .code = RegisterAll(submission.code())};
      change.plan->set_name(name);
      coordinator_.CheckPlan(*change.plan);
      coordinator_.FindJob(name)->Change(std::move(change), ShowingJob(name, respond));
    });
  });
}

void Api::WithSubmission(const Call& call, const std::function<void(const proto::Submission&, const Respond&)>& use) {
  if (IsJson(call.request)) {
    return Aside(call.respond, [use, text = JobText(call.request.body, options_.job)]() -> Sequel {
      return [use, submission = text.Submission()](const Respond& respond) { use(submission, respond); };
    });
  }
  if (CurrentConfinement().restricts())
    throw Error(Fault::kInvalid,
                R"(this cluster plans its jobs itself; send one as JSON with its text, as "weir submit" does)");
  if (!call.request.protocol.empty() && call.request.protocol != kProtocol) {
    Throw(Fault::kPermanent,
          "this cluster runs Weir {}, which would misread that version's plan; use the same, or add --as-text",
          options_.version);
  }
  proto::Submission submission;
  if (!submission.ParseFromString(call.request.body) || !submission.has_plan())
    throw Error(Fault::kInvalid,
                R"(the body is not a planned job, as "weir submit" sends, nor JSON with a job's text)");
  use(submission, call.respond);
}

// The connection is let go on the control thread alone, so `respond` is moved along.
void Api::Aside(const Respond& respond, std::function<Sequel()> work) {
  if (aside_ >= kMaxAside)
    return respond(Refusal(503, fmt::format("{} jobs or logs are being read; try again", kMaxAside)));
  ++aside_;
  control_->RunAside(Lane::kBlocking, [this, work = std::move(work), respond = Respond(respond)]() mutable {
    Sequel sequel;
    try {
      sequel = work();
    } catch (...) {
      sequel = [error = std::current_exception()](const Respond&) { std::rethrow_exception(error); };
    }
    control_->Post([this, sequel = std::move(sequel), respond = std::move(respond)] {
      --aside_;
      try {
        sequel(respond);
      } catch (...) {
        respond(Refusal(Error::From(std::current_exception())));
      }
    });
  });
}

ApiResponse Api::EndJob(JobRunner& job, void (JobRunner::*end)()) const {
  if (HasEnded(job.state()))
    return Refusal(409, fmt::format("the job {} has ended already: it is {}", job.plan().name(),
                                    proto::JobState_Name(job.state())));
  (job.*end)();
  return Show(job);
}

Answer Api::ShowingJob(const std::string& name, const Respond& respond) const {
  return [this, name, respond](const std::optional<Error>& error) {
    respond(error ? Refusal(*error) : Show(*coordinator_.FindJob(name)));
  };
}

ApiResponse Api::UnknownJob(const std::string& name) const {
  Words names;
  for (const JobRunner* job : coordinator_.Jobs()) names.push_back(job->plan().name());
  return Refusal(404, fmt::format("there is no job {}{}", Quote(name), names.empty() ? "" : Suggest(name, names)));
}

ApiResponse Api::Show(const JobRunner& job) const { return JsonResponse(ToJson(job.Status(), control_->WallClock())); }

}  // namespace weir
