#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands.h"
#include "cli/init/first_job.h"
#include "cli/output.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

std::string ForShell(const std::string& path) {
  const auto is_plain = [](char c) {
    return IsLetter(c) || IsDigit(c) || c == '_' || c == '.' || c == '/' || c == '-';
  };
  return std::ranges::all_of(path, is_plain) ? path : "'" + ReplaceAll(path, "'", R"('\'')") + "'";
}

bool OutputIsRedirectedToFile() {
  struct stat status{};
  return fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}

// Empty where the job is only to be printed.
std::string JobPath(const Options& options) {
  if (options.output == "-" || (options.output.empty() && !options.json && OutputIsRedirectedToFile())) return "";
  const std::string name = fs::path(options.subject).filename();
  return options.output.empty() ? name.substr(0, name.find('.', 1)) + ".yaml" : options.output;
}

}  // namespace

int InitCommand(const Options& options) {
  const Sample sample = SampleFile(options.subject);
  const std::string path = JobPath(options);
  const fs::path folder = path.empty() ? fs::current_path() : fs::absolute(path).parent_path();
  const std::string job =
      FirstJobText(sample, fs::path(options.subject).is_absolute() ? options.subject
                                                                   : fs::relative(options.subject, folder).string());
  if (!path.empty()) {
    if (fs::exists(path))
      Throw(Fault::kInvalid, "{} is there already; choose another --output, or - to only print the job", path);
    Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL).Write(job);
  }
  options.json ? PrintJson(boost::json::object{{"path", path}, {"job", job}}) : Print(job);
  if (!path.empty()) PrintAside(fmt::format("\nWrote {}. Try it with: weir run {}\n", path, ForShell(path)));
  return kExitDone;
}

}  // namespace weir
