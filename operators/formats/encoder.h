#pragma once

#include <string>
#include <vector>

#include "operators/formats/format.pb.h"
#include "runtime/data/batch.h"

namespace weir {

/// The column that holds a changelog's row kinds.
constexpr std::string_view kKindColumn = "_op";

/// Writes rows as lines of text. Thread-safe.
class Encoder {
 public:
  Encoder(proto::Format format, const Schema& schema, bool changelog);

  /// What a file starts with.
  const std::string& header() const { return header_; }

  void Append(std::string& out, const Batch& batch, std::size_t row) const;

 private:
  void AppendCsv(std::string& out, const Batch& batch, std::size_t row) const;
  void AppendCell(std::string& out, std::string_view text, bool is_users_text) const;

  proto::Format format_;
  bool changelog_;
  char delimiter_;
  std::string header_;
  /// For JSON, what goes before each value.
  std::vector<std::string> prefixes_;
};

/// Writes one row as a message. Not thread-safe.
class MessageEncoder {
 public:
  virtual ~MessageEncoder() = default;

  /// Throws a permanent error if the row does not fit the format.
  virtual void Append(std::string& out, const Batch& batch, std::size_t row) = 0;
};

/// May block, to register a schema.
std::unique_ptr<MessageEncoder> MakeMessageEncoder(const proto::Format& format, const Schema& schema, bool changelog);

/// Takes the kind out of a line of a JSON changelog, and returns it.
inline std::string TakeKind(std::string& line) {
  constexpr std::string_view kStart = R"({"_op":"+I",)";
  std::string kind = line.substr(kStart.find('+'), 2);
  line.replace(0, kStart.size(), "{");
  return kind;
}

}  // namespace weir
