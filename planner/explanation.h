#pragma once

#include "planner/planner.h"

namespace weir {

/// A planned job, in words.
struct Explanation {
  struct Node {
    std::string name;
    std::string kind;
    Words from;
    std::uint32_t stage = 0;
    std::string summary;
    /// Of the main output, and of those the ones that nothing reads.
    Schema columns;
    Words unread_columns;
    bool revises = false;
    /// Nothing frees its state while input comes.
    bool grows = false;
    /// What can make its answer vary between runs.
    Words variations;
  };

  std::vector<Node> nodes;
  /// For each stage: its tasks, and how rows reach them.
  Words stages;
};

Explanation Explain(const PlannedJob& job);

}  // namespace weir
