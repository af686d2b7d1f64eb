#include "api/job_file.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "operators/formats/text_stream.h"
#include "planner/sql/sql_planner.h"
#include "planner/variables.h"
#include "planner/yaml_reader.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/task/job_name.h"
#include "runtime/user/libraries.h"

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

bool JobFile::IsSql() const { return AsciiLower(path).ends_with(".sql"); }

Variables JobFile::AllVariables() const {
  return [this](const std::string& variable) -> std::optional<std::string> {
    if (const auto found = variables.find(variable); found != variables.end()) return found->second;
    const char* value = text ? nullptr : std::getenv(variable.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
  };
}

std::string JobFile::Text() const { return text ? *text : ReadText(path); }

Setting JobFile::Read() const {
  if (IsLibrary()) {
    Libraries libraries({variables.begin(), variables.end()});
    Setting job = ReadYaml(libraries.JobOf(std::filesystem::absolute(path).lexically_normal()), path);
    SubstituteVariables(job, AllVariables());
    return job;
  }
  const std::string content = Text();
  if (IsSql()) {
    if (content.size() > kMaxJobBytes)
      Throw(Fault::kInvalid, "{}: the job is over the limit of {} bytes", path, WithCommas(kMaxJobBytes));
    return TextSetting(content);
  }
  Setting job = ReadYaml(content, path);
  SubstituteVariables(job, AllVariables());
  return job;
}

std::string JobFile::NameIn(const Setting& job) const {
  if (name.empty() && IsLibrary() && job.Find("name") == nullptr && NameOf(path).starts_with("lib"))
    return ToJobName(FileStem(path).substr(3));
  if (name.empty()) return IsSql() ? SqlJobName(job.text, path, AllVariables()) : JobNameOf(job, path);
  CheckJobName(name);
  return name;
}

PlannedJob JobFile::Plan(const Setting& job, const std::string& stdin_spool) const {
  const std::filesystem::path base = !folder.empty() ? folder
                                     : IsLibrary()   ? "."
                                                     : std::filesystem::absolute(path).parent_path().string();
  JobOptions own = options;
  own.folder = std::filesystem::weakly_canonical(std::filesystem::absolute(base));
  if (!IsUtf8(own.folder)) Throw(Fault::kInvalid, "{}: the name of the job's folder is not UTF-8", RepairUtf8(path));
  own.stdin_spool = stdin_spool;
  Libraries libraries(IsLibrary() ? Pairs(variables.begin(), variables.end()) : Pairs());
  PlannedJob planned =
      IsSql() ? PlanSqlJob(job.text, NameOf(path) == kTypedSql ? "sql" : path, NameIn(job), AllVariables(), own)
              : PlanJob(job, NameIn(job), own);
  for (const auto& library : libraries.code()) {
    planned.plan.add_code(library->hash());
    if (std::ranges::find(*code, library) == code->end()) code->push_back(library);
  }
  std::sort(planned.plan.mutable_code()->begin(), planned.plan.mutable_code()->end());
  if (parallelism > 0) planned.plan.set_parallelism(parallelism);
  return planned;
}

}  // namespace weir
