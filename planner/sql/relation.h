#pragma once

#include "operators/drafts.h"
#include "planner/job_graph.h"
#include "planner/sql/script.h"

namespace weir::sql {

/// A column as a query sees it.
struct Attribute {
  enum class Time { kNone, kEvent, kProcessing };

  std::string table;
  std::string name;
  /// Over the columns of its relation's stream.
  Bound value;

  /// Whether it is one of Flink's time attributes, and if so, whether it is the event time that the rows now carry.
  Time time = Time::kNone;
  bool carried = false;
  /// For a bound of a window that tells the window: the rows' event time is this much later.
  std::optional<Micros> window_offset;
  bool in_primary_key = false;

  /// `*` and a name alone do not find it.
  bool hidden = false;
  /// It is of an enclosing query, so a name finds it only if it finds no other.
  bool outer = false;
  /// The part of an expression that it has been computed for, if any.
  const Syntax* origin = nullptr;

  void ForgetEventTime();
};

/// The rows of a query, as far as it is planned. Filters and projections wait here, each in terms of the last node's
/// columns, so that neighbouring ones become one node.
struct Relation {
  /// Several are a union.
  std::vector<JobGraph::Port> ports;
  Stream stream;
  std::vector<Attribute> columns;
  std::vector<Bound> conditions;

  /// A window function that may yet become part of an aggregate. Its start, end and time count as three more columns
  /// of the stream.
  std::optional<proto::Window> window;

  /// For the first row of each key by event time: makes that node wait until the row is certain, so that nothing is
  /// revised and the rows keep their time.
  std::function<void()> settle;

  /// For the last row of each key by event time: all the rows, which are its versions, and the key.
  struct Versions {
    std::vector<JobGraph::Port> ports;
    Stream stream;
    Selection key;
  };
  std::optional<Versions> versions;

  /// Whether an operator that needs rows that are final and have an event time can go by this column.
  bool CanGoBy(const Attribute& column) const {
    return column.time == Attribute::Time::kEvent && (!stream.revises || settle);
  }
  void ForgetEventTime();
};

/// Binds expressions to a relation's columns. Every failure is a TextError.
class Binder {
 public:
  Binder(const Relation& relation, const Script& script) : relation_(relation), script_(script) {}

  /// The column that the syntax is no more than, if any.
  std::optional<std::size_t> Find(const Syntax& syntax) const;

  /// `hook` sees each part first.
  Bound Value(const Syntax& syntax, const BindHook& hook = nullptr) const;
  Bound Condition(const Syntax& syntax) const { return AsCondition(Value(syntax), syntax.offset); }
  std::optional<Bound> TryValue(const Syntax& syntax) const;

  /// The value, with what is known of the column if it is one.
  Attribute Column(const Syntax& syntax) const;

  /// A constant interval.
  Micros Span(const Syntax& syntax) const;
  /// A constant number of rows.
  std::int32_t RowCount(const Syntax& syntax, std::int32_t most) const;

 private:
  std::optional<Bound> BindPart(const Syntax& syntax, const BindHook& hook) const;
  [[noreturn]] void FailUnknown(const Syntax& name, const std::string& table) const;

  const Relation& relation_;
  const Script& script_;
};

/// All the parts that must be true.
std::vector<const Syntax*> Conjuncts(const std::optional<Syntax>& condition);
Bound AllOf(std::vector<Bound> conditions);

/// Calls `visit` with each part, outermost first. Where it returns false, that part's own are left out.
void Walk(const Syntax& syntax, const std::function<bool(const Syntax&)>& visit);

bool IsSubquery(const Syntax& syntax);
inline bool IsOver(const Syntax& syntax) { return syntax.attachment && !IsSubquery(syntax); }

inline bool IsNullConstant(const Bound& value) { return value.constant && value.constant->IsNull(0); }

/// The least and the greatest column that it reads, if it reads any.
std::optional<std::pair<std::uint32_t, std::uint32_t>> ColumnSpan(const Bound& value);

}  // namespace weir::sql
