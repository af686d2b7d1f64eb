#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/base/descriptor.h"

namespace weir {

/// A job's libraries have at most this much in all, so that they fit in a request.
constexpr std::size_t kMaxCodeBytes = 48 << 20;

/// A user's library, which this process knows by its hash for as long as anything holds it. Thread-safe.
class Code {
 public:
  static std::shared_ptr<const Code> Register(std::string_view bytes);
  /// Throws a permanent error if nothing holds it.
  static std::shared_ptr<const Code> Find(const std::string& hash);

  Code(std::string hash, std::string_view bytes);

  const std::string& hash() const { return hash_; }
  std::size_t size() const { return size_; }
  std::string Bytes() const;
  /// A file in memory, which no disk can refuse to execute, and which is gone with the process.
  const Descriptor& file() const { return file_; }

 private:
  std::string hash_;
  std::size_t size_;
  Descriptor file_;
};

using CodeSet = std::vector<std::shared_ptr<const Code>>;

template <typename Libraries>
CodeSet RegisterAll(const Libraries& libraries) {
  CodeSet all;
  for (const std::string& bytes : libraries) all.push_back(Code::Register(bytes));
  return all;
}

/// Gives a Submission or a Deploy the libraries of its plan.
template <typename Message>
void AttachCode(Message& message) {
  message.clear_code();
  for (const std::string& hash : message.plan().code()) message.add_code(Code::Find(hash)->Bytes());
}

}  // namespace weir
