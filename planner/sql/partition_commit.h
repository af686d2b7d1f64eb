#pragma once

#include "planner/sql/table_options.h"

namespace weir::sql {

/// Makes a file sink's `success_file` of Flink's `sink.partition-commit.*` and `partition.time-extractor.*`.
void ReadPartitionCommit(OptionReader& options, const TableDefinition& table, Setting& settings);

}  // namespace weir::sql
