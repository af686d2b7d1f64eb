#include "planner/sql/graph_writer.h"

#include <algorithm>
#include <set>

#include "runtime/base/text.h"

namespace weir::sql {
namespace {

constexpr std::size_t kMaxOwnerBytes = 80;

void RefuseClock(const Relation& relation, const Bound& value, std::size_t offset) {
  if (!value.reads_clock || !relation.stream.revises) return;
  throw TextError(offset, fmt::format("{} reads the clock, and its input revises its rows, whose retractions would "
                                      "then not match; read the clock before the rows are grouped or joined",
                                      Quote(value.expression.text())));
}

}  // namespace

std::size_t GraphWriter::Add(const std::string& label, NodeDraft draft, std::vector<JobGraph::Port> inputs,
                             NodeKind::Role role) {
  // Dots and slashes have their own meanings in the names of nodes.
  std::string name = RepairUtf8(owner_.substr(0, kMaxOwnerBytes));
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == '/' || (c >= 0 && c < ' '); }, '_');
  if (!label.empty()) name += ":" + label;
  for (std::size_t i = first_own_; i < graph_.nodes.size(); ++i) {
    const JobGraph::Node& node = graph_.nodes[i];
    const bool same = node.name == name && node.inputs == inputs && node.draft.kind == draft.kind &&
                      node.draft.settings == draft.settings && node.draft.state_signature == draft.state_signature &&
                      node.draft.outputs[0].stream.schema == draft.outputs[0].stream.schema;
    if (same) return i;
  }
  if (graph_.nodes.size() >= kMaxNodes)
    throw TextError(0,
                    fmt::format("a job has at most {} nodes, and {} needs more", WithCommas(kMaxNodes), Quote(owner_)));
  graph_.nodes.push_back({name, role, std::move(inputs), std::move(draft)});
  return graph_.nodes.size() - 1;
}

void GraphWriter::Follow(Relation& relation, const std::string& label, NodeDraft draft) {
  if (!draft.state_signature.empty()) relation.settle = nullptr;
  relation.versions.reset();
  relation.stream = draft.outputs[0].stream;
  relation.ports = {{Add(label, std::move(draft), relation.ports), 0}};
}

void GraphWriter::LabelWindows(Relation& relation, std::size_t offset) {
  if (!relation.window) return;
  const proto::Window window = *std::exchange(relation.window, std::nullopt);
  if (window.shape() == proto::Window::SESSION && window.processing_time())
    throw TextError(offset, "sessions by processing time must be grouped by just their partition and their bounds");
  Follow(relation, "windows", DraftWindowLabels(relation.stream, window));
  if (window.processing_time()) relation.ForgetEventTime();
}

void GraphWriter::ApplyConditions(Relation& relation, std::size_t offset) {
  LabelWindows(relation, offset);
  std::erase_if(relation.conditions,
                [](const Bound& condition) { return condition.constant && condition.constant->IsTrue(0); });
  if (relation.conditions.empty()) return;
  const Bound condition = AllOf(std::exchange(relation.conditions, {}));
  RefuseClock(relation, condition, offset);
  Follow(relation, "filter", DraftFilter(relation.stream, condition));
}

Selection GraphWriter::Materialize(Relation& relation, std::size_t offset, const Wanted& wanted) {
  ApplyConditions(relation, offset);
  const auto is_plain = [](const Bound& value) { return value.AsColumn().has_value(); };
  if (wanted.label || (wanted.one_port && relation.ports.size() > 1) || !std::ranges::all_of(wanted.values, is_plain) ||
      !std::ranges::all_of(relation.columns, is_plain, &Attribute::value))
    return Project(relation, offset, wanted, std::nullopt);
  Selection columns;
  for (const Bound& value : wanted.values) columns.push_back(*value.AsColumn());
  return columns;
}

Selection GraphWriter::Project(Relation& relation, std::size_t offset, const Wanted& wanted,
                               std::optional<std::size_t> time_column) {
  std::vector<NamedValue> computed;
  std::set<std::string> taken;
  const auto add = [&](std::string name, Bound value, bool may_share) {
    RefuseClock(relation, value, offset);
    if (value.type == TypeKind::kNull) value = Bound::OfNull(TypeKind::kString);
    const auto same = std::ranges::find_if(computed, [&](const NamedValue& other) {
      return may_share && !value.reads_clock && other.value.SameAs(value);
    });
    if (same != computed.end()) return static_cast<std::uint32_t>(same - computed.begin());
    if (name.empty())
      name = value.AsColumn()                  ? relation.stream.schema[*value.AsColumn()].name
             : value.expression.text().empty() ? "value"
                                               : value.expression.text();
    for (int copy = 0; !taken.insert(name).second; ++copy) name = fmt::format("{}{}", name, copy);
    computed.push_back({std::move(name), std::move(value)});
    return static_cast<std::uint32_t>(computed.size() - 1);
  };
  for (Attribute& column : relation.columns) {
    const std::uint32_t index = add(column.name, column.value, !wanted.label);
    column.value = Bound::OfColumn(index, computed[index].value.type);
  }
  Selection further;
  for (const Bound& value : wanted.values) further.push_back(add("", value, true));
  const SelectOptions options{true, time_column ? relation.columns[*time_column].value.AsColumn() : std::nullopt};
  Follow(relation, wanted.label.value_or("select"), DraftSelect(relation.stream, computed, options));
  return further;
}

void GraphWriter::GoBy(Relation& relation, std::size_t column, std::size_t offset) {
  if (relation.settle && relation.columns[column].time == Attribute::Time::kEvent) {
    std::exchange(relation.settle, nullptr)();
    relation.stream.timed = true;
    relation.stream.revises = false;
    relation.stream.own_key.clear();
  }
  ApplyConditions(relation, offset);
  if (relation.columns[column].carried) return;
  Project(relation, offset, {}, column);
  for (Attribute& other : relation.columns) {
    other.carried = false;
    other.window_offset.reset();
  }
  relation.columns[column].carried = true;
}

void GraphWriter::Warn(std::size_t offset, std::string_view cause) {
  std::string warning = fmt::format("{}: {}", PlaceOf(offset).ToString(), cause);
  if (std::ranges::find(warnings_, warning) == warnings_.end()) warnings_.push_back(std::move(warning));
}

void GraphWriter::WarnOfGrowth(const Relation& relation, std::size_t offset, std::string_view remedy) {
  NodeDraft& draft = graph_.nodes[relation.ports[0].node].draft;
  if (draft.grows && !relation.stream.bounded && draft.warnings.empty())
    draft.warnings.push_back(fmt::format("{}: the input never ends, so state can grow without bound; {}",
                                         PlaceOf(offset).ToString(), remedy));
}

std::vector<std::size_t> GraphWriter::Finish(std::vector<std::size_t> roots) {
  std::vector<bool> needed(graph_.nodes.size());
  for (const std::size_t root : roots) needed[root] = true;
  for (std::size_t i = graph_.nodes.size(); i-- > 0;) {
    for (const JobGraph::Port port : graph_.nodes[i].inputs) needed[port.node] = needed[port.node] || needed[i];
  }
  std::vector<std::size_t> moved_to(graph_.nodes.size());
  std::set<std::string> taken;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
    if (i >= first_own_ && !needed[i]) continue;
    JobGraph::Node node = std::move(graph_.nodes[i]);
    for (JobGraph::Port& port : node.inputs) port.node = moved_to[port.node];
    const std::string first_choice = node.name;
    for (int copy = 2; !taken.insert(node.name).second; ++copy)
      node.name = fmt::format("{}{}{}", first_choice, first_choice.find(':') == std::string::npos ? ":" : "", copy);
    graph_.nodes[moved_to[i] = kept++] = std::move(node);
  }
  graph_.nodes.resize(kept);
  for (std::size_t& root : roots) root = moved_to[root];
  Words& warnings = graph_.nodes[roots.back()].draft.warnings;
  warnings = warnings + warnings_;
  return roots;
}

}  // namespace weir::sql
