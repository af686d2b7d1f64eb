#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/data/column.h"
#include "runtime/time/time.h"

namespace weir {

/// Why one row has no value.
struct RowError {
  std::uint32_t row;
  std::string reason;
};
using RowErrors = std::vector<RowError>;

/// One call of a kernel. Every argument has `rows` rows.
struct Call {
  std::span<const ColumnPtr> arguments;
  std::size_t rows;
  const Type& result;
  /// The wall clock, the same for a whole batch.
  Micros now;
  RowErrors& errors;
  /// Those of the batch, if it has any.
  const Column* watermarks = nullptr;

  const Column& operator[](std::size_t index) const { return *arguments[index]; }
  void Fail(std::size_t row, std::string reason) const {
    errors.push_back({static_cast<std::uint32_t>(row), std::move(reason)});
  }
};

/// Computes a column. It reports a row that has no value with Call::Fail, and puts anything there. Thread-safe.
using Kernel = std::function<Column(const Call&)>;

/// What is known of a call before any row comes.
struct Signature {
  std::vector<Type> types;
  /// For each argument, its one value if it is a constant, or else null.
  std::vector<ColumnPtr> constants;
  /// What a cast casts to.
  Type target;

  /// These throw an invalid-input error that says what the function takes.
  void RequireCount(std::size_t least, std::size_t most) const;
  std::string ConstantText(std::size_t index, std::string_view what) const;

  /// The first `types.size()` of `wanted`, if the arguments convert to them by themselves.
  std::vector<Type> Match(std::vector<Type> wanted, std::size_t optional = 0) const;

  /// The one type that all the arguments at `indices`, or all of them, convert to.
  Type Common(Rows indices) const;
  Type Common() const { return Common(RowRange(0, types.size())); }
};

/// A function, fitted to the types of its arguments.
struct Overload {
  /// What to convert the arguments to. Resolving again with these gives the same overload.
  std::vector<Type> parameters;
  Type result;
  Kernel kernel;
  /// For a function that does not look at all its arguments: whether `row` needs the one at `index`.
  /// An error in an argument that is not needed is no error.
  std::function<bool(const Call&, std::size_t index, std::size_t row)> needs;
  bool reads_clock = false;
};

/// Throws an invalid-input error if the function does not take such arguments.
using Resolver = std::function<Overload(const Signature&)>;

/// Functions and operators by their names in lower case, and what docs/functions.md says of each.
class FunctionTable {
 public:
  struct Entry {
    std::string name;
    std::string section;
    std::string usage;
    std::string about;
    std::vector<std::string> aliases;
  };

  /// The heading of the functions that are defined next.
  void StartSection(std::string section) { section_ = std::move(section); }

  /// Returns where to put the function that `usage` calls.
  Resolver& Define(const std::string& usage, std::string about, const std::vector<std::string>& aliases = {});

  /// The same for an operator, which docs/expressions.md describes.
  Resolver& operator[](const std::string& name) { return *(resolvers_[name] = std::make_shared<Resolver>()); }

  /// Null if there is none.
  const Resolver* Find(std::string_view name) const;
  const std::vector<Entry>& documented() const { return documented_; }

 private:
  std::map<std::string, std::shared_ptr<Resolver>, std::less<>> resolvers_;
  std::vector<Entry> documented_;
  std::string section_;
};

const FunctionTable& Functions();

/// The narrowest type that holds all values of both, if there is one.
std::optional<Type> CommonType(const Type& a, const Type& b);

/// An integer type as the decimal that holds it. A decimal stays as it is.
Type AsDecimal(const Type& type);

/// A decimal type of at most 38 digits. If more are asked for, decimal places give way down to six, as in Flink.
Type BoundedDecimal(int precision, int scale);

}  // namespace weir
