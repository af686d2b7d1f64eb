#pragma once

#include <string>
#include <string_view>

namespace weir {

/// Plain text that every match of a regular expression holds, which is much quicker to look for than the expression.
class RequiredText {
 public:
  /// `pattern` is valid for RE2. Of one that is not simple enough, nothing is required.
  explicit RequiredText(std::string_view pattern);

  /// The first place from `from` on at which a match may start, or npos.
  std::size_t FirstStartIn(std::string_view text, std::size_t from) const;

 private:
  std::string text_;
  // How many bytes of a match may come before it.
  std::size_t most_before_ = 0;
};

}  // namespace weir
