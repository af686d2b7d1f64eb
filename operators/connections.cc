#include "operators/connections.h"

#include "operators/registry.h"
#include "runtime/base/retry.h"

namespace weir {

Words TryConnections(const proto::Plan& plan, const IsRead& is_read) {
  const Impatience once;
  Words tried;
  const auto attempt = [&](const std::string& name, const std::function<bool()>& connect) {
    try {
      if (connect()) tried.push_back(name);
    } catch (const Error& error) {
      Throw(error.fault(), "{}: {}", name, error.what());
    }
  };
  for (const proto::Node& node : plan.nodes()) {
    try {
      if (const auto connect = KindOf(node).try_connection) attempt(node.name(), [&] { return connect(node); });
    } catch (const Error&) {
      if (!node.inputs().empty() || !is_read || !is_read(node)) throw;
    }
  }
  if (const std::string& dir = plan.checkpoint().dir(); IsS3Path(dir)) {
    attempt("checkpoint.dir", [&] {
      AnyStorage()->Exists(dir);
      return true;
    });
  }
  return tried;
}

Words CheckConnections(const proto::Plan& plan, const IsRead& is_read) try {
  return TryConnections(plan, is_read);
} catch (const Error& error) {
  throw Error(Fault::kInvalid, error.what());
}

}  // namespace weir
