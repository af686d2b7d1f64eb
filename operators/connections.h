#pragma once

#include <functional>

#include "runtime/config/setting.h"
#include "runtime/proto/plan.pb.h"

namespace weir {

/// Whether the job has read all of a source. Its input may then be gone.
using IsRead = std::function<bool(const proto::Node& source)>;

/// Tries each service that the plan uses, once, and changes nothing there. Returns the nodes that it tried, or throws
/// an error that names the first that fails. Blocks.
Words TryConnections(const proto::Plan& plan, const IsRead& is_read = nullptr);

/// The same for a job that is to start, where a service that does not answer is taken for a wrong address.
Words CheckConnections(const proto::Plan& plan, const IsRead& is_read = nullptr);

}  // namespace weir
