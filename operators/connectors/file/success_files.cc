#include "operators/connectors/file/success_files.h"

#include <set>
#include <sstream>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/time/watermark_merger.h"

namespace weir {
namespace {

constexpr std::size_t kMaxWaiting = 100'000;

std::string PartitionOf(const proto::StagedFile& file) { return file.path().substr(0, file.path().rfind('/') + 1); }

}  // namespace

void SuccessFiles::Await(const std::vector<proto::StagedFile>& files) {
  bool has_grown = false;
  for (const proto::StagedFile& file : files) {
    if (file.has_due_micros()) has_grown |= Waiting().try_emplace(PartitionOf(file), file.due_micros()).second;
  }
  if (!has_grown) return;
  if (Waiting().size() > kMaxWaiting)
    Throw(Fault::kPermanent, "{}: at most {} partitions can wait for their success file", folder_.Path(""),
          WithCommas(kMaxWaiting));
  Save();
}

void SuccessFiles::MarkPassed(const std::vector<proto::StagedFile>& tasks, const std::vector<proto::StagedFile>& open) {
  if (tasks.empty()) return;
  ProgressFold fold;
  for (const proto::StagedFile& task : tasks) fold.Add({task.reached_micros(), task.idle()});
  const Micros reached = fold.After({}).watermark;
  std::set<std::string> unfinished;
  for (const proto::StagedFile& file : open) unfinished.insert(PartitionOf(file));
  const std::size_t marked = std::erase_if(Waiting(), [&](const auto& entry) {
    if (entry.second > reached || unfinished.contains(entry.first)) return false;
    storage_->WriteAtomically(folder_.Path(entry.first + name_), "");
    return true;
  });
  if (marked > 0) Save();
}

// Each line is a time, a slash and a partition, whose name has no line's end.
std::map<std::string, Micros>& SuccessFiles::Waiting() {
  if (waiting_) return *waiting_;
  const std::string path = folder_.Path(kWaitingList);
  std::istringstream lines(storage_->Exists(path) ? storage_->Read(path) : "");
  std::map<std::string, Micros> waiting;
  for (std::string partition; lines.peek() != EOF;) {
    Micros due = 0;
    if (!(lines >> due) || lines.get() != '/' || !std::getline(lines, partition))
      Throw(Fault::kPermanent, "{} is damaged; without it, the partitions that it lists get no success file", path);
    waiting[partition] = due;
  }
  return waiting_.emplace(std::move(waiting));
}

void SuccessFiles::Save() {
  std::string lines;
  for (const auto& [partition, due] : Waiting()) lines += fmt::format("{}/{}\n", due, partition);
  const std::string path = folder_.Path(kWaitingList);
  lines.empty() ? storage_->Remove(path) : storage_->WriteAtomically(path, lines);
}

}  // namespace weir
