#include "cli/submission.h"

#include <filesystem>

#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {

std::string AbsolutePath(const std::string& path) {
  if (path.empty()) return path;
  if (path.find("://") != std::string::npos) return CheckedS3Path(path);
  std::string absolute = std::filesystem::absolute(path).lexically_normal();
  if (!IsUtf8(absolute)) Throw(Fault::kInvalid, "the path {} is not UTF-8", Quote(path));
  if (absolute.size() > 1 && absolute.ends_with('/')) absolute.pop_back();
  return absolute;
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

}  // namespace weir
