#include "runtime/user/code.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "runtime/base/digest.h"
#include "runtime/base/error.h"
#include "runtime/base/hash.h"

namespace weir {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const Code>> by_hash;
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

}  // namespace

Code::Code(std::string hash, std::string_view bytes)
    : hash_(std::move(hash)), size_(bytes.size()), file_(memfd_create("weir-library", MFD_CLOEXEC), "a library") {
  if (file_.get() < 0) ThrowErrno("keep", "a library in memory");
  file_.Write(bytes);
}

std::shared_ptr<const Code> Code::Register(std::string_view bytes) {
  const std::string hash = ToHex(Sha256(bytes));
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  std::erase_if(registry.by_hash, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Code> code = registry.by_hash[hash].lock();
  if (!code) registry.by_hash[hash] = code = std::make_shared<const Code>(hash, bytes);
  return code;
}

std::shared_ptr<const Code> Code::Find(const std::string& hash) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  std::shared_ptr<const Code> code = registry.by_hash[hash].lock();
  if (!code) Throw(Fault::kPermanent, "the job's library {:.12} is missing; submit the job again", hash);
  return code;
}

std::string Code::Bytes() const {
  std::string bytes(size_, '\0');
  if (pread(file_.get(), bytes.data(), size_, 0) != static_cast<ssize_t>(size_)) ThrowErrno("read", "a library");
  return bytes;
}

}  // namespace weir
