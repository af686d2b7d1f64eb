#pragma once

#include "cli/options.h"

namespace weir {

/// A command, as far as completion needs to know it.
struct CommandShape {
  struct Flag {
    std::string name;
    bool takes_value = false;
  };

  std::string name;
  std::vector<CommandShape> commands;
  std::vector<Flag> flags;
  /// As --help names them, such as JOB or NAME.
  Words arguments;
};

/// The scripts of `weir completion` call weir with this, and then the words up to the cursor.
constexpr std::string_view kCompleteWord = "__complete";

/// What the last of `words` can become. Nothing where the shell should offer files.
Words Complete(const CommandShape& program, const Words& words);

}  // namespace weir
