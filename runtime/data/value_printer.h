#pragma once

#include <string>

#include "runtime/data/batch.h"

namespace weir {

/// Appends a value that is not NULL as plain text: bytes in Base64, and nested values as JSON.
void AppendText(std::string& out, const Column& column, std::size_t row);

/// Appends any value as JSON. NaN and the infinities, which JSON lacks, become strings.
void AppendJson(std::string& out, const Column& column, std::size_t row);
void AppendJsonString(std::string& out, std::string_view text);

/// One row as a JSON object, without the columns that the batch lacks.
std::string RowToJson(const Schema& schema, const Batch& batch, std::size_t row);

}  // namespace weir
