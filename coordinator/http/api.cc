#include "coordinator/http/api.h"

#include <unistd.h>

#include <csignal>

#include "coordinator/http/files.h"
#include "coordinator/monitor/prometheus.h"
#include "runtime/base/confinement.h"
#include "runtime/base/process.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

// What `path` has in place of the pattern's {...}, if it fits.
std::optional<std::string> Match(std::string_view pattern, std::string_view path) {
  const std::size_t open = pattern.find('{');
  if (open == std::string_view::npos) return pattern == path ? std::optional<std::string>("") : std::nullopt;
  if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
  const std::string subject(path.substr(open, path.find('/', open) - open));
  const bool fits = !subject.empty() && path.substr(open + subject.size()) == pattern.substr(pattern.find('}') + 1);
  return fits ? std::optional(subject) : std::nullopt;
}

ApiResponse Document(std::string_view name, const std::string& content_type) {
  return {.body = std::string(EmbeddedFile(name).value()), .content_type = content_type};
}

}  // namespace

Api::Api(Coordinator& coordinator, std::shared_ptr<Executor> control, Access access, ApiOptions options)
    : coordinator_(coordinator),
      control_(std::move(control)),
      access_(std::move(access)),
      options_(std::move(options)) {
  AddPageRoutes();
  AddClusterRoutes();
  AddJobRoutes();
  AddChangeRoutes();
}

const Api::Route* Api::Find(const ApiRequest& request) const {
  const auto found = std::ranges::find_if(
      routes_, [&](const Route& route) { return route.method == request.method && Match(route.path, request.path); });
  return found == routes_.end() ? nullptr : &*found;
}

ApiHandler::Admission Api::Admit(const ApiRequest& request) const {
  const Micros now = control_->WallClock();
  const Access::Right right = access_.RightOf(request, now);
  if (right == Access::Right::kAll || (right == Access::Right::kRead && request.method == "GET"))
    return {.trusted = true};
  const Route* route = Find(request);
  const Route::Needs needs = route != nullptr ? route->needs : Route::Needs::kToken;
  if (needs == Route::Needs::kNothing || (needs == Route::Needs::kCookie && access_.MayReadFiles(request, now)))
    return {};
  if (right == Access::Right::kRead)
    return {Refusal(403, "this token is read-only; a change needs the cluster's full token")};
  ApiResponse refusal = Access::Unknown();
  if (route != nullptr && route->path == "/") {
    refusal.status = 303;
    refusal.headers["Location"] = "/login";
  }
  return {std::move(refusal)};
}

void Api::Handle(const ApiRequest& request, const Respond& respond) {
  // It may have been admitted while this coordinator stood by.
  if (const Admission admission = Admit(request); admission.refusal) return respond(*admission.refusal);
  try {
    const Route* route = Find(request);
    route != nullptr ? route->serve({request, *Match(route->path, request.path), respond}) : respond(NoRoute(request));
  } catch (...) {
    respond(Refusal(Error::From(std::current_exception())));
  }
}

ApiResponse Api::NoRoute(const ApiRequest& request) const {
  Words methods;
  for (const Route& route : routes_) {
    if (Match(route.path, request.path)) methods.push_back(route.method);
  }
  ApiResponse refusal = Refusal(
      methods.empty() ? 404 : 405,
      fmt::format("there is no route for {} {}; GET /api lists them", Quote(request.method), Quote(request.path)));
  if (!methods.empty()) refusal.headers["Allow"] = Join(methods);
  return refusal;
}

void Api::AddPageRoutes() {
  const auto page = [](const char* name) { return [name](const Call& call) { call.respond(DashboardFile(name)); }; };
  const auto log_in = [this](const Call& call) {
    const BodyFields fields(call.request.body, {"key"});
    call.respond(access_.LogIn(fields.Text("key"), control_->WallClock()));
  };
  const auto asset = [](const Call& call) { call.respond(DashboardFile("assets/" + call.subject)); };
  routes_.push_back({"GET", "/login", page("login.html"), Route::Needs::kNothing});
  routes_.push_back({"POST", "/login", log_in, Route::Needs::kNothing});
  routes_.push_back({"GET", "/", page("index.html"), Route::Needs::kCookie});
  routes_.push_back({"GET", "/assets/{file}", asset, Route::Needs::kCookie});
}

void Api::AddClusterRoutes() {
  const auto get = [this](const char* path, std::function<ApiResponse()> make,
                          Route::Needs needs = Route::Needs::kToken) {
    routes_.push_back({"GET", path, [make = std::move(make)](const Call& call) { call.respond(make()); }, needs});
  };
  get("/healthz", AllIsWell, Route::Needs::kNothing);
  get(
      "/readyz", [this] { return coordinator_.Workers().empty() ? Refusal(503, "no worker has joined") : AllIsWell(); },
      Route::Needs::kNothing);
  get("/metrics", [this] {
    PrometheusText text;
    text.AddCluster(options_.version, ResidentBytes(), coordinator_.Workers());
    for (const JobRunner* job : coordinator_.Jobs()) text.AddJob(job->Facts());
    return ApiResponse{.body = text.Finish(), .content_type = PrometheusText::kContentType};
  });
  get("/api", [this] {
    json::array routes;
    for (const Route& route : routes_) routes.emplace_back(route.method + " " + route.path);
    return JsonResponse(json::object{{"routes", std::move(routes)}});
  });
  get("/api/openapi.yaml", [] { return Document("openapi.yaml", "application/yaml"); });
  get("/api/job.schema.json", [] { return Document("job.schema.json", "application/json"); });
  get("/api/cluster", [this] { return Cluster(); });
  routes_.push_back(
      {"POST", "/api/workers/{id}/kill", [this](const Call& call) { call.respond(KillWorker(call.subject)); }});
}

// A worker on another machine may have the id of any process here.
bool Api::IsLocal(const proto::WorkerInfo& worker) const {
  return options_.supervisor != 0 && worker.pid() != getpid() && IsChildOf(worker.pid(), options_.supervisor);
}

json::object Api::WorkerJson(const proto::WorkerInfo& worker) const {
  json::array jobs;
  for (const JobRunner* job : coordinator_.Jobs()) {
    if (job->Uses(worker)) jobs.emplace_back(job->plan().name());
  }
  return {{"id", worker.id()},
          {"pid", worker.pid()},
          {"cores", worker.cores()},
          {"address", worker.address()},
          {"memory_bytes", worker.resident_bytes()},
          {"jobs", std::move(jobs)},
          {"local", IsLocal(worker)},
          {"leaving", worker.leaving()}};
}

ApiResponse Api::Cluster() const {
  json::array workers;
  for (const proto::WorkerInfo& worker : coordinator_.Workers()) workers.emplace_back(WorkerJson(worker));
  const json::object coordinator{{"pid", getpid()},
                                 {"version", options_.version},
                                 {"memory_bytes", ResidentBytes()},
                                 {"folder", RepairUtf8(options_.job.folder)},
                                 {"takes_jobs", !options_.standalone},
                                 {"url", options_.url},
                                 {"confined", CurrentConfinement().restricts()}};
  return JsonResponse(json::object{{"coordinator", coordinator}, {"workers", std::move(workers)}});
}

ApiResponse Api::KillWorker(const std::string& id) const {
  Words ids;
  for (const proto::WorkerInfo& worker : coordinator_.Workers()) {
    if (ids.emplace_back(worker.id()) != id) continue;
    if (!IsLocal(worker)) return Refusal(409, fmt::format("{} is not a worker of a local cluster", id));
    const json::object victim = WorkerJson(worker);
    if (kill(static_cast<pid_t>(worker.pid()), SIGKILL) != 0) ThrowErrno("kill", id);
    return JsonResponse(victim);
  }
  return Refusal(404, fmt::format("there is no worker {}{}", Quote(id), ids.empty() ? "" : Suggest(id, ids)));
}

}  // namespace weir
