#pragma once

#include "operators/source/split_reader.h"
#include "runtime/task/operator.h"

namespace weir {

/// The prefix of the hidden counters that are above 0 for each column that has had a value.
constexpr std::string_view kFilledCounter = "_filled ";

/// Gives a connector's readers the source's settings, with the columns that are `used` marked.
using ConnectReaders = const std::function<ReaderFactory(const proto::Source&)>&;

/// The connector's own message of a source's node.
template <typename Message>
Message ConnectorOf(const proto::Node& node) {
  return Unpack<Message>(Unpack<proto::Source>(node.settings()).connector());
}

/// The operator of every source. It reads the split with the least watermark next, paces the rows, and sets the
/// malformed ones aside.
std::unique_ptr<Operator> MakeSourceOperator(OperatorContext& context, ConnectReaders connect);

}  // namespace weir
