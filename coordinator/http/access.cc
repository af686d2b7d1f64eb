#include "coordinator/http/access.h"

#include <charconv>
#include <ranges>

#include "runtime/base/digest.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/net/handshake.h"

namespace weir {
namespace {

constexpr Micros kLinkLife = kHour;
constexpr Micros kSessionLife = 7 * kDay;
constexpr std::size_t kSignatureBytes = 16;

// "SECOND.SIGNATURE", where the second is its last.
std::string Pass(const std::string& token, const std::string& purpose, std::int64_t last_second) {
  const std::string signature = HmacSha256(token, fmt::format("pass {} {}", purpose, last_second));
  return fmt::format("{}.{}", last_second, ToHex(signature.substr(0, kSignatureBytes)));
}

}  // namespace

std::string Access::Link(const std::string& url, const std::string& token, const std::string& route, Micros now) {
  return fmt::format("{}/login#key={}{}{}", url, Pass(token, "link", (now + kLinkLife) / kSecond),
                     route.empty() ? "" : "&to=", route);
}

bool Access::Holds(std::string_view pass, const std::string& purpose, Micros now) const {
  std::int64_t last_second = 0;
  std::from_chars(pass.data(), pass.data() + pass.size(), last_second);
  return last_second >= now / kSecond && SecretsMatch(pass, Pass(token_, purpose, last_second));
}

bool Access::HasToken(const ApiRequest& request, Micros now) const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view given = request.authorization;
  if (!EqualsIgnoringCase(given.substr(0, kScheme.size()), kScheme)) return false;
  return SecretsMatch(given.substr(kScheme.size()), token_) || Holds(given.substr(kScheme.size()), "session", now);
}

bool Access::MayReadFiles(const ApiRequest& request, Micros now) const {
  return std::ranges::any_of(std::views::split(request.cookies, ';'), [&](const auto part) {
    const std::string_view cookie = Trim({part.begin(), part.end()});
    return cookie.starts_with(cookie_ + "=") && Holds(cookie.substr(cookie_.size() + 1), "files", now);
  });
}

ApiResponse Access::LogIn(const std::string& key, Micros now) const {
  const bool is_session = Holds(key, "session", now);
  if (!is_session && !Holds(key, "link", now) && !SecretsMatch(Trim(key), token_)) {
    return Refusal(401, R"(that key is wrong or has expired; "weir cluster status" prints a new link, and the token )"
                        R"(is the file "token" in the state directory)");
  }
  const std::int64_t last_second = (now + kSessionLife) / kSecond;
  ApiResponse response =
      JsonResponse(boost::json::object{{"session", is_session ? key : Pass(token_, "session", last_second)}});
  response.headers["Set-Cookie"] = fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict", cookie_,
                                               Pass(token_, "files", last_second), kSessionLife / kSecond);
  return response;
}

}  // namespace weir
