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
  bool one_split = false;
};

/// Reads `schema` and `timezone`. Returns the output's columns.
Schema ReadSchema(const Setting& node, proto::Source& source);

/// Reads the other shared keys, and describes the source.
NodeDraft PlanSource(const NodeRequest& request, proto::Source source, const Schema& schema,
                     const ConnectorPlan& connector);

}  // namespace weir
