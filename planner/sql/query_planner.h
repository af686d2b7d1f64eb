#pragma once

#include <map>

#include "planner/sql/graph_writer.h"
#include "planner/sql/joining.h"

namespace weir::sql {

/// Columns of which the reader wants only the rows up to a number. That makes a ROW_NUMBER a top-N.
using Limits = std::map<std::string, std::uint64_t>;

/// Turns queries into relations. Every failure is a TextError.
class QueryPlanner {
 public:
  /// Finds a table, a view or a file.
  using Catalog = std::function<Relation(const FromItem&, const Limits&)>;

  QueryPlanner(GraphWriter& writer, Catalog catalog)
      : writer_(writer), script_(writer.script()), catalog_(std::move(catalog)) {}

  enum class Use {
    kPart,      ///< Another query reads it, so its order does not count.
    kInserted,  ///< A sink takes it.
    kShown,     ///< A person reads it.
  };

  /// The result has just the query's columns, under `named`'s names if it has any.
  Relation Plan(const NamedQuery& named, Use use, const Limits& limits = {}) {
    return PlanNamed(named, {.use = use, .limits = limits});
  }

  Relation PlanValues(const std::vector<std::vector<Syntax>>& rows, std::size_t offset);

 private:
  /// The queries of WITH that a name can stand for.
  struct NamedQueries {
    std::span<const NamedQuery> here;
    const NamedQueries* outer = nullptr;
  };

  /// The equalities by which a subquery refers to the query around it. Their inner terms become the subquery's last
  /// columns, and are keys of all that it groups or limits.
  struct Correlation {
    const Relation& outer;
    std::vector<const Syntax*> outer_terms;
    /// Aggregates without GROUP BY give a row even where nothing matches, which no group stands for. These are its
    /// values.
    std::vector<Bound> row_of_nothing;
  };

  struct Subquery {
    Relation rows;
    std::vector<Bound> row_of_nothing;
  };

  struct Context {
    const NamedQueries* named = nullptr;
    Use use = Use::kPart;
    Limits limits;
    Correlation* correlation = nullptr;
  };

  using Conditions = std::vector<const Syntax*>;

  Relation PlanNamed(const NamedQuery& named, const Context& context);
  Relation PlanQuery(std::size_t index, Context context);
  Relation PlanSelect(const Query& query, const Context& context);
  void AddOvers(Relation& relation, const Select& select, const std::vector<const Syntax*>& uses, const Limits& limits);
  const WindowSpec& WindowOf(const Syntax& call, const Select& select) const;
  std::vector<Attribute> SelectedColumns(const Relation& relation, const Select& select) const;
  /// `relation` has a column for each key of ORDER BY at its end, which this takes away.
  void OrderAndLimit(Relation& relation, const Query& query, const Context& context);

  // These are in from_planner.cc.
  /// Takes those of `conditions` that it has applied.
  Relation PlanFrom(const Select& select, Conditions& conditions, const Context& context);
  Relation PlanItem(const FromItem& item, const Context& context);
  Relation JoinItem(Relation left, const FromItem& item, Conditions* conditions, const Context& context);
  void FilterByOn(Relation& joined, const FromItem& item, std::string_view right_side, const Context& context);
  Limits LimitsFor(const FromItem& item, const Conditions& conditions) const;
  /// What the condition holds to at most a constant, and that constant.
  std::optional<std::pair<const Syntax*, std::uint64_t>> LimitIn(const Syntax& condition) const;
  Conditions TakeBindable(const Relation& relation, Conditions& conditions) const;

  // These are in subquery_planner.cc.
  void Filter(Relation& relation, const Conditions& conditions, const Context& context);
  void FilterBySubquery(Relation& relation, const Syntax& test, bool negated, const Context& context);
  void AddScalarSubqueries(Relation& relation, const std::vector<const Syntax*>& uses, const Context& context);
  /// Plans a subquery that may refer to `outer`, and says in `join` how the two go together.
  Subquery PlanCorrelated(std::size_t query, Relation& outer, JoinRequest& join, const Context& context);
  std::vector<const Syntax*> TakeCorrelated(const Relation& inner, Conditions& conditions,
                                            Correlation& correlation) const;
  /// `groups` are the select's. Empty if it gives no row for no input.
  std::vector<Bound> RowOfNothing(Relation groups, const Query& query) const;
  /// A left join, in which a row without a match gets the subquery's row of nothing.
  Relation JoinEachRow(Relation outer, Subquery inner, JoinRequest join);

  // This is in set_planner.cc, with PlanValues.
  Relation PlanSetOperations(const Query& query, const Context& context);

  GraphWriter& writer_;
  const Script& script_;
  Catalog catalog_;
  int depth_ = 0;
  int planned_ = 0;
};

/// Whether the select has GROUP BY, HAVING or an aggregate.
bool Aggregates(const Select& select);

/// Gives the columns from `first` on these names, if there are any.
void Rename(Relation& relation, std::size_t first, const std::vector<Word>& names);

/// The rows of all. They have the same columns, of the same types.
Relation UnionOf(GraphWriter& writer, std::vector<Relation> parts, std::size_t offset);

}  // namespace weir::sql
