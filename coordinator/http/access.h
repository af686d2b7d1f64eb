#pragma once

#include <optional>
#include <string>

#include "coordinator/http/messages.h"

namespace weir {

/// Who may call. Beside the cluster's token there are passes, which are signed with it and expire. So the token is in
/// no link and no browser, and any coordinator that has it knows the passes of another.
///
/// A browser sends a cookie to every port of a host, and whichever site asks. So the cookie opens only the dashboard's
/// own files, and all else needs a header that no other site can set.
class Access {
 public:
  /// Each cluster on a host has a cookie of its own, named by its port.
  Access(std::string token, const std::string& port) : token_(std::move(token)), cookie_("weir-" + port) {}

  /// A link that logs in, for an hour. `route` is a page of the dashboard, or empty.
  static std::string Link(const std::string& url, const std::string& token, const std::string& route, Micros now);

  bool HasToken(const ApiRequest& request, Micros now) const;
  bool MayReadFiles(const ApiRequest& request, Micros now) const;

  /// `key` is the token, a link's or a session.
  ApiResponse LogIn(const std::string& key, Micros now) const;

 private:
  bool Holds(std::string_view pass, const std::string& purpose, Micros now) const;

  std::string token_;
  std::string cookie_;
};

}  // namespace weir
