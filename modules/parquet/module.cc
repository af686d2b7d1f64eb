#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>

#include <mutex>

#include "operators/formats/parquet/parquet_module.h"

namespace weir {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr std::int64_t kRowsAtOnce = 4096;
constexpr std::int64_t kRowGroupBytes = 64 << 20;

// Carries an exception of a callback around Arrow, which takes statuses.
class Callbacks {
 public:
  arrow::Status Run(const std::function<void()>& callback) {
    try {
      callback();
      return arrow::Status::OK();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      thrown_ = std::current_exception();
      return arrow::Status::IOError("a callback failed");
    }
  }

  void Check(const arrow::Status& status) {
    if (status.ok()) return;
    const std::scoped_lock lock(mutex_);
    if (thrown_) std::rethrow_exception(thrown_);
    if (status.IsOutOfMemory()) throw std::bad_alloc();
    throw std::invalid_argument(status.message());
  }

  template <typename Value>
  Value Check(arrow::Result<Value> result) {
    Check(result.status());
    return std::move(result).ValueUnsafe();
  }

 private:
  std::mutex mutex_;
  std::exception_ptr thrown_;
};

class InputFile final : public arrow::io::RandomAccessFile {
 public:
  InputFile(std::shared_ptr<Callbacks> callbacks, std::int64_t size, ParquetModule::ReadAt read)
      : callbacks_(std::move(callbacks)), size_(size), read_(std::move(read)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Result<std::int64_t> Tell() const override { return offset_; }

  arrow::Status Seek(std::int64_t offset) override {
    offset_ = offset;
    return {};
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    if (offset_ < 0 || offset_ > size_ || size < 0) return arrow::Status::IOError("it points outside itself");
    std::string bytes;
    ARROW_RETURN_NOT_OK(callbacks_->Run([&] { bytes = read_(offset_, std::min(size, size_ - offset_)); }));
    offset_ += std::ssize(bytes);
    return arrow::Buffer::FromString(std::move(bytes));
  }

  arrow::Result<std::int64_t> Read(std::int64_t size, void* into) override {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, Read(size));
    std::memcpy(into, bytes->data(), bytes->size());
    return bytes->size();
  }

 private:
  std::shared_ptr<Callbacks> callbacks_;
  std::int64_t size_;
  ParquetModule::ReadAt read_;
  std::int64_t offset_ = 0;
};

class OutputFile final : public arrow::io::OutputStream {
 public:
  OutputFile(std::shared_ptr<Callbacks> callbacks, ParquetModule::Append append)
      : callbacks_(std::move(callbacks)), append_(std::move(append)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return size_; }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* bytes, std::int64_t size) override {
    size_ += size;
    return callbacks_->Run([&] { append_({static_cast<const char*>(bytes), static_cast<std::size_t>(size)}); });
  }

 private:
  std::shared_ptr<Callbacks> callbacks_;
  ParquetModule::Append append_;
  std::int64_t size_ = 0;
};

// Of the types that Weir imports, the one that holds all values of `type`. With none, it is left for Weir to refuse.
TypePtr Nearest(const TypePtr& type) {
  const arrow::Type::type id = type->id();
  if (id == arrow::Type::UINT64) return arrow::decimal128(20, 0);
  if (arrow::is_integer(id))
    return type->bit_width() < 32 || id == arrow::Type::INT32 ? arrow::int32() : arrow::int64();
  if (arrow::is_floating(id)) return arrow::float64();
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
    return decimal.precision() > arrow::Decimal128Type::kMaxPrecision
               ? arrow::utf8()
               : arrow::decimal128(decimal.precision(), decimal.scale());
  }
  switch (id) {
    case arrow::Type::LARGE_STRING:
    case arrow::Type::STRING_VIEW:
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
      return arrow::utf8();
    case arrow::Type::LARGE_BINARY:
    case arrow::Type::BINARY_VIEW:
    case arrow::Type::FIXED_SIZE_BINARY:
      return arrow::binary();
    case arrow::Type::DATE64:
      return arrow::date32();
    case arrow::Type::TIMESTAMP:
      return arrow::timestamp(arrow::TimeUnit::MICRO, static_cast<const arrow::TimestampType&>(*type).timezone());
    case arrow::Type::DURATION:
      return arrow::duration(arrow::TimeUnit::MICRO);
    case arrow::Type::DICTIONARY:
      return Nearest(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case arrow::Type::EXTENSION:
      return Nearest(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case arrow::Type::LIST:
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::list(Nearest(type->field(0)->type()));
    case arrow::Type::MAP:
      return arrow::map(arrow::utf8(), Nearest(static_cast<const arrow::MapType&>(*type).item_type()));
    case arrow::Type::STRUCT: {
      arrow::FieldVector fields;
      for (const auto& field : type->fields()) fields.push_back(arrow::field(field->name(), Nearest(field->type())));
      return arrow::struct_(fields);
    }
    default:
      return type;
  }
}

void CollectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) CollectLeaves(child, leaves);
}

class Reader final : public ParquetModule::Input {
 public:
  Reader(std::uint64_t size, ParquetModule::ReadAt read) {
    parquet::ArrowReaderProperties properties;
    properties.set_batch_size(kRowsAtOnce);
    properties.set_pre_buffer(false);
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    callbacks_->Check(builder.Open(std::make_shared<InputFile>(callbacks_, size, std::move(read))));
    file_ = callbacks_->Check(builder.properties(properties)->Build());
  }

  std::vector<std::string> ColumnNames() const override {
    std::vector<std::string> names;
    for (const auto& column : file_->manifest().schema_fields) names.push_back(column.field->name());
    return names;
  }

  std::int64_t Start(const std::vector<int>& columns, std::int64_t row) override {
    for (const int column : columns) CollectLeaves(file_->manifest().schema_fields[column], leaves_);
    std::int64_t first = 0;
    for (; next_group_ < file_->num_row_groups(); ++next_group_) {
      const std::int64_t rows = file_->parquet_reader()->metadata()->RowGroup(next_group_)->num_rows();
      if (first + rows > row) break;
      first += rows;
    }
    return first;
  }

  bool Next(ArrowSchema& schema, ArrowArray& rows) override {
    std::shared_ptr<arrow::RecordBatch> batch;
    while (!group_ || !(batch = callbacks_->Check(group_->Next()))) {
      if (next_group_ == file_->num_row_groups()) return false;
      group_ = callbacks_->Check(file_->GetRecordBatchReader({next_group_++}, leaves_));
    }
    callbacks_->Check(batch->ValidateFull());
    arrow::compute::CastOptions options;
    options.allow_time_truncate = true;
    for (int i = 0; i < batch->num_columns(); ++i) {
      const TypePtr type = Nearest(batch->column(i)->type());
      const auto column = callbacks_->Check(arrow::compute::Cast(*batch->column(i), type, options));
      batch = callbacks_->Check(batch->SetColumn(i, arrow::field(batch->column_name(i), column->type()), column));
    }
    callbacks_->Check(arrow::ExportRecordBatch(*batch, &rows, &schema));
    return true;
  }

 private:
  std::shared_ptr<Callbacks> callbacks_ = std::make_shared<Callbacks>();
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::vector<int> leaves_;
  int next_group_ = 0;
  std::unique_ptr<arrow::RecordBatchReader> group_;
};

class Writer final : public ParquetModule::Output {
 public:
  Writer(ArrowSchema& schema, const std::string& codec, ParquetModule::Append append)
      : schema_(callbacks_->Check(arrow::ImportSchema(&schema))) {
    const auto properties = parquet::WriterProperties::Builder()
                                .compression(callbacks_->Check(arrow::util::Codec::GetCompressionType(codec)))
                                ->build();
    file_ = callbacks_->Check(
        parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(),
                                         std::make_shared<OutputFile>(callbacks_, std::move(append)), properties));
  }

  void Write(ArrowArray& rows) override {
    const auto batch = callbacks_->Check(arrow::ImportRecordBatch(&rows, schema_));
    if (group_bytes_ >= kRowGroupBytes) {
      callbacks_->Check(file_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    group_bytes_ += arrow::util::TotalBufferSize(*batch);
    callbacks_->Check(file_->WriteRecordBatch(*batch));
  }

  void Close() override { callbacks_->Check(file_->Close()); }

 private:
  std::shared_ptr<Callbacks> callbacks_ = std::make_shared<Callbacks>();
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
  std::int64_t group_bytes_ = 0;
};

class Module final : public ParquetModule {
 public:
  std::unique_ptr<Input> Open(std::uint64_t size, ReadAt read) const override {
    return std::make_unique<Reader>(size, std::move(read));
  }

  std::unique_ptr<Output> Create(ArrowSchema& schema, const std::string& codec, Append append) const override {
    return std::make_unique<Writer>(schema, codec, std::move(append));
  }
};

}  // namespace
}  // namespace weir

extern "C" const weir::ParquetModule* WeirParquetModule1() {
  static const weir::Module module;
  return &module;
}
