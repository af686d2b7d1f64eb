#pragma once

#include "operators/node_draft.h"
#include "operators/source/source.pb.h"

namespace weir {

/// The keys that every source takes.
Words SourceKeys();

/// What a connector has made of its own keys.
struct ConnectorPlan {
  std::string settings;
  /// Stored positions fit only a source with the same signature.
  std::string signature;
  Words also_fits;
  std::string summary;
  bool bounded = true;
  bool finds_more = false;
  /// Whether a split can end with successors.
  bool splits_beget_more = false;
  bool one_split = false;
  /// Whether its records change rows by their `primary_key`.
  bool is_changelog = false;
  /// Whether it has the metadata `timestamp`.
  bool has_broker_time = false;
};

/// Reads `schema` and `timezone`. Returns the output's columns. `metadata` has what the connector can give beside a
/// record's fields, once for each type, the usual one first. With none, it has the name of the file. A changelog
/// `reads_kinds` if they are in the field `_op`.
Schema ReadSchema(const Setting& node, proto::Source& source, const Schema& metadata = {}, bool reads_kinds = false);

/// Reads the other shared keys, and describes the source.
NodeDraft PlanSource(const NodeRequest& request, proto::Source source, const Schema& schema,
                     const ConnectorPlan& connector);

}  // namespace weir
