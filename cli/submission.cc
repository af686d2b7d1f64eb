#include "cli/submission.h"

#include <boost/json/value.hpp>
#include <filesystem>

#include "cli/output.h"
#include "runtime/base/path_text.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {

std::string AbsolutePath(const std::string& path) {
  if (path.empty()) return path;
  if (path.find("://") != std::string::npos) return CheckedS3Path(path);
  std::string absolute = NormalPath(std::filesystem::absolute(path));
  if (!IsUtf8(absolute)) Throw(Fault::kInvalid, "the path {} is not UTF-8", Quote(path));
  return absolute;
}

proto::Submission FreshSubmission(proto::Plan plan) {
  proto::Submission submission;
  *submission.mutable_plan() = std::move(plan);
  submission.set_start(proto::Submission::FRESH);
  return submission;
}

proto::Submission SubmissionOf(const proto::Plan& plan, const Options& options) {
  proto::Submission submission;
  *submission.mutable_plan() = plan;
  submission.set_start(options.fresh ? proto::Submission::FRESH : proto::Submission::RESUME);
  submission.set_savepoint(AbsolutePath(options.savepoint));
  for (const std::string& node : options.drop_state) submission.add_drop_state(RepairUtf8(node));
  submission.set_allow_duplicates(options.allow_duplicates);
  return submission;
}

boost::json::object JobTextOf(const JobFile& file, const Options& options) {
  if (file.IsLibrary()) Throw(Fault::kInvalid, "{}: a coordinator plans only jobs in YAML or SQL", file.path);
  const std::string text = file.Text();
  boost::json::object variables;
  for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 2) {
    if (at > 0 && text[at - 1] == '$') continue;
    const std::string name = text.substr(at + 2, text.find_first_of(":}$", at + 2) - at - 2);
    if (const std::optional<std::string> value = file.AllVariables()(name)) variables[name] = *value;
  }
  boost::json::object fields{
      {"text", text},
      {"language", file.IsSql() ? "sql" : "yaml"},
      {"name", file.NameIn(file.Read())},
      {"folder", file.folder.empty() ? FolderOf(AbsolutePath(file.path)) : AbsolutePath(file.folder)},
      {"variables", std::move(variables)},
      {"batch", file.options.batch},
      {"fresh", options.fresh},
      {"savepoint", AbsolutePath(options.savepoint)},
      {"drop_state", ToJsonArray(options.drop_state)},
      {"allow_duplicates", options.allow_duplicates}};
  if (file.parallelism > 0) fields["parallelism"] = file.parallelism;
  return fields;
}

}  // namespace weir
