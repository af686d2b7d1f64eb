#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "runtime/base/error.h"
#include "runtime/base/hash.h"
#include "runtime/storage/storage.h"

namespace weir {

/// A folder that is removed with all in it. It is in memory where there is room, as tests sync often.
class Scratch {
 public:
  Scratch() {
    std::error_code missing;
    const bool roomy = std::filesystem::space("/dev/shm", missing).available > (1U << 30) && !missing;
    path_ = (roomy ? "/dev/shm" : std::filesystem::temp_directory_path().string()) + "/weir-test-" + RandomHex(8);
    std::filesystem::create_directories(path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  void Write(const std::string& name, std::string_view bytes) const {
    LocalStorage()->Create(*this / name)->Append(bytes);
  }

 private:
  std::string path_;
};

/// The message of the Error that `action` throws.
inline std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace weir
