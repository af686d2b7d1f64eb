#pragma once

#include "operators/formats/parquet/parquet_module.h"
#include "operators/formats/record_builder.h"

namespace weir {

/// Loads the module when it is first called. If there is none, it throws a permanent error that says how to get it.
const ParquetModule& Parquet();

/// Reads a source's columns from one file, by name. Those that the job does not use are not fetched. Calls block.
class ParquetReader {
 public:
  /// It goes on at `row`, where an earlier reader's block began.
  ParquetReader(const proto::Source& source, std::string name, std::uint64_t size, ParquetModule::ReadAt read,
                std::int64_t row);

  /// What decodes the next block; null at the end.
  std::function<Records()> Next();
  std::int64_t row() const { return row_; }

 private:
  std::shared_ptr<const FieldReader> fields_;
  std::string name_;
  std::unique_ptr<ParquetModule::Input> input_;
  // For each of the source's columns, its place among those that are read.
  std::vector<std::optional<std::size_t>> places_;
  std::int64_t row_ = 0;
  std::int64_t first_wanted_;
};

struct ParquetColumn {
  std::string name;
  ColumnPtr values;
};

/// A file's columns, with up to 4,096 rows from its start. None if it has no row. Blocks.
std::vector<ParquetColumn> ReadParquetStart(const std::string& name, std::uint64_t size, ParquetModule::ReadAt read);

/// Writes one file. Calls block.
class ParquetWriter {
 public:
  ParquetWriter(Schema schema, bool changelog, const std::string& codec, ParquetModule::Append append);
  void Write(Batch batch);
  void Close() { output_->Close(); }

 private:
  bool changelog_;
  std::unique_ptr<ParquetModule::Output> output_;
};

}  // namespace weir
