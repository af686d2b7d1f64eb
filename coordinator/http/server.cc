#include "coordinator/http/server.h"

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "runtime/net/address.h"
#include "runtime/net/protocol.h"
#include "runtime/net/tls_stream.h"

namespace weir {
namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::seconds kTimeout(30);
constexpr std::uint32_t kMaxHeaderBytes = 32 << 10;
constexpr std::uint64_t kMaxBodyBytes = 64 << 20;
constexpr std::uint64_t kMaxStrangerBodyBytes = 4 << 10;
constexpr std::size_t kMaxConnections = 256;

bool BeginsWithTls(const Descriptor& connection) {
  constexpr char kHandshakeRecord = 0x16;
  char first = 0;
  return recv(connection.get(), &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1 && first == kHandshakeRecord;
}

}  // namespace

class HttpServer::Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, ApiHandler& handler)
      : stream_(boost::beast::tcp_stream(std::move(socket))), handler_(handler) {}

  void StartTls(TlsContext context, const Action& next) {
    stream_.plain().expires_after(kTimeout);
    stream_.StartTls(std::move(context), false, [self = shared_from_this(), next](const ErrorCode& error) {
      if (!error) next();
    });
  }

  void ReadHeader() {
    parser_.header_limit(kMaxHeaderBytes);
    parser_.body_limit(kMaxBodyBytes);
    stream_.plain().expires_after(kTimeout);
    http::async_read_header(stream_, buffer_, parser_, Then(&Exchange::ReadBody));
  }

  void Respond(ApiResponse response) {
    response_.result(response.status);
    response_.set(http::field::content_type, response.content_type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Cross-Origin-Resource-Policy", "same-origin");
    response_.set("Referrer-Policy", "no-referrer");
    response_.set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'");
    if (response_.result() == http::status::unauthorized) response_.set(http::field::www_authenticate, "Bearer");
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.keep_alive(false);
    response_.body() = std::move(response.body);
    response_.prepare_payload();
    stream_.plain().expires_after(kTimeout);
    http::async_write(stream_, response_, [self = shared_from_this()](const ErrorCode&, std::size_t) {
      ErrorCode ignored;
      std::ignore = self->stream_.plain().socket().shutdown(tcp::socket::shutdown_send, ignored);
      self->needed_ = false;
      self->DiscardRest();
    });
  }

  /// Whether it is a trusted caller's, and has not been answered.
  bool needed() const { return needed_; }
  void Close() { stream_.plain().close(); }

 private:
  std::function<void(const ErrorCode&, std::size_t)> Then(void (Exchange::*next)()) {
    return [self = shared_from_this(), next](const ErrorCode& error, std::size_t) {
      if (error == http::error::body_limit) return self->RefuseSize();
      if (error == http::error::header_limit)
        return self->Respond(Refusal(431, "the header is over the limit of 32 KiB"));
      if (error) return self->Respond(Refusal(400, "this is not a whole HTTP request"));
      ((*self).*next)();
    };
  }

  void RefuseSize() { Respond(Refusal(413, "the request is over the limit of 64 MiB, or of 4 KiB without the token")); }

  void ReadBody() {
    const auto& given = parser_.get();
    const std::string target(given.target());
    const std::size_t mark = target.find('?');
    request_ = {.method = std::string(given.method_string()),
                .path = target.substr(0, mark),
                .query = mark == std::string::npos ? "" : target.substr(mark + 1),
                .authorization = std::string(given[http::field::authorization]),
                .cookies = std::string(given[http::field::cookie]),
                .content_type = std::string(given[http::field::content_type]),
                .protocol = std::string(given[kProtocolHeader]),
                .forwarded = given.count(kForwardedHeader) > 0};
    ApiHandler::Admission admission = handler_.Admit(request_);
    if (admission.refusal) return Respond(std::move(*admission.refusal));
    needed_ = admission.trusted;
    if (!admission.trusted) {
      if (parser_.content_length().value_or(0) > kMaxStrangerBodyBytes) return RefuseSize();
      parser_.body_limit(kMaxStrangerBodyBytes);
    }
    http::async_read(stream_, buffer_, parser_, Then(&Exchange::Handle));
  }

  void Handle() {
    request_.body = std::move(parser_.get().body());
    handler_.Handle(std::exchange(request_, {}),
                    [self = shared_from_this()](ApiResponse response) { self->Respond(std::move(response)); });
  }

  // Closing with a refused body unread would reset the connection, and the client might never see why.
  void DiscardRest() {
    buffer_.clear();
    stream_.plain().async_read_some(buffer_.prepare(4096),
                                    [self = shared_from_this()](const ErrorCode& error, std::size_t) {
                                      if (!error) self->DiscardRest();
                                    });
  }

  TlsStream<boost::beast::tcp_stream> stream_;
  ApiHandler& handler_;
  // The parser's limits do not cover the lines between a body's chunks.
  boost::beast::flat_buffer buffer_{2 * kMaxHeaderBytes};
  http::request_parser<http::string_body> parser_;
  ApiRequest request_;
  http::response<http::string_body> response_;
  bool needed_ = false;
};

void HttpServer::Serve(Descriptor connection) {
  const tcp protocol = AddressOf(connection).host.find(':') == std::string::npos ? tcp::v4() : tcp::v6();
  const bool secure = tls_ && BeginsWithTls(connection);
  const auto exchange =
      std::make_shared<Exchange>(tcp::socket(loop_.control_context(), protocol, connection.Release()), handler_);
  const Action begin = [exchange, has_room = MakeRoom(), lacks_tls = tls_ && !secure] {
    if (lacks_tls)
      return exchange->Respond(
          Refusal(400, "this port speaks TLS; write its URL with https://, and give its authority with --ca-file"));
    has_room ? exchange->ReadHeader()
             : exchange->Respond(Refusal(503, fmt::format("{} requests are under way; try again", kMaxConnections)));
  };
  secure ? exchange->StartTls(tls_->ForApi(), begin) : begin();
  open_.push_back(exchange);
}

bool HttpServer::MakeRoom() {
  std::erase_if(open_, [](const std::weak_ptr<Exchange>& exchange) { return exchange.expired(); });
  while (open_.size() >= kMaxConnections) {
    const auto spare = std::ranges::find_if(open_, [](const auto& exchange) { return !exchange.lock()->needed(); });
    if (spare == open_.end()) return false;
    spare->lock()->Close();
    open_.erase(spare);
  }
  return true;
}

}  // namespace weir
