#pragma once

#include <optional>
#include <string>

#include "coordinator/http/messages.h"

namespace weir {

/// Who may call. Beside the cluster's tokens there are passes, which are signed with one and expire. So no token is in
/// a link or a browser, and any coordinator that has them knows the passes of another.
///
/// A browser sends a cookie to every port of a host, and whichever site asks. So the cookie opens only the dashboard's
/// own files, and all else needs a header that no other site can set.
class Access {
 public:
  enum class Right { kNone, kRead, kAll };

  /// `read_token` may be empty. Each cluster on a host has a cookie of its own, named by its port.
  Access(std::string token, const std::string& read_token, const std::string& port, bool tls);

  /// A link that logs in, for an hour. `route` is a page of the dashboard, or empty.
  static std::string Link(const std::string& url, const std::string& token, const std::string& route, Micros now);

  Right RightOf(const ApiRequest& request, Micros now) const;
  /// The answer to one who has none.
  static ApiResponse Unknown() {
    return Refusal(401, "the token is missing or wrong; send Authorization: Bearer TOKEN");
  }
  bool MayReadFiles(const ApiRequest& request, Micros now) const;

  /// `key` is the token, a link's or a session.
  ApiResponse LogIn(const std::string& key, Micros now) const;

 private:
  /// The full one first.
  Words tokens_;
  std::string cookie_;
  bool tls_;
};

}  // namespace weir
