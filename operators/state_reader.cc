#include "operators/state_reader.h"

#include "runtime/data/value_printer.h"
#include "runtime/time/timestamp.h"

namespace weir {

StateEntry::StateEntry(std::string_view kind) : text_(fmt::format(R"({{"kind":"{}")", kind)) {}

StateEntry& StateEntry::Time(std::string_view field, Micros time) {
  return Json(field, IsValidTimestamp(time) ? fmt::format("\"{}\"", FormatTimestamp(time)) : "null");
}

StateEntry& StateEntry::Number(std::string_view field, std::int64_t number) {
  return Json(field, std::to_string(number));
}

StateEntry& StateEntry::Row(std::string_view field, const Schema& schema, std::string_view encoded) {
  std::vector<Column> columns = ColumnsFor(schema);
  DecodeRow(encoded, columns);
  return Json(field, schema.empty() ? "{}" : RowToJson(schema, Batch::Of(std::move(columns)), 0));
}

StateEntry& StateEntry::Json(std::string_view field, std::string_view json) {
  text_ += fmt::format(R"(,"{}":{})", field, json);
  return *this;
}

}  // namespace weir
