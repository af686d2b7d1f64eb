#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/http_server.h"

namespace weir {

/// The routes that docs/commands.md lists.
HttpHandler HttpApi(Coordinator& coordinator, std::shared_ptr<Executor> clock);

}  // namespace weir
