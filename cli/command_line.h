#pragma once

namespace weir {

/// Reads the arguments, runs their command, and reports its error. Returns the exit status.
int RunCommandLine(int argc, char** argv);

}  // namespace weir
