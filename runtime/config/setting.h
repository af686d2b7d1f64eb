#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/time/time.h"

namespace weir {

/// Where something stands in a user's file. Lines and columns count from 1.
struct Place {
  std::shared_ptr<const std::string> file;
  int line = 1;
  int column = 1;

  /// "file:line:column"
  std::string ToString() const;
};

using Words = std::vector<std::string>;

constexpr std::string_view kTakesNoSecret =
    "${env:...} and ${file:...} are for secrets, and this key holds none; write ${NAME}";

/// A node of a job's settings: nothing, a text, a list or a map, which knows its place in the file.
/// A reader that finds the wrong thing throws an invalid-input error: `file:line:column: path: cause`.
struct Setting {
  enum class Shape { kNothing, kText, kList, kMap };

  Shape shape = Shape::kNothing;
  std::string key;   ///< Its key in the map that holds it.
  std::string path;  ///< All keys from the root, joined by dots.
  Place key_place;
  Place place;
  std::string text;
  /// The column at which `text` stands letter for letter, or 0 if it is folded, escaped or substituted.
  int text_column = 0;
  std::vector<Setting> children;

  bool IsText() const { return shape == Shape::kText; }
  bool IsMap() const { return shape == Shape::kMap; }

  /// Requires a map with no keys but these.
  void AllowOnly(const Words& keys) const;
  const Setting* Find(std::string_view name) const;
  const Setting& Get(std::string_view name) const;

  /// The entries of a map that must not be empty.
  const std::vector<Setting>& Entries() const;

  /// The items of a list. A lone text is a list of one.
  std::vector<Setting> Items() const;

  const std::string& AsText() const;
  /// For a key that may hold `${env:NAME}` and `${file:PATH}`. See secret.h.
  const std::string& AsSecretText() const;
  const std::string& AsChoice(const Words& choices) const;
  bool AsBool() const;
  std::int64_t AsInteger(std::int64_t least, std::int64_t most) const;
  double AsNumber(double least, double most) const;
  Micros AsDuration(Micros least = 0) const;
  std::int64_t AsByteSize() const;

  /// These read an optional key of a map.
  std::string TextOr(std::string_view name, std::string_view fallback) const;
  std::string ChoiceOr(std::string_view name, const Words& choices, std::string_view fallback) const;
  bool BoolOr(std::string_view name, bool fallback) const;
  Micros DurationOr(std::string_view name, Micros fallback, Micros least = 0) const;

  /// Refuses the key `name`, if it is there.
  void Forbid(std::string_view name, std::string_view cause) const;

  /// `file:line:column: path: cause`
  std::string Describe(std::string_view cause) const;
  [[noreturn]] void Fail(std::string_view cause) const;
  [[noreturn]] void FailAtKey(std::string_view cause) const;

  /// Points at byte `offset` of the text.
  [[noreturn]] void FailInText(std::size_t offset, std::string_view cause) const;

  /// Returns `check()`, and gives any Error that it throws this setting's place.
  template <typename Checker>
  auto Check(Checker check) const {
    try {
      return check();
    } catch (const Error& error) {
      Fail(error.what());
    }
  }

  /// The same for `read(text)`.
  template <typename Reader>
  auto Read(Reader read) const {
    return Check([&read, &value = AsText()] { return read(value); });
  }
};

/// Reads `64MB`, `1.5GiB` or `512k`. All units are powers of 1,024. Throws an invalid-input error.
std::int64_t ParseByteSize(std::string_view text);

/// `a`, followed by `b`.
Words operator+(Words a, const Words& b);

}  // namespace weir
