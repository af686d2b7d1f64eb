#include "coordinator/record_file.h"

#include <charconv>

#include "runtime/base/error.h"
#include "runtime/base/write_permit.h"
#include "runtime/storage/sealed_file.h"

namespace weir {
namespace {

constexpr std::string_view kPlain = "job";

struct Writer {
  std::uint64_t generation = 0;
  std::uint64_t term = 0;

  // All zeros unless the name is that of a writer.
  static Writer Of(const std::string& name) {
    if (name.size() != Writer().Name().size()) return {};
    Writer writer;
    const char* const end = name.data() + name.size();
    std::from_chars(name.data() + kPlain.size() + 1, end, writer.generation);
    std::from_chars(name.data() + (name.rfind('.') + 1), end, writer.term);
    return writer.Name() == name ? writer : Writer();
  }

  std::string Name() const { return fmt::format("{}.{:010}.{:020}", kPlain, generation, term); }
};

}  // namespace

std::vector<std::string> RecordFile::Names() const {
  std::vector<std::string> names = storage_.List(folder_);
  std::erase_if(names, [](const std::string& name) { return name != kPlain && Writer::Of(name).generation == 0; });
  return names;
}

std::string RecordFile::NameAfter(const std::vector<std::string>& names) const {
  const Writer last = names.empty() ? Writer() : Writer::Of(names.back());
  if (last.term != term_) return Writer{last.generation + 1, term_}.Name();
  return names.empty() ? std::string(kPlain) : names.back();
}

proto::JobRecord RecordFile::Read() const {
  proto::JobRecord record;
  if (const std::vector<std::string> names = Names(); !names.empty())
    ReadSealed(storage_, folder_ + "/" + names.back(), record);
  return record;
}

void RecordFile::Write(const proto::JobRecord& record) const {
  const std::vector<std::string> names = Names();
  const std::string own = NameAfter(names);
  WriteSealed(storage_, folder_ + "/" + own, record);
  // Otherwise the next leader may not have seen it, and nothing must be built on it.
  CheckWritePermit();
  for (const std::string& name : names) {
    if (name != own) storage_.Remove(folder_ + "/" + name);
  }
}

void RecordFile::Remove() const {
  // An empty one stays, to outrank those that are delayed.
  if (NameAfter(Names()) != kPlain) return Write({});
  storage_.Remove(fmt::format("{}/{}", folder_, kPlain));
  storage_.SyncFolder(folder_);
}

}  // namespace weir
