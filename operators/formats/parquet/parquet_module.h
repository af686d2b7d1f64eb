#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/arrow_abi.h"

namespace weir {

/// All that the module around Apache Arrow's library shares with Weir. Calls block. For a bad file they throw a
/// std::invalid_argument, and they pass on what a callback throws.
class ParquetModule {
 public:
  /// Changes with anything in this file.
  static constexpr const char* kEntryPoint = "WeirParquetModule1";

  class Input {
   public:
    virtual ~Input() = default;
    virtual std::vector<std::string> ColumnNames() const = 0;

    /// Goes to the start of the row group that holds `row`, to read these columns. Returns that group's first row.
    virtual std::int64_t Start(const std::vector<int>& columns, std::int64_t row) = 0;

    /// The next rows, as a struct of the columns, each in the nearest of Weir's types. False at the end.
    virtual bool Next(ArrowSchema& schema, ArrowArray& rows) = 0;
  };

  class Output {
   public:
    virtual ~Output() = default;
    virtual void Write(ArrowArray& rows) = 0;
    virtual void Close() = 0;
  };

  using ReadAt = std::function<std::string(std::uint64_t offset, std::size_t size)>;
  using Append = std::function<void(std::string_view)>;

  virtual ~ParquetModule() = default;
  virtual std::unique_ptr<Input> Open(std::uint64_t size, ReadAt read) const = 0;
  /// `codec` is "snappy", "gzip", "zstd" or "uncompressed".
  virtual std::unique_ptr<Output> Create(ArrowSchema& schema, const std::string& codec, Append append) const = 0;
};

}  // namespace weir
