#pragma once

#include "operators/node_draft.h"
#include "operators/sink/committer.h"
#include "operators/sink/sink.pb.h"
#include "runtime/task/operator.h"

namespace weir {

/// A service that a sink's rows go to. Calls block, and come one at a time. Making one may block too. After
/// it has thrown, it is not used again.
class Destination {
 public:
  virtual ~Destination() = default;

  /// Returns the rows that are refused, in order. Outside a transaction, the others are then durable.
  virtual RowErrors Write(const Batch& batch) = 0;
};

/// One that can take a checkpoint's rows in one transaction, together with a mark that names the checkpoint.
class TransactionalDestination : public Destination {
 public:
  using Mark = std::optional<proto::CheckpointName>;

  /// The last mark, without disturbing a writer.
  virtual Mark Peek() = 0;

  /// Begins a transaction, once that of any earlier writer has ended for good. Returns the last mark.
  virtual Mark Begin() = 0;
  virtual void Commit(const proto::CheckpointName& mark) = 0;
  virtual void Abort() = 0;
};

/// Which sink a destination serves.
struct SinkIdentity {
  std::string job;
  std::string node;
  proto::Sink sink;
};

template <typename Kind>
using Connect = std::function<std::unique_ptr<Kind>(const SinkIdentity&)>;

template <typename Concrete>
std::unique_ptr<Concrete> ConnectTo(const SinkIdentity& identity) {
  return std::make_unique<Concrete>(identity);
}

/// For NodeKind::try_connection.
template <typename Concrete>
bool TryDestination(const proto::Node& node) {
  Concrete({.sink = Unpack<proto::Sink>(node.settings())}).Try();
  return true;
}

/// Of `rows`, those that no later one of them has the key of.
Selection LastOfEachKey(const Batch& batch, Rows rows, Rows key);

/// As ReadSinkSettings, for a service. It has no `complete` mode.
proto::Sink ReadServiceSinkSettings(const NodeRequest& request, bool can_be_exactly_once);
void RequireKeyForRevisions(const NodeRequest& request, const proto::Sink& sink);
NodeDraft PlanServiceSink(const NodeRequest& request, const proto::Sink& sink, const std::string& action);

/// With at-least-once delivery it writes to the destination. Otherwise it writes ahead, to the checkpoint's folder.
std::unique_ptr<Operator> MakeServiceSink(OperatorContext& context, const Connect<Destination>& connect);

/// Writes those rows to the destination once their checkpoint has completed. Null for at-least-once delivery.
std::unique_ptr<Committer> MakeWriteAheadCommitter(const proto::Node& node, const SinkRun& run, std::string target,
                                                   Connect<TransactionalDestination> connect);

}  // namespace weir
