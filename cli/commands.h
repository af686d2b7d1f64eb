#pragma once

#include "cli/options.h"

namespace weir {

/// What `weir explain` prints.
int Explain(const PlannedJob& job, bool as_json);

int RunCommand(const Options& options);
int CheckCommand(const Options& options);
int ExplainCommand(const Options& options);
int ProfileCommand(const Options& options);
int InitCommand(const Options& options);
int ChaosCommand(const Options& options);
int InspectCommand(const Options& options);
int SqlCommand(const Options& options);
int FunctionsCommand(const Options& options);
int SchemaCommand(const Options& options);
int CompletionCommand(const Options& options);

int SubmitCommand(const Options& options);
int JobsCommand(const Options& options);
int StatusCommand(const Options& options);
int WaitCommand(const Options& options);
int CancelCommand(const Options& options);
int StopCommand(const Options& options);
int SavepointCommand(const Options& options);
int UpgradeCommand(const Options& options);
int RescaleCommand(const Options& options);
int LogsCommand(const Options& options);
int WhyCommand(const Options& options);
int TailCommand(const Options& options);

int ClusterStartCommand(const Options& options);
int ClusterStatusCommand(const Options& options);
int ClusterStopCommand(const Options& options);
int KillWorkerCommand(const Options& options);
int AddWorkerCommand(const Options& options);

int CoordinatorCommand(const Options& options);
int WorkerCommand(const Options& options);
int CertsCommand(const Options& options);

}  // namespace weir
