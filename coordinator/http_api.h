#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/http_server.h"

namespace weir {

/// The routes of docs/commands.md. `log_folder` has the coordinator's log, and perhaps its workers'.
HttpHandler HttpApi(Coordinator& coordinator, std::shared_ptr<Executor> control, std::string log_folder);

}  // namespace weir
