#include "coordinator/http/job_text.h"

#include <charconv>

#include "coordinator/monitor/graph_json.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

// YAML's places count the bytes of a line.
std::int64_t CharacterAt(std::string_view text, int line, int byte) {
  while (--line > 0) text.remove_prefix(text.find('\n') + 1);
  return byte - std::ranges::count_if(text.substr(0, byte - 1), [](char c) { return (c & 0xC0) == 0x80; });
}

}  // namespace

JobText::JobText(const std::string& body, const JobOptions& options) {
  const BodyFields fields(body, {"text", "language", "name", "folder", "variables", "parallelism", "batch", "fresh",
                                 "savepoint", "drop_state", "allow_duplicates"});
  fields.Require("text");
  const std::string language = fields.Text("language").empty() ? "yaml" : fields.Text("language");
  if (language != "yaml" && language != "sql") throw Error(Fault::kInvalid, "language must be yaml or sql");
  const std::string folder = fields.Path("folder").empty() ? options.folder : fields.Path("folder");
  if (!folder.starts_with('/')) throw Error(Fault::kInvalid, "folder must be an absolute path");
  file_ = {.path = fmt::format("{}/job.{}", folder, language),
           .variables = fields.TextsByName("variables"),
           .name = fields.Text("name"),
           .parallelism = fields.Parallelism(),
           .options = options,
           .text = fields.Text("text")};
  file_.options.batch = fields.Flag("batch");
  submission_.set_start(fields.Flag("fresh") ? proto::Submission::FRESH : proto::Submission::RESUME);
  submission_.set_savepoint(fields.AllowedPath("savepoint"));
  for (const std::string& node : fields.Texts("drop_state")) submission_.add_drop_state(node);
  submission_.set_allow_duplicates(fields.Flag("allow_duplicates"));
}

PlannedJob JobText::Plan() const { return file_.Plan(file_.Read(), ""); }

// A message starts with its place, as "path:line:column: ".
json::object JobText::Remark(const std::string& message) const {
  if (!message.starts_with(file_.path + ":")) return {{"message", RepairUtf8(message)}};
  const char* const end = message.data() + message.size();
  int line = 0;
  int column = 0;
  const char* rest = std::from_chars(message.data() + file_.path.size() + 1, end, line).ptr;
  if (line > 0 && rest != end) rest = std::from_chars(rest + 1, end, column).ptr;
  if (column > 0 && rest != end) ++rest;
  json::object remark{{"message", RepairUtf8(Trim({rest, end}))}};
  if (column > 0)
    remark.insert({{"line", line}, {"column", file_.IsSql() ? column : CharacterAt(*file_.text, line, column)}});
  return remark;
}

json::object JobText::Verdict() const {
  try {
    const PlannedJob job = Plan();
    json::array warnings;
    for (const std::string& warning : job.Warnings()) warnings.emplace_back(Remark(warning));
    return {{"valid", true},
            {"errors", json::array()},
            {"warnings", std::move(warnings)},
            {"name", job.plan.name()},
            {"graph", GraphJson(job.plan)}};
  } catch (...) {
    json::array errors;
    errors.emplace_back(Remark(Error::From(std::current_exception()).what()));
    return {{"valid", false}, {"errors", std::move(errors)}, {"warnings", json::array()}};
  }
}

proto::Submission JobText::Submission() const {
  try {
    const PlannedJob job = Plan();
    if (job.only_explains) throw Error(Fault::kInvalid, "EXPLAIN asks for a plan, and is no job to run");
    proto::Submission submission = submission_;
    *submission.mutable_plan() = job.plan;
    AttachCode(submission);
    return submission;
  } catch (const Error& error) {
    throw Error(error.fault(), ReplaceAll(error.what(), file_.path + ":", "job:"));
  }
}

}  // namespace weir
