#pragma once

#include "planner/sql/table_options.h"

namespace weir::sql {

/// A table in a service, and the settings that its options become.
struct ServiceTable {
  OptionReader& options;
  const TableDefinition& table;
  Setting& settings;
  bool is_sink = false;
};

/// The names of all connectors in SQL.
Words Connectors();
bool IsService(const std::string& connector);

/// Reads the connector's options, and refuses all others. Returns the name of the format, if it has one.
std::string ReadServiceOptions(const std::string& connector, const ServiceTable& target);

/// Weir's name for Flink's of a column's metadata.
std::string MetadataNamed(const std::string& name);

/// Reads `aws.region`, `aws.endpoint` and `aws.credentials.*`.
void ReadAwsOptions(OptionReader& options, Setting& settings);

// These are for the readers of options.

/// Returns the name. `prefix` is "" or "value.".
std::string ReadFormatOptions(const ServiceTable& target, const std::string& prefix);
void ReadKeyFormatOptions(const ServiceTable& target);
std::string ReadKafkaOptions(const ServiceTable& target, bool upserts);

}  // namespace weir::sql
