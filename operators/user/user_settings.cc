#include "operators/user/user_settings.h"

#include "runtime/base/text.h"
#include "runtime/expr/user_call.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

proto::Fitting Fit(const Setting& place, const Schema& given, Schema wanted, const Selection& columns) {
  proto::Fitting fitting;
  fitting.set_is_there(true);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Field& field = given[columns[i]];
    // A function knows no zones, and gets the instant.
    if (wanted[i].type.kind() == TypeKind::kTimestamp) wanted[i].type = TypeKind::kTimestamp;
    if (!ConvertsForUser(field.type, wanted[i].type)) {
      place.FailAtKey(fmt::format("the column {} is of type {}, and {} is wanted; convert it in a select, with CAST",
                                  Quote(field.name), field.type.ToString(), wanted[i].type.ToString()));
    }
    const Type& type = field.type.kind() == TypeKind::kTimestamp ? wanted[i].type : field.type;
    Bound value = Convert(Bound::OfColumn(columns[i], type), wanted[i].type, 0);
    value.expression.set_text(field.name);
    *fitting.add_values() = value.expression;
  }
  ToFields(wanted, *fitting.mutable_fields());
  return fitting;
}

}  // namespace

Words FunctionKeys() { return {"library", "function", "params"}; }

proto::UserFunction ReadFunction(const Setting& settings, const std::string& fallback, const JobOptions& options) {
  Pairs params;
  if (const Setting* given = settings.Find("params");
      given != nullptr && !(given->IsMap() && given->children.empty())) {
    for (const Setting& param : given->Entries()) params.emplace_back(param.key, param.AsText());
  }
  const std::string path = options.Resolve(settings.Get("library"));
  const std::string name = settings.TextOr("function", fallback);
  return settings.Get("library").Check([&] { return Libraries::Current().Load(path, name, params); });
}

Description DescribeFunction(const Setting& settings, const proto::UserFunction& function, const InputSlots& slots,
                             const std::string& kind) {
  const Setting& place = settings.Get(settings.Find("function") != nullptr ? "function" : "library");
  return place.Check([&] { return Libraries::Current().Describe(function, slots, {kind}); });
}

void NameFunctions(const Setting& functions, const JobOptions& options) {
  if (functions.shape == Setting::Shape::kNothing || (functions.IsMap() && functions.children.empty())) return;
  for (const Setting& entry : functions.Entries()) {
    entry.AllowOnly(FunctionKeys());
    const proto::UserFunction function = ReadFunction(entry, entry.key, options);
    entry.Check([&] { Libraries::Current().Name(entry.key, function); });
  }
}

proto::Fitting FitColumns(const Setting& place, const Schema& given, const Schema& wanted, Selection& reads) {
  Selection columns;
  for (const Field& field : wanted.empty() ? given : wanted) {
    const std::optional<std::size_t> column = FindField(given, field.name);
    if (!column)
      place.FailAtKey(fmt::format("the column {} is wanted, and is not there{}", Quote(field.name),
                                  Suggest(field.name, FieldNames(given))));
    columns.push_back(*column);
  }
  reads.insert(reads.end(), columns.begin(), columns.end());
  return Fit(place, given, wanted.empty() ? given : wanted, columns);
}

proto::Fitting FitKey(const Setting& place, const Schema& given, const Schema& wanted) {
  if (!wanted.empty() && wanted.size() != given.size())
    place.Fail(fmt::format("the function's key has {}, and this one has {}", Plural(std::ssize(wanted), "column"),
                           given.size()));
  return Fit(place, given, wanted.empty() ? given : wanted, RowRange(0, given.size()));
}

std::string NameOf(const proto::UserFunction& function) {
  return fmt::format("the function {} of {}", function.name(), function.library());
}

}  // namespace weir
