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

bool Holds(const std::string& token, std::string_view pass, const std::string& purpose, Micros now) {
  std::int64_t last_second = 0;
  std::from_chars(pass.data(), pass.data() + pass.size(), last_second);
  return last_second >= now / kSecond && SecretsMatch(pass, Pass(token, purpose, last_second));
}

}  // namespace

Access::Access(std::string token, const std::string& read_token, const std::string& port, bool tls)
    : tokens_{std::move(token)}, cookie_("weir-" + port), tls_(tls) {
  if (read_token == tokens_[0]) throw Error(Fault::kInvalid, "the read-only token must differ from the full one");
  if (!read_token.empty()) tokens_.push_back(read_token);
}

std::string Access::Link(const std::string& url, const std::string& token, const std::string& route, Micros now) {
  return fmt::format("{}/login#key={}{}{}", url, Pass(token, "link", (now + kLinkLife) / kSecond),
                     route.empty() ? "" : "&to=", route);
}

Access::Right Access::RightOf(const ApiRequest& request, Micros now) const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view header = request.authorization;
  if (!EqualsIgnoringCase(header.substr(0, kScheme.size()), kScheme)) return Right::kNone;
  const auto found =
      std::ranges::find_if(tokens_, [now, given = header.substr(kScheme.size())](const std::string& token) {
        return SecretsMatch(given, token) || Holds(token, given, "session", now);
      });
  return found == tokens_.begin() ? Right::kAll : found != tokens_.end() ? Right::kRead : Right::kNone;
}

bool Access::MayReadFiles(const ApiRequest& request, Micros now) const {
  return std::ranges::any_of(std::views::split(request.cookies, ';'), [&](const auto part) {
    const std::string_view cookie = Trim({part.begin(), part.end()});
    return cookie.starts_with(cookie_ + "=") && std::ranges::any_of(tokens_, [&](const std::string& token) {
             return Holds(token, cookie.substr(cookie_.size() + 1), "files", now);
           });
  });
}

ApiResponse Access::LogIn(const std::string& key, Micros now) const {
  for (const std::string& token : tokens_) {
    const bool is_session = Holds(token, key, "session", now);
    if (!is_session && !Holds(token, key, "link", now) && !SecretsMatch(Trim(key), token)) continue;
    const std::int64_t last_second = (now + kSessionLife) / kSecond;
    ApiResponse response =
        JsonResponse(boost::json::object{{"session", is_session ? key : Pass(token, "session", last_second)}});
    response.headers["Set-Cookie"] =
        fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_,
                    Pass(token, "files", last_second), kSessionLife / kSecond, tls_ ? "; Secure" : "");
    return response;
  }
  return Refusal(401, R"(that key is wrong or has expired; "weir cluster status" prints a new link, and the token )"
                      R"(is the file "token" in the state directory)");
}

}  // namespace weir
