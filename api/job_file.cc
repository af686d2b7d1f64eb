#include "api/job_file.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "operators/formats/text_stream.h"
#include "planner/variables.h"
#include "planner/yaml_reader.h"
#include "runtime/base/text.h"
#include "runtime/task/job_name.h"

namespace weir {
namespace {

class InputStream final : public ByteStream {
 public:
  explicit InputStream(std::istream& in) : in_(in) {}
  std::size_t Read(char* into, std::size_t size) override {
    return in_.read(into, static_cast<std::streamsize>(size)).gcount();
  }

 private:
  std::istream& in_;
};

// As a data file is read, so that it may be saved in the same ways.
std::string ReadText(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    Throw(Fault::kInvalid, "{} is a folder; name the job file in it", path);
  std::ifstream file(path, std::ios::binary);
  try {
    if (!file) ThrowErrno("read the job file", path);
    PeekableStream text(OpenText(std::make_unique<InputStream>(file), path, "", false));
    return std::string(text.Peek(kMaxJobBytes + 1));
  } catch (const Error& error) {
    throw Error(Fault::kInvalid, error.what());
  }
}

}  // namespace

Setting JobFile::Read() const {
  if (AsciiLower(path).ends_with(".sql")) Throw(Fault::kInvalid, "{}: this Weir runs YAML jobs, and no SQL jobs", path);
  Setting job = ReadYaml(ReadText(path), path);
  SubstituteVariables(job, [this](const std::string& variable) -> std::optional<std::string> {
    if (const auto found = variables.find(variable); found != variables.end()) return found->second;
    const char* value = std::getenv(variable.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
  });
  return job;
}

std::string JobFile::NameIn(const Setting& job) const {
  if (name.empty()) return JobNameOf(job, path);
  CheckJobName(name);
  return name;
}

PlannedJob JobFile::Plan(const Setting& job, const std::string& stdin_spool, bool measuring) const {
  const std::string folder = std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path());
  if (!IsUtf8(folder)) Throw(Fault::kInvalid, "{}: the name of the job's folder is not UTF-8", RepairUtf8(path));
  PlannedJob planned =
      PlanJob(job, NameIn(job), {.folder = folder, .batch = batch, .measuring = measuring, .stdin_spool = stdin_spool});
  if (parallelism > 0) planned.plan.set_parallelism(parallelism);
  return planned;
}

}  // namespace weir
