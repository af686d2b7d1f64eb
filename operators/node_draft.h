#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/config/setting.h"
#include "runtime/expr/binder.h"

namespace weir {

/// What the planner knows of the rows on one output.
struct Stream {
  /// Part of what tells the rows of a revising stream apart. Any one of its columns does; a select may drop all.
  struct KeyPart {
    std::string name;
    Selection columns;
  };

  /// A deduplicate that the rows have passed.
  struct Gate {
    std::string node;
    Micros allowed_lateness = 0;
  };

  Schema schema;
  bool timed = false;
  /// The columns that are known to hold the rows' event time.
  Selection time_columns;
  bool bounded = true;
  /// Whether rows can be retracted.
  bool revises = false;
  std::vector<KeyPart> own_key;
  /// How far behind the watermark a restated result can be. Such a row is never late.
  Micros lag = 0;
  /// Whether a row's own watermark always settles if it is late. Not so where splits can be idle or found later.
  bool lateness_settled = true;
  /// Whether the rows are known to come in one order.
  bool one_order = false;
  bool holds_late_rows = false;
  std::optional<Gate> strictest_gate;

  /// For a changelog in which no columns are known to tell the rows apart.
  void ReviseWithoutKey() {
    revises = true;
    own_key = {{"all that the query leaves out", {}}};
  }

  /// The same rows' traits, for rows of another shape with no event time.
  Stream Untimed(Schema other) const { return {.schema = std::move(other), .bounded = bounded}; }
};

struct OutputDraft {
  /// Empty for the main output.
  std::string name;
  Stream stream;
  /// Its first columns are the node's input columns, unchanged.
  bool passes_input = false;
  /// Its first column is an encoded key to route by.
  bool keyed_by_first_column = false;
};

/// Two of NodeDraft's variations, which leave the final results as good as the same.
constexpr std::string_view kRestatementsVary =
    "how many restatements lead to a final value, and so the counts after it";
constexpr std::string_view kLastBitsVary = "the last bits of sums of doubles";

constexpr std::string_view kStateExpires = "its state expires by the clock";

/// One node, as its own folder describes it to the planner.
struct NodeDraft {
  enum class Placement {
    kChained,  ///< In the task of its input.
    kOwnTask,  ///< At the head of a stage, which can wait, with no shuffle before it.
    kByKey,    ///< After a shuffle by `key`. With no key, in one task.
  };

  /// One input of a node whose inputs differ, such as a join.
  struct Side {
    Selection key;
    Selection reads;
    /// Where its columns start in the main output, if they are there.
    std::optional<std::uint32_t> first_output;
    /// Every task gets all its rows.
    bool broadcast = false;
    bool holds_no_watermark = false;
  };

  std::string kind;
  std::string settings;
  Placement placement = Placement::kChained;
  Selection key;
  /// The input columns that it reads itself.
  Selection reads;
  /// If set, the further ones that it reads for each column of the main output, when something uses that.
  std::vector<Selection> reads_by_output;
  /// If set, they stand in for `key` and `reads`.
  std::vector<Side> sides;
  /// The main output first. A sink's has no columns, and cannot be read.
  std::vector<OutputDraft> outputs;
  Words counters;
  std::string state_signature;
  Words also_fits;
  /// Its state holds the input columns that are used, so those join the signature.
  bool stores_rows = false;
  /// Nothing frees its state while input comes.
  bool grows = false;
  /// Whether any row can reach its output `late`.
  bool calls_late = false;

  /// The path, if any, that a source reads or a sink writes.
  std::string path;

  /// A node that takes the inputs in this one's place, and whose outputs this one reads.
  std::shared_ptr<NodeDraft> helper;
  /// A node that reads this one's main output, and gives it in its place.
  std::shared_ptr<NodeDraft> follower;

  /// For `weir explain`: what it does, and what can make its answer vary.
  std::string summary;
  Words variations;
  /// For `weir check`. Each starts with its place.
  Words warnings;

  /// Adds the output `errors`, and its counter.
  void AddErrorsOutput(const Stream& input);

  /// Notes that the node computes this expression over its input.
  void Reads(const Bound& bound);
};

/// What is the same for all nodes of a job.
struct JobOptions {
  /// Absolute. Paths are relative to it.
  std::string folder;
  bool batch = false;
  /// For `weir profile`: the operators that measure may be used.
  bool measuring = false;
  /// For `weir chaos`.
  bool rehearsing = false;
  /// The file that standard input is copied to. Empty where there is none.
  std::string stdin_spool;
  /// For `FROM 'file'` in SQL: the settings of a source that reads the file. May be null.
  std::function<Setting(const std::string& path)> describe_file;
  /// Each may change the settings of every source, or of every sink, before they are read. They may be null.
  std::function<void(Setting&)> edit_source;
  std::function<void(Setting&)> edit_sink;
  /// For `weir sql`: a SELECT gives its values as text, and statements that write nothing are a job without nodes.
  bool results_as_text = false;
  bool may_only_define = false;

  /// Whether it is not the real run, so that its sources must commit no offsets, and take no slot.
  bool IsTrial() const { return measuring || rehearsing; }

  /// A setting's path, made absolute.
  std::string Resolve(const Setting& path) const;

  /// The text of a key that may refer to secrets, or "" if the key is not there. See secret.h.
  std::string SecretText(const Setting& map, std::string_view key) const;
};

struct NodeRequest {
  /// The node's whole entry. Its key is the node's name.
  const Setting& node;
  /// Empty for a source.
  const Stream& input;
  const JobOptions& job;
  /// For an operator whose settings name further inputs: adds one after those of `from`, and returns its rows.
  std::function<Stream(const Setting& name)> connect;
};

/// The columns that a setting names, as `[a, b]` or `a`.
Selection ColumnsNamed(const Setting& names, const Schema& schema);

/// The fields at `columns`.
Schema FieldsAt(const Schema& schema, Rows columns);

/// Fails at `place` unless the input has event time, or never revises.
void RequireTime(const Setting& place, const Stream& input, std::string_view or_else);
void RefuseRevisions(const Setting& place, const Stream& input, std::string_view what);

}  // namespace weir
