#include "planner/sql/sql_planner.h"

#include <algorithm>

#include "planner/sql/query_planner.h"
#include "planner/sql/table_options.h"
#include "planner/sql/tables.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/expr/syntax_forms.h"
#include "runtime/user/libraries.h"

namespace weir {
namespace sql {
namespace {

using Kind = Statement::Kind;

Place PlaceIn(const std::string& text, const std::string& file, std::size_t offset) {
  const std::string_view before = std::string_view(text).substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return {std::make_shared<const std::string>(file), 1 + static_cast<int>(std::ranges::count(before, '\n')),
          1 + static_cast<int>(std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; }))};
}

template <typename Action>
auto WithPlaces(const std::string& text, const std::string& file, Action action) {
  try {
    if (!IsUtf8(text))
      throw TextError(std::ranges::mismatch(text, RepairUtf8(text)).in1 - text.begin(), "the text is not UTF-8");
    return action();
  } catch (const TextError& error) {
    Throw(Fault::kInvalid, "{}: {}", PlaceIn(text, file, error.offset()).ToString(), error.what());
  }
}

std::vector<Option> SetStatementsOf(const Script& script) {
  std::vector<Option> options;
  for (const Statement& statement : script.statements) {
    if (statement.kind == Kind::kSet) options.push_back(statement.options[0]);
  }
  return options;
}

TableDefinition WithLikeness(TableDefinition table, const TableDefinition& other) {
  const auto takes = [&](const char* feature) {
    return std::ranges::find(table.likeness, feature) != table.likeness.end();
  };
  std::vector<TableDefinition::Column> columns;
  for (const TableDefinition::Column& column : other.columns) {
    const bool replaced =
        std::ranges::any_of(table.columns, [&](const auto& own) { return own.name.text == column.name.text; });
    if (!replaced && (column.computed ? takes("generated") : column.metadata.empty() || takes("metadata")))
      columns.push_back(column);
  }
  table.columns.insert(table.columns.begin(), columns.begin(), columns.end());
  if (takes("options")) table.options.insert(table.options.begin(), other.options.begin(), other.options.end());
  if (takes("constraints") && table.primary_key.empty()) table.primary_key = other.primary_key;
  if (takes("partitions") && table.partitions.empty()) table.partitions = other.partitions;
  if (takes("watermarks") && table.time_column.empty())
    std::tie(table.time_column, table.watermark) = std::tie(other.time_column, other.watermark);
  return table;
}

void CheckNames(const TableDefinition& table) {
  Words names;
  for (const TableDefinition::Column& column : table.columns) {
    if (std::ranges::find(names, column.name.text) != names.end())
      throw TextError(column.name.offset, fmt::format("the column {} is there twice", Quote(column.name.text)));
    names.push_back(column.name.text);
  }
  if (names.empty()) throw TextError(table.name.offset, "a table needs columns, or LIKE");
  for (const auto* list : {&table.primary_key, &table.partitions}) {
    for (const Word& name : *list) {
      if (std::ranges::find(names, name.text) == names.end())
        throw TextError(name.offset,
                        fmt::format("the table has no column {}{}", Quote(name.text), Suggest(name.text, names)));
    }
  }
}

// Goes through the statements, and keeps the tables and views that they define.
class ScriptPlanner {
 public:
  ScriptPlanner(const Script& script, const std::string& file, JobOptions options)
      : script_(script),
        options_(std::move(options)),
        writer_(job_.graph, script, options_,
                [&script, file](std::size_t offset) { return PlaceIn(script.text, file, offset); }),
        queries_(writer_, [this](const FromItem& item, const Limits& limits) { return Read(item, limits); }) {}

  PlannedJob Plan(const std::string& name) {
    OptionReader given(writer_, SetStatementsOf(script_), 0);
    const Setting settings = ReadSetStatements(given);
    for (const Statement& statement : script_.statements) Carry(statement);
    if (outputs_.empty() && options_.may_only_define) return {};
    if (outputs_.empty())
      throw TextError(script_.text.size(), "the job has no INSERT or SELECT, so it would do nothing");
    std::vector<std::size_t> sinks;
    for (Output& output : outputs_) {
      writer_.SetOwner(output.table.name.text);
      sinks.push_back(
          WriteTable(writer_, output.table, UnionOf(writer_, std::move(output.rows), output.table.name.offset)));
    }
    sinks = writer_.Finish(sinks);
    for (std::size_t i = 0; i < sinks.size(); ++i) {
      if (const std::string cause = FolderConflict(job_.graph, job_.graph.nodes[sinks[i]]); !cause.empty())
        throw TextError(outputs_[i].table.name.offset, cause);
    }
    LayOutJob(settings, name, options_, job_);
    return std::move(job_);
  }

 private:
  struct Output {
    TableDefinition table;
    std::vector<Relation> rows;
  };

  struct View {
    const NamedQuery* query;
    Relation rows;
    std::set<std::string> reads;
    /// Something that it uses has been dropped, so planning it again could give other rows.
    bool is_orphaned = false;
  };

  Setting ReadSetStatements(OptionReader& given) {
    Setting settings{.shape = Setting::Shape::kMap};
    given.Find("pipeline.name");
    given.Copy("parallelism.default", settings, "parallelism");
    for (const std::string key : {"interval", "timeout"}) {
      if (const Word* value = given.Find("execution.checkpointing." + key))
        Put(Entry(settings, "checkpoint"), key, given.DurationAt(*value));
    }
    for (const auto& [key, name] : {std::pair("execution.checkpointing.dir", "dir"),
                                    {"state.checkpoints.dir", "dir"},
                                    {"execution.checkpointing.num-retained", "keep"}}) {
      if (const Word* value = given.Find(key))
        Put(Entry(settings, "checkpoint"), name, given.At(PlainPath(*value), value->offset, key));
    }
    if (const Word* enabled = given.Find("job.autoscaler.enabled");
        enabled != nullptr && given.IsOn("job.autoscaler.enabled")) {
      if (given.Find("job.autoscaler.vertex.max-parallelism") == nullptr)
        throw TextError(enabled->offset, "also set 'job.autoscaler.vertex.max-parallelism'");
      Setting& scaling = Entry(settings, "autoscale");
      given.Copy("job.autoscaler.vertex.min-parallelism", scaling, "min");
      given.Copy("job.autoscaler.vertex.max-parallelism", scaling, "max");
      given.Copy("job.autoscaler.utilization.target", scaling, "target_busy");
      given.CopyDuration("job.autoscaler.metrics.window", scaling, "window");
    } else if (const Word* most = given.Find("job.autoscaler.vertex.max-parallelism");
               most != nullptr && enabled == nullptr) {
      writer_.Warn(most->offset, "this is ignored without 'job.autoscaler.enabled' = 'true'");
    }
    options_.batch =
        given.Choice("execution.runtime-mode", {"streaming", "batch"}, "streaming") == "batch" || options_.batch;
    if (const Word* span = given.Find("table.exec.state.ttl"); span != nullptr && !options_.batch)
      writer_.SetTimeToLive(given.DurationAt(*span).AsDuration());
    if (const Word* span = given.Find("table.exec.source.idle-timeout")) idle_after_ = *span;
    given.Find("table.local-time-zone");
    for (const char* key : {"execution.savepoint.path", "execution.state-recovery.path"}) {
      if (const Word* path = given.Find(key))
        throw TextError(path->offset, "start from a savepoint with --from-savepoint");
    }
    given.Finish({"table.exec.", "table.optimizer.", "table.dml-sync", "table.dynamic-table-options.", "execution.",
                  "pipeline.", "state.", "restart-strategy", "taskmanager.", "jobmanager.", "sql-client.",
                  "job.autoscaler."});
    return settings;
  }

  void Carry(const Statement& statement) {
    const Word& name = statement.subject.name;
    const bool exists = tables_.contains(name.text) || views_.contains(name.text);
    if (statement.kind >= Kind::kInsert) return AddOutput(statement);
    if (statement.explain) throw TextError(name.offset, "EXPLAIN takes a query or an INSERT");
    if (statement.kind >= Kind::kCreateFunction) return CarryForFunction(statement);
    if (statement.kind == Kind::kSet || (statement.lenient && exists == (statement.kind != Kind::kDrop))) return;
    if (statement.kind == Kind::kDrop) {
      if (tables_.erase(name.text) + views_.erase(name.text) == 0) FailUnknown(name);
      for (auto& entry : views_) entry.second.is_orphaned |= entry.second.reads.contains(name.text);
    } else if (exists) {
      throw TextError(name.offset, fmt::format("there is a table or a view {} already", Quote(name.text)));
    } else if (statement.kind == Kind::kCreateView) {
      names_read_.clear();
      Relation rows = PlanView(statement.subject, {});
      views_.emplace(name.text, View{&statement.subject, std::move(rows), names_read_});
    } else if (statement.as_query) {
      CreateFromQuery(statement);
    } else {
      CheckNames(tables_[name.text] = statement.table.like.empty()
                                          ? statement.table
                                          : WithLikeness(statement.table, TableNamed(statement.table.like)));
    }
  }

  void CarryForFunction(const Statement& statement) {
    const Word& name = statement.subject.name;
    const bool creates = statement.kind == Kind::kCreateFunction;
    if (statement.lenient && creates == (Libraries::FunctionNamed(AsciiLower(name.text)) != nullptr)) return;
    if (!creates && !Libraries::Current().Forget(name.text))
      throw TextError(name.offset, fmt::format("there is no function {} to drop", Quote(name.text)));
    for (auto& entry : views_) entry.second.is_orphaned |= !creates;
    if (!creates) return;
    Pairs params;
    for (const Option& option : statement.options) params.emplace_back(option.key.text, option.value.text);
    try {
      const std::string path = options_.Resolve(TextSetting(statement.library.text));
      Libraries::Current().Name(name.text, Libraries::Current().Load(path, statement.symbol.text, params));
    } catch (const Error& error) {
      throw TextError(statement.symbol.offset, error.what());
    }
  }

  void NoteWhetherExplained(const Statement& statement, const Word& place) {
    if (!outputs_.empty() && job_.only_explains != statement.explain)
      throw TextError(place.offset, "a file cannot both run statements and EXPLAIN them; use \"weir explain\" on it");
    job_.only_explains = statement.explain;
  }

  void AddOutput(const Statement& statement) {
    const NamedQuery& subject = statement.subject;
    NoteWhetherExplained(statement, subject.name);
    if (statement.kind != Kind::kInsert) {
      const Word name{++results_ == 1 ? "result" : fmt::format("result{}", results_), subject.name.offset};
      writer_.SetOwner(name.text);
      Relation rows =
          statement.kind == Kind::kSelect ? queries_.Plan(subject, QueryPlanner::Use::kShown) : Listing(statement);
      // A person reads an instant as a local time.
      for (Attribute& column : rows.columns) {
        if (!column.value.type.zone().empty()) column.value = Convert(column.value, TypeKind::kTimestamp, name.offset);
        if (options_.results_as_text) column.value = Convert(column.value, TypeKind::kString, name.offset);
      }
      return outputs_.push_back({{.name = name, .options = {{{"connector"}, {"print"}}}}, {std::move(rows)}});
    }
    TableDefinition table = TableNamed(subject.name);
    table.options.insert(table.options.end(), statement.options.begin(), statement.options.end());
    writer_.SetOwner(table.name.text);
    Relation rows = FitToTable(queries_.Plan({.query = subject.query}, QueryPlanner::Use::kInserted), table,
                               subject.column_names, subject.name.offset);
    const auto same =
        std::ranges::find(outputs_, table.name.offset, [](const Output& output) { return output.table.name.offset; });
    if (same != outputs_.end() && !statement.options.empty())
      throw TextError(subject.name.offset, "a table is one sink, so only the first INSERT into it can have OPTIONS");
    (same == outputs_.end() ? outputs_.emplace_back(Output{table}) : *same).rows.push_back(std::move(rows));
  }

  void CreateFromQuery(const Statement& statement) {
    TableDefinition table = statement.table;
    NoteWhetherExplained(statement, table.name);
    if (!table.columns.empty())
      throw TextError(table.name.offset, "CREATE TABLE AS takes its columns from the query, and cannot declare more");
    writer_.SetOwner(table.name.text);
    Relation rows = queries_.Plan(statement.subject, QueryPlanner::Use::kInserted);
    for (const Attribute& column : rows.columns)
      table.columns.push_back({{column.name, table.name.offset}, column.value.type});
    CheckNames(tables_[table.name.text] = table);
    outputs_.push_back({table, {FitToTable(std::move(rows), table, {}, table.name.offset)}});
  }

  // For SHOW TABLES and DESCRIBE.
  Relation Listing(const Statement& statement) {
    const Word& name = statement.subject.name;
    std::vector<std::vector<Syntax>> rows;
    const auto add = [&](const std::string& first, const std::string& second) {
      rows.push_back({syntax::Text(first, name.offset), syntax::Text(second, name.offset)});
    };
    if (statement.kind == Kind::kShowTables) {
      for (const auto& table : tables_) add(table.first, "table");
      for (const auto& view : views_) add(view.first, "view");
      if (rows.empty()) throw TextError(name.offset, "there are no tables yet; declare one with CREATE TABLE");
    } else if (views_.contains(name.text)) {
      for (const Attribute& column : views_.at(name.text).rows.columns) add(column.name, column.value.type.ToString());
    } else {
      for (const TableDefinition::Column& column : TableNamed(name).columns)
        add(column.name.text, column.computed ? "AS " + script_.TextOf(*column.computed) : column.type.ToString());
    }
    Relation listing = queries_.PlanValues(rows, name.offset);
    Rename(listing, 0, {{"name"}, {"type"}});
    return listing;
  }

  [[noreturn]] void FailUnknown(const Word& name) const {
    Words names;
    for (const auto& table : tables_) names.push_back(table.first);
    for (const auto& view : views_) names.push_back(view.first);
    throw TextError(name.offset,
                    fmt::format("unknown table {}{}", Quote(name.text),
                                names.empty() ? "; declare it with CREATE TABLE, or read a file with FROM 'path'"
                                              : Suggest(name.text, names)));
  }

  const TableDefinition& TableNamed(const Word& name) const {
    if (views_.contains(name.text))
      throw TextError(name.offset, fmt::format("{} is a view, and this needs a table", name.text));
    if (!tables_.contains(name.text)) FailUnknown(name);
    return tables_.at(name.text);
  }

  // It ends in a node of its own name, unless that would hide what its reader can make more of.
  Relation PlanView(const NamedQuery& view, const Limits& limits) {
    const std::string reader = writer_.SetOwner(view.name.text);
    Relation rows = queries_.Plan(view, QueryPlanner::Use::kPart, limits);
    if (!rows.window && !rows.versions) writer_.Materialize(rows, view.name.offset, {.label = ""});
    writer_.SetOwner(reader);
    return rows;
  }

  Relation Read(const FromItem& item, const Limits& limits) {
    names_read_.insert(item.name.text);
    if (const auto view = views_.find(item.name.text); view != views_.end() && item.kind == FromItem::Kind::kTable) {
      if (!item.hints.empty()) throw TextError(item.hints[0].key.offset, "OPTIONS are for tables, and this is a view");
      const auto is_numbered = [&](const Attribute& column) {
        return limits.contains(column.name) && column.value.type == TypeKind::kBigInt;
      };
      return !view->second.is_orphaned && std::ranges::any_of(view->second.rows.columns, is_numbered)
                 ? PlanView(*view->second.query, limits)
                 : view->second.rows;
    }
    const std::string reader =
        writer_.SetOwner(item.kind == FromItem::Kind::kFile ? NameOf(item.name.text) : item.name.text);
    Relation rows;
    if (item.kind == FromItem::Kind::kFile) {
      if (!options_.describe_file) throw TextError(item.name.offset, "declare this file with CREATE TABLE");
      try {
        rows = ReadSource(writer_, options_.describe_file(options_.Resolve(TextSetting(item.name.text))));
      } catch (const Error& error) {
        throw TextError(item.name.offset, error.what());
      }
    } else {
      TableDefinition table = TableNamed(item.name);
      table.options.insert(table.options.end(), item.hints.begin(), item.hints.end());
      rows = ReadTable(writer_, table, idle_after_ ? &*idle_after_ : nullptr);
    }
    writer_.SetOwner(reader);
    return rows;
  }

  const Script& script_;
  JobOptions options_;
  PlannedJob job_;
  GraphWriter writer_;
  QueryPlanner queries_;
  std::optional<Word> idle_after_;
  std::map<std::string, TableDefinition> tables_;
  std::map<std::string, View> views_;
  std::set<std::string> names_read_;
  std::vector<Output> outputs_;
  int results_ = 0;
};

}  // namespace
}  // namespace sql

std::string SqlJobName(const std::string& text, const std::string& file, const Variables& variables) {
  return sql::WithPlaces(text, file, [&] {
    std::string name = FileStem(file);
    for (const sql::Option& option : sql::SetStatementsOf(sql::Script::Parse(text, variables))) {
      if (option.key.text == "pipeline.name") name = option.value.text;
    }
    return ToJobName(name);
  });
}

PlannedJob PlanSqlJob(const std::string& text, const std::string& file, const std::string& name,
                      const Variables& variables, const JobOptions& options) {
  return sql::WithPlaces(text, file, [&] {
    const sql::Script script = sql::Script::Parse(text, variables);
    return sql::ScriptPlanner(script, file, options).Plan(name);
  });
}

std::size_t PlanSqlOperator(const Setting& node, JobGraph& graph, const JobOptions& options,
                            const std::function<std::optional<JobGraph::Port>(const std::string&)>& find_node) {
  const Setting& query = node.Get("sql");
  try {
    const sql::Script script = sql::Script::Parse(query.AsText(), nullptr);
    if (script.statements.size() != 1 || script.statements[0].kind != sql::Kind::kSelect ||
        script.statements[0].explain)
      query.Fail("expected one SELECT");
    std::map<std::string, JobGraph::Port> inputs;
    for (const sql::Word& name : script.tables_read) {
      if (const std::optional<JobGraph::Port> port = find_node(name.text)) inputs[name.text] = *port;
    }
    sql::GraphWriter writer(graph, script, options, [&](std::size_t) { return query.place; });
    writer.SetOwner(node.key);
    sql::QueryPlanner planner(writer, [&](const sql::FromItem& item, const sql::Limits&) {
      if (item.kind != sql::FromItem::Kind::kTable || !inputs.contains(item.name.text) || !item.hints.empty())
        throw TextError(item.name.offset,
                        fmt::format("{} is no node of this job; a side output goes in backticks, as in `node.late`",
                                    Quote(item.name.text)));
      const JobGraph::Port port = inputs.at(item.name.text);
      return sql::RelationOf({port}, graph.nodes[port.node].draft.outputs[port.output].stream);
    });
    sql::Relation rows = planner.Plan(script.statements[0].subject, sql::QueryPlanner::Use::kInserted);
    const auto time = std::ranges::find(rows.columns, sql::Attribute::Time::kEvent, &sql::Attribute::time);
    if (time != rows.columns.end() && !rows.settle) writer.GoBy(rows, time - rows.columns.begin(), 0);
    writer.Materialize(rows, 0, {.label = ""});
    Stream& result = graph.nodes[rows.ports[0].node].draft.outputs[0].stream;
    result.time_columns.clear();
    for (std::uint32_t i = 0; i < rows.columns.size(); ++i) {
      if (rows.columns[i].carried) result.time_columns.push_back(i);
    }
    return writer.Finish({rows.ports[0].node})[0];
  } catch (const TextError& error) {
    if (query.text_column > 0) query.FailInText(error.offset(), error.what());
    const Place within = sql::PlaceIn(query.text, "", error.offset());
    query.Fail(fmt::format("at line {}, column {} of the query: {}", within.line, within.column, error.what()));
  }
}

}  // namespace weir
