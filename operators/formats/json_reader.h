#pragma once

#include <memory>

#include "operators/formats/format.pb.h"
#include "operators/formats/record_builder.h"

namespace weir {

/// Reads JSON straight into columns. Not thread-safe.
///
/// A call that fails says why in `complaint`, and may leave part of a value behind.
class JsonReader {
 public:
  explicit JsonReader(const proto::Format& format);
  ~JsonReader();

  /// Appends the fields that an object has, and that are used, to the children of `row`, which have `size` values.
  /// At least kTextPadding readable bytes must follow the text.
  bool ReadRecord(std::string_view text, const FieldReader& fields, Column& row, std::size_t size,
                  std::string& complaint);

  /// Appends an array, a map or a row.
  void ReadNested(std::string text, const FieldReader& field, Column& into, std::string& complaint);

 private:
  class Walker;
  std::unique_ptr<Walker> walker_;
};

}  // namespace weir
