#pragma once

#include <map>
#include <span>

#include "runtime/data/batch.h"

namespace weir {

// The items of the protocol in docs/user-code.md.

using Pairs = std::vector<std::pair<std::string, std::string>>;

class WireWriter {
 public:
  /// A request.
  explicit WireWriter(std::string_view call) { Text(call); }
  /// An answer.
  explicit WireWriter(std::int64_t status) { Int(status); }

  WireWriter& Int(std::int64_t value);
  WireWriter& Text(std::string_view bytes);
  WireWriter& Texts(const Pairs& pairs);
  WireWriter& Fields(const Schema& schema);
  WireWriter& Values(const Column& column);
  WireWriter& Table(const Batch& batch);

  template <typename T>
  WireWriter& Array(const std::vector<T>& values) {
    return Text({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }
  /// The values of a column of fixed width without NULLs, or none.
  WireWriter& Array(const ColumnPtr& column) { return Text(column ? column->bytes() : ""); }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Users' code wrote what it reads, so it checks all that the engine relies on, and throws a permanent error.
class WireReader {
 public:
  explicit WireReader(std::string bytes) : bytes_(std::move(bytes)) {}

  std::int64_t Int();
  /// One from 0 to `most`.
  std::size_t Count(std::size_t most);
  std::string_view Text();
  Schema Fields();
  /// `name` is for messages.
  Column Values(const Type& type, std::size_t rows, const std::string& name);
  Batch Table(const Schema& schema);

  template <typename T>
  std::vector<T> Array() {
    const std::string_view bytes = Text();
    std::vector<T> values(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
    return values;
  }

  static void Require(bool holds);

 private:
  std::string_view Take(std::size_t size);
  void Transcribe(const Type& type, std::size_t rows, std::string& out);

  std::string bytes_;
  std::size_t at_ = 0;
};

}  // namespace weir
