#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace weir {

/// Owns a file descriptor. Every failure throws an error that names the file.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)), name_(std::move(other.name_)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  /// As open(2), with O_CLOEXEC.
  static Descriptor Open(const std::string& path, int flags, int mode = 0666);

  /// Returns how many bytes came, and 0 at the end.
  std::size_t Read(char* into, std::size_t size) const;
  void Write(std::string_view bytes) const;
  void Sync() const;

  /// Takes an exclusive lock that lasts while the descriptor is open. False if another holds it.
  [[nodiscard]] bool TryLock() const;

  /// Gives up the descriptor to the caller.
  int Release() { return std::exchange(fd_, -1); }

  int get() const { return fd_; }
  const std::string& name() const { return name_; }

 private:
  int fd_ = -1;
  std::string name_;
};

/// Writes all of `bytes` to a descriptor that someone else owns.
void WriteAll(int fd, std::string_view bytes, std::string_view name);

}  // namespace weir
