#include "runtime/base/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/base/error.h"

namespace weir {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(name_, other.name_);
  return *this;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Descriptor Descriptor::Open(const std::string& path, int flags, int mode) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) ThrowErrno("open", path);
  return {fd, path};
}

std::size_t Descriptor::Read(char* into, std::size_t size) const {
  while (true) {
    const ssize_t count = read(fd_, into, size);
    if (count >= 0) return count;
    if (errno != EINTR) ThrowErrno("read", name_);
  }
}

void Descriptor::Write(std::string_view bytes) const { WriteAll(fd_, bytes, name_); }

void Descriptor::Sync() const {
  if (fsync(fd_) != 0) ThrowErrno("sync", name_);
}

bool Descriptor::TryLock() const {
  if (flock(fd_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) ThrowErrno("lock", name_);
  return false;
}

void WriteAll(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      // An inherited pipe or terminal may have been left non-blocking.
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      ThrowErrno("write", name);
    }
  }
}

}  // namespace weir
