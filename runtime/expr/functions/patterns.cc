#include <re2/re2.h>

#include <boost/container/small_vector.hpp>
#include <memory>

#include "runtime/base/text.h"
#include "runtime/expr/functions/kernels.h"
#include "runtime/expr/functions/required_text.h"

namespace weir {
namespace {

struct Compiled : RE2 {
  using RE2::RE2;

  RequiredText required{ok() ? Text(pattern()) : Text()};
};

using Pattern = std::shared_ptr<const Compiled>;
using Groups = boost::container::small_vector<re2::StringPiece, 8>;

re2::StringPiece Piece(Text text) { return {text.data(), text.size()}; }

Pattern Compile(Text pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  auto compiled = std::make_shared<const Compiled>(Piece(pattern), options);
  if (!compiled->ok()) Throw(Fault::kInvalid, "cannot use the pattern {}: {}", Quote(pattern), compiled->error());
  return compiled;
}

Pattern CompileLike(Text like, Text escape) {
  std::string pattern = "(?s)";
  for (std::size_t i = 0; i < like.size(); ++i) {
    const bool escaped = like.substr(i, 1) == escape && i + 1 < like.size();
    const char c = like[escaped ? ++i : i];
    pattern += !escaped && c == '%' ? ".*" : !escaped && c == '_' ? "." : RE2::QuoteMeta(std::string(1, c));
  }
  return Compile(pattern);
}

// A function of a text and a pattern. A constant pattern is compiled once, and a mistake in it is the job's.
template <typename Compiler, typename Append>
Overload PatternFunction(const Signature& signature, std::vector<Type> parameters, Type result, Compiler compile,
                         Append append) {
  const ColumnPtr& given = signature.constants[1];
  const Pattern constant = given && !given->IsNull(0) ? compile(given->GetString(0)) : nullptr;
  return {std::move(parameters), std::move(result), [=](const Call& call) {
            Pattern pattern = constant;
            Text compiled_from;
            return MapPresent(call, [&](std::size_t row, Column& out) {
              if (!constant && (!pattern || compiled_from != call[1].GetString(row))) {
                try {
                  pattern = compile(call[1].GetString(row));
                } catch (const Error& error) {
                  return call.Fail(row, error.what());
                }
                compiled_from = call[1].GetString(row);
              }
              append(call, row, *pattern, out);
            });
          }};
}

Overload ResolveLike(const Signature& signature) {
  const std::vector<Type> parameters = signature.Match({TypeKind::kString, TypeKind::kString, TypeKind::kString}, 1);
  const std::string escape = parameters.size() > 2 ? signature.ConstantText(2, "its escape") : "";
  if (parameters.size() > 2 && escape.size() != 1) Throw(Fault::kInvalid, "needs one ASCII character as its escape");
  return PatternFunction(
      signature, parameters, TypeKind::kBoolean, [escape](Text like) { return CompileLike(like, escape); },
      [](const Call& call, std::size_t row, const Compiled& pattern, Column& out) {
        out.Append<Boolean>(RE2::FullMatch(Piece(call[0].GetString(row)), pattern));
      });
}

// Calls `visit(groups)` for each match, while it returns true.
template <typename Visitor>
void ForEachMatch(Text text, const Compiled& pattern, Visitor visit) {
  Groups groups(pattern.NumberOfCapturingGroups() + 1);
  if (text.empty()) text = "";  // RE2 marks a group that took no part by a null pointer.
  for (std::size_t at = 0; at <= text.size() && (at = pattern.required.FirstStartIn(text, at)) != Text::npos;) {
    if (!pattern.Match(Piece(text), at, text.size(), RE2::UNANCHORED, groups.data(), static_cast<int>(groups.size())) ||
        !visit(groups))
      return;
    at = groups[0].data() + groups[0].size() - text.data();
    if (!groups[0].empty()) continue;
    do {
      ++at;
    } while (at < text.size() && (text[at] & 0xC0) == 0x80);
  }
}

void AppendGroup(const Call& call, std::size_t row, const Groups& groups, Column& out) {
  const std::int64_t index = call.arguments.size() > 2 ? call[2].Get<std::int64_t>(row) : 0;
  if (index < 0 || index >= std::ssize(groups) || groups[index].data() == nullptr) return out.AppendNull();
  out.Append(Text(groups[index].data(), groups[index].size()));
}

void Extract(const Call& call, std::size_t row, const Compiled& pattern, Column& out) {
  ForEachMatch(call[0].GetString(row), pattern, [&](const auto& groups) {
    AppendGroup(call, row, groups, out);
    return false;
  });
}

void ExtractAll(const Call& call, std::size_t row, const Compiled& pattern, Column& out) {
  ForEachMatch(call[0].GetString(row), pattern, [&](const auto& groups) {
    AppendGroup(call, row, groups, out.child(0));
    return true;
  });
  out.CloseNested();
}

// In the replacement, $1 is the first group, and a backslash makes the next character plain.
void Replace(const Call& call, std::size_t row, const Compiled& pattern, Column& out) {
  const Text text = call[0].GetString(row).empty() ? "" : call[0].GetString(row);
  const Text replacement = call[2].GetString(row);
  std::string result;
  const char* copied = text.data();
  ForEachMatch(text, pattern, [&](const auto& groups) {
    result.append(copied, groups[0].data());
    copied = groups[0].data() + groups[0].size();
    for (std::size_t i = 0; i < replacement.size(); ++i) {
      const bool more = i + 1 < replacement.size();
      if (replacement[i] == '$' && more && IsDigit(replacement[i + 1]) &&
          replacement[i + 1] - '0' < std::ssize(groups)) {
        const re2::StringPiece& group = groups[replacement[++i] - '0'];
        result += Text(group.data(), group.size());
      } else {
        result.push_back(replacement[replacement[i] == '\\' && more ? ++i : i]);
      }
    }
    return std::ssize(result) <= kMaxTextBytes;
  });
  result.append(copied, text.data() + text.size());
  if (FitsOrFail(call, row, std::ssize(result))) out.Append(result);
}

template <typename Append>
Resolver Regexp(const std::vector<Type>& parameters, std::size_t optional, const Type& result, Append append) {
  return [=](const Signature& signature) {
    return PatternFunction(signature, signature.Match(parameters, optional), result, Compile, append);
  };
}

}  // namespace

void AddPatternFunctions(FunctionTable& table) {
  const Type text = TypeKind::kString;
  table["like"] = ResolveLike;
  table.Define("regexp(s, pattern)", "Whether the pattern is found.") = Regexp(
      {text, text}, 0, TypeKind::kBoolean, [](const Call& call, std::size_t row, const Compiled& pattern, Column& out) {
        const Text own = call[0].GetString(row);
        out.Append<Boolean>(pattern.required.FirstStartIn(own, 0) != Text::npos &&
                            RE2::PartialMatch(Piece(own), pattern));
      });
  table.Define("regexp_extract(s, pattern[, group])", "The first match, or a group of it.") =
      Regexp({text, text, TypeKind::kBigInt}, 1, text, Extract);
  table.Define("regexp_extract_all(s, pattern, group)", "An array with that group of each match.") =
      Regexp({text, text, TypeKind::kBigInt}, 0, Type::Array(text), ExtractAll);
  table.Define("regexp_count(s, pattern)", "How often the pattern is found.") = Regexp(
      {text, text}, 0, TypeKind::kInt, [](const Call& call, std::size_t row, const Compiled& pattern, Column& out) {
        std::int32_t count = 0;
        ForEachMatch(call[0].GetString(row), pattern, [&](const auto&) { return ++count < INT32_MAX; });
        out.Append(count);
      });
  table.Define("regexp_replace(s, pattern, replacement)", "`$1` in the replacement is the first group.") =
      Regexp({text, text, text}, 0, text, Replace);
}

}  // namespace weir
