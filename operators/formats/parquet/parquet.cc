#include "operators/formats/parquet/parquet.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "operators/formats/decoder.h"
#include "operators/formats/encoder.h"
#include "operators/formats/json_reader.h"
#include "runtime/data/arrow.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

const ParquetModule* LoadModule() {
  const char* folder = std::getenv("WEIR_MODULES");
  const std::filesystem::path usual =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/weir";
  const std::string path = (folder != nullptr ? folder : usual) / "parquet.so";
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, ParquetModule::kEntryPoint) : nullptr;
  if (entry != nullptr) return reinterpret_cast<const ParquetModule* (*)()>(entry)();
  Throw(Fault::kPermanent,
        "Parquet needs a module that cannot be loaded ({}); scripts/build-parquet makes it, and WEIR_MODULES can name "
        "the folder that holds it",
        dlerror());
}

template <typename Call>
auto Naming(const std::string& file, Call call) try {
  return call();
} catch (const std::invalid_argument& error) {
  Throw(Fault::kPermanent, "{} cannot be read as Parquet: {}", file, RepairUtf8(error.what()));
}

bool HoldsTimes(const Type& type) {
  return type.kind() == TypeKind::kTimestamp || type.kind() == TypeKind::kDate ||
         std::ranges::any_of(type.children(), [](const Field& child) { return HoldsTimes(child.type); });
}

bool HasValidTimes(const Column& column, std::size_t row) {
  const TypeKind kind = column.type().kind();
  if (column.IsNull(row)) return true;
  if (kind == TypeKind::kTimestamp) return IsValidTimestamp(column.Get<Micros>(row));
  if (kind == TypeKind::kDate)
    return column.Get<std::int32_t>(row) >= kMinTimestamp / kDay &&
           column.Get<std::int32_t>(row) <= kMaxTimestamp / kDay;
  for (std::size_t child = 0; child < column.type().children().size(); ++child) {
    const std::size_t end = kind == TypeKind::kRow ? row + 1 : column.Offset(row + 1);
    for (std::size_t item = kind == TypeKind::kRow ? row : column.Offset(row); item < end; ++item) {
      if (!HasValidTimes(column.child(child), item)) return false;
    }
  }
  return true;
}

void ConvertValue(const Column& stored, std::size_t row, const FieldReader& field, JsonReader& json, Column& into,
                  std::string& complaint) {
  std::string text;
  if (stored.type().IsVariableWidth() && field.type.IsVariableWidth()) {
    const bool fits = field.type == TypeKind::kBytes || IsUtf8(stored.GetString(row));
    return fits ? into.Append(stored.GetString(row)) : void(complaint = field.Complaint("the bytes are not UTF-8"));
  }
  AppendText(text, stored, row);
  if (!field.type.IsNested()) return void(field.AppendText(text, into, complaint));
  json.ReadNested(std::move(text), field, into, complaint);
}

// A column of another type is read as its text would be.
ColumnPtr Convert(const ColumnPtr& stored, const FieldReader& field, RowErrors& errors) {
  const bool holds_times = HoldsTimes(stored->type());
  const auto is_sound = [&](std::size_t row) { return !holds_times || HasValidTimes(*stored, row); };
  const bool is_alike = stored->type() == field.type;
  if (is_alike && std::ranges::all_of(RowRange(0, stored->size()), is_sound)) return stored;
  Column converted(field.type);
  JsonReader json({});
  for (std::uint32_t row = 0; row < stored->size(); ++row) {
    std::string complaint = is_sound(row) ? "" : field.Complaint("the time is not in the years 1 to 9999");
    if (complaint.empty() && !stored->IsNull(row))
      is_alike ? converted.AppendRange(*stored, row, 1) : ConvertValue(*stored, row, field, json, converted, complaint);
    if (!complaint.empty()) {
      converted.Truncate(row);
      errors.push_back({row, std::move(complaint)});
    }
    if (converted.size() == row) converted.AppendNull();
  }
  return Share(std::move(converted));
}

}  // namespace

const ParquetModule& Parquet() {
  static const ParquetModule* const module = LoadModule();
  return *module;
}

ParquetReader::ParquetReader(const proto::Source& source, std::string name, std::uint64_t size,
                             ParquetModule::ReadAt read, std::int64_t row)
    : fields_(std::make_shared<FieldReader>(FieldReader::For(source))), name_(std::move(name)), first_wanted_(row) {
  input_ = Naming(name_, [&] { return Parquet().Open(size, std::move(read)); });
  const std::vector<std::string> names = input_->ColumnNames();
  std::vector<int> columns;
  for (const FieldReader& field : fields_->children) {
    auto found = std::ranges::find(names, field.name);
    if (found == names.end())
      found = std::ranges::find_if(names, [&](const std::string& each) { return EqualsFoldingCase(each, field.name); });
    std::optional<std::size_t>& place = places_.emplace_back();
    if (!field.used || found == names.end()) continue;
    const int column = static_cast<int>(found - names.begin());
    place = std::ranges::find(columns, column) - columns.begin();
    if (*place == columns.size()) columns.push_back(column);
  }
  row_ = Naming(name_, [&] { return input_->Start(columns, row); });
}

std::function<Records()> ParquetReader::Next() {
  struct Exported {
    HeldArrow<ArrowSchema> schema;
    HeldArrow<ArrowArray> rows;
  };
  std::shared_ptr<Exported> next;
  while (row_ <= first_wanted_ || !next) {
    next = std::make_shared<Exported>();
    if (!Naming(name_, [&] { return input_->Next(next->schema, next->rows); })) return nullptr;
    row_ += next->rows.length;
  }
  const auto rows = static_cast<std::size_t>(row_ - std::max(first_wanted_, row_ - next->rows.length));
  return [next, rows, fields = fields_, places = places_, name = name_] {
    Records records{.batch = {.rows = rows}, .lines = static_cast<std::int64_t>(rows)};
    for (std::uint32_t row = 0; row < rows; ++row) records.origins.push_back({row});
    for (std::size_t i = 0; i < places.size(); ++i) {
      const FieldReader& field = fields->children[i];
      Column stored(field.type);
      try {
        if (places[i]) stored = ImportColumn(*next->schema.children[*places[i]], *next->rows.children[*places[i]]);
      } catch (const Error& error) {
        Throw(error.fault(), "{}: {}", name, error.what());
      }
      while (field.used && stored.size() < rows) stored.AppendNull();
      Batch column{.rows = stored.size(), .columns = {Share(std::move(stored))}};
      if (field.used) column = column.Take(RowRange(column.rows - rows, rows));
      records.batch.columns.push_back(field.used ? Convert(column.columns[0], field, records.malformed) : nullptr);
    }
    SortErrors(records.malformed);
    return records;
  };
}

std::vector<ParquetColumn> ReadParquetStart(const std::string& name, std::uint64_t size, ParquetModule::ReadAt read) {
  const auto input = Naming(name, [&] { return Parquet().Open(size, std::move(read)); });
  const std::vector<std::string> names = input->ColumnNames();
  const Selection all = RowRange(0, names.size());
  HeldArrow<ArrowSchema> schema;
  HeldArrow<ArrowArray> rows;
  Naming(name, [&] { return input->Start({all.begin(), all.end()}, 0); });
  if (!Naming(name, [&] { return input->Next(schema, rows); })) return {};
  std::vector<ParquetColumn> columns;
  for (const std::uint32_t i : all)
    columns.push_back({RepairUtf8(names[i]), Share(ImportColumn(*schema.children[i], *rows.children[i]))});
  return columns;
}

ParquetWriter::ParquetWriter(Schema schema, bool changelog, const std::string& codec, ParquetModule::Append append)
    : changelog_(changelog) {
  if (changelog) schema.insert(schema.begin(), {std::string(kKindColumn), TypeKind::kString});
  HeldArrow<ArrowSchema> exported;
  ExportSchema(schema, exported);
  output_ = Parquet().Create(exported, codec, std::move(append));
}

void ParquetWriter::Write(Batch batch) {
  if (changelog_) {
    Column kinds(TypeKind::kString);
    for (std::size_t row = 0; row < batch.rows; ++row) kinds.Append(ToString(batch.KindAt(row)));
    batch.columns.insert(batch.columns.begin(), Share(std::move(kinds)));
  }
  HeldArrow<ArrowArray> exported;
  ExportBatch(batch, exported);
  output_->Write(exported);
}

}  // namespace weir
