#include "runtime/expr/function.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/decimal.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

bool IsMoment(const Type& type) { return type == TypeKind::kDate || type.kind() == TypeKind::kTimestamp; }

std::string Spell(const std::vector<Type>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const Type& type : types) names.push_back(type.ToString());
  return "(" + Join(names) + ")";
}

}  // namespace

void Signature::RequireCount(std::size_t least, std::size_t most) const {
  if (types.size() >= least && types.size() <= most) return;
  const std::string bound = least == most ? "" : types.size() < least ? "at least " : "at most ";
  Throw(Fault::kInvalid, "takes {}{}, not {}", bound, Plural(types.size() < least ? least : most, "argument"),
        types.size());
}

std::string Signature::ConstantText(std::size_t index, std::string_view what) const {
  const ColumnPtr& constant = constants[index];
  if (!constant || constant->type() != TypeKind::kString || constant->IsNull(0)) {
    Throw(Fault::kInvalid, "needs {} as a constant text in quotes", what);
  }
  return std::string(constant->GetString(0));
}

std::vector<Type> Signature::Match(std::vector<Type> wanted, std::size_t optional) const {
  RequireCount(wanted.size() - optional, wanted.size());
  wanted.resize(types.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    const bool written_time = constants[i] && types[i] == TypeKind::kString && IsMoment(wanted[i]);
    if (!written_time && CommonType(types[i], wanted[i]) != wanted[i]) {
      Throw(Fault::kInvalid, "takes {}, not {}; convert with CAST(value AS {})", Spell(wanted), Spell(types),
            wanted[i].ToString());
    }
  }
  return wanted;
}

Type Signature::Common(Rows indices) const {
  const bool has_moment = std::ranges::any_of(indices, [&](std::uint32_t i) { return IsMoment(types[i]); });
  Type common;
  for (const std::uint32_t i : indices) {
    // Beside a time, a text in quotes is a time too.
    const bool written_time = has_moment && constants[i] && types[i] == TypeKind::kString;
    const std::optional<Type> wider = CommonType(common, written_time ? TypeKind::kTimestamp : types[i]);
    if (!wider)
      Throw(Fault::kInvalid, "cannot mix {} and {}; convert one with CAST", common.ToString(), types[i].ToString());
    common = *wider;
  }
  return common;
}

Resolver& FunctionTable::Define(const std::string& usage, std::string about, const std::vector<std::string>& aliases) {
  const std::string name = usage.substr(0, usage.find_first_of("(["));
  documented_.push_back({name, section_, usage, std::move(about), aliases});
  Resolver& resolver = (*this)[name];
  for (const std::string& alias : aliases) resolvers_[alias] = resolvers_[name];
  return resolver;
}

const Resolver* FunctionTable::Find(std::string_view name) const {
  const auto found = resolvers_.find(name);
  return found == resolvers_.end() ? nullptr : found->second.get();
}

const FunctionTable& Functions() {
  static const FunctionTable table = [] {
    FunctionTable all;
    const std::pair<const char*, void (*)(FunctionTable&)> sections[] = {{"Choice", AddLogic},
                                                                         {"Choice", AddComparisons},
                                                                         {"Numbers", AddArithmetic},
                                                                         {"Numbers", AddMathFunctions},
                                                                         {"Text", AddStringFunctions},
                                                                         {"Text", AddEncodingFunctions},
                                                                         {"Patterns", AddPatternFunctions},
                                                                         {"Times", AddTimeFunctions},
                                                                         {"Times", AddCasts},
                                                                         {"Collections", AddCollectionFunctions},
                                                                         {"Collections", AddArrayFunctions},
                                                                         {"JSON", AddJsonFunctions}};
    for (const auto& [section, add] : sections) {
      all.StartSection(section);
      add(all);
    }
    return all;
  }();
  return table;
}

std::optional<Type> CommonType(const Type& a, const Type& b) {
  if (a == b || b == TypeKind::kNull) return a;
  if (a == TypeKind::kNull) return b;
  if (IsMoment(a) && IsMoment(b)) return TypeKind::kTimestamp;
  if (!a.IsNumeric() || !b.IsNumeric()) return std::nullopt;
  if (a == TypeKind::kDouble || b == TypeKind::kDouble) return TypeKind::kDouble;
  if (a.IsInteger() && b.IsInteger()) return TypeKind::kBigInt;
  const Type x = AsDecimal(a);
  const Type y = AsDecimal(b);
  const int scale = std::max(x.scale(), y.scale());
  const int whole_digits = std::max(x.precision() - x.scale(), y.precision() - y.scale());
  // Every decimal place is kept, so that no comparison rounds. A value that then has too many digits is an error.
  return Type::Decimal(std::min(whole_digits + scale, kMaxDecimalDigits), scale);
}

Type AsDecimal(const Type& type) {
  if (type.kind() == TypeKind::kDecimal) return type;
  return Type::Decimal(type == TypeKind::kBigInt ? 19 : 10, 0);
}

Type BoundedDecimal(int precision, int scale) {
  if (precision <= kMaxDecimalDigits) return Type::Decimal(precision, scale);
  return Type::Decimal(kMaxDecimalDigits, std::max(kMaxDecimalDigits - (precision - scale), std::min(scale, 6)));
}

}  // namespace weir
