#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "operators/formats/format.pb.h"
#include "runtime/config/setting.h"
#include "runtime/data/type.h"

namespace weir {

/// The values that one field had in the first rows of a file, as text.
struct SampledField {
  enum class Shape { kPlain, kArray, kObject, kMixed };

  std::string name;
  Shape shape = Shape::kPlain;
  /// Those that are not NULL.
  Words values;
  /// Whether any of them was a JSON string, whose digits are then no number.
  bool quoted = false;
  /// How often it had a value of any shape.
  std::size_t present = 0;
  /// An object's fields, or one for an array's elements.
  std::vector<SampledField> children;
  /// Set where the file says it.
  std::optional<Type> type;
};

struct Sample {
  proto::Format::Kind format = proto::Format::JSON;
  /// Set if the text is not UTF-8.
  bool other_encoding = false;
  std::size_t rows = 0;
  /// Further rows, which are no JSON object or have another number of cells.
  std::size_t malformed = 0;
  /// Whether the rows are all that the file has.
  bool whole = false;
  std::vector<SampledField> fields;
};

/// Reads the start of a file. Throws an invalid-input error unless it is JSON Lines, CSV with a header, or Parquet.
Sample SampleFile(const std::string& path);

}  // namespace weir
