#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "operators/formats/format.pb.h"

namespace boost::json {
class value;  // NOLINT(readability-identifier-naming): Boost's own name
}

namespace weir {

struct AvroType {
  enum class Kind {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kRecord,
    kEnum,
    kArray,
    kMap,
    kFixed,
    kUnion
  };

  Kind kind = Kind::kNull;
  bool is_date = false;
  /// For a timestamp: its units in a second.
  std::int64_t per_second = 0;
  /// For a decimal; else negative.
  int scale = -1;
  /// For a fixed.
  std::size_t size = 0;
  /// A record's fields, or an enum's symbols.
  std::vector<std::string> names;
  /// The types of the fields, the items, the values or the branches.
  std::vector<const AvroType*> children;
};

/// Avro's C library, which is all that Debian has, knows no logical types.
class AvroSchema {
 public:
  /// The first of the format's schemas, which may use the types of the others. Throws a permanent error.
  explicit AvroSchema(const proto::Format& format);
  AvroSchema(const AvroSchema&) = delete;
  AvroSchema& operator=(const AvroSchema&) = delete;

  const AvroType& root() const { return *root_; }

 private:
  const AvroType* Parse(const boost::json::value& schema, const std::string& space);
  const AvroType* ParseObject(const boost::json::value& schema, std::string space);

  std::deque<AvroType> types_;
  std::map<std::string, const AvroType*> named_;
  const AvroType* root_ = nullptr;
};

}  // namespace weir
