#include "coordinator/http_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "runtime/base/text.h"
#include "runtime/net/address.h"
#include "runtime/net/handshake.h"

namespace weir {
namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::seconds kTimeout(30);
constexpr std::uint64_t kMaxBodyBytes = 64 << 20;

class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, std::string token, HttpHandler handler)
      : stream_(std::move(socket)), token_(std::move(token)), handler_(std::move(handler)) {}

  void ReadHeader() {
    parser_.body_limit(kMaxBodyBytes);
    stream_.expires_after(kTimeout);
    http::async_read_header(stream_, buffer_, parser_, Then(&Exchange::ReadBody));
  }

 private:
  std::function<void(const ErrorCode&, std::size_t)> Then(void (Exchange::*next)()) {
    return [self = shared_from_this(), next](const ErrorCode& error, std::size_t) {
      if (error == http::error::body_limit)
        return self->Respond({413, R"({"error":"the request is over the limit of 64 MiB"})"});
      if (error) return self->Respond({400, R"({"error":"this is not a whole HTTP request"})"});
      ((*self).*next)();
    };
  }

  void ReadBody() {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string credentials(parser_.get()[http::field::authorization]);
    if (!EqualsIgnoringCase(credentials.substr(0, kScheme.size()), kScheme) ||
        !SecretsMatch(credentials.substr(kScheme.size()), token_)) {
      return Respond({401, R"({"error":"the token is missing or wrong; send Authorization: Bearer TOKEN"})"});
    }
    http::async_read(stream_, buffer_, parser_, Then(&Exchange::Handle));
  }

  void Handle() {
    const std::string target(parser_.get().target());
    handler_({std::string(parser_.get().method_string()), target.substr(0, target.find('?')),
              std::move(parser_.get().body())},
             [self = shared_from_this()](HttpResponse response) { self->Respond(std::move(response)); });
  }

  void Respond(HttpResponse response) {
    response_.result(response.status);
    response_.set(http::field::content_type, "application/json");
    if (response_.result() == http::status::unauthorized) response_.set(http::field::www_authenticate, "Bearer");
    response_.keep_alive(false);
    response_.body() = std::move(response.body) + "\n";
    response_.prepare_payload();
    stream_.expires_after(kTimeout);
    http::async_write(stream_, response_, [self = shared_from_this()](const ErrorCode&, std::size_t) {
      ErrorCode ignored;
      std::ignore = self->stream_.socket().shutdown(tcp::socket::shutdown_send, ignored);
      self->DiscardRest();
    });
  }

  // Closing with a refused body unread would reset the connection, and the client might never see why.
  void DiscardRest() {
    buffer_.clear();
    stream_.async_read_some(buffer_.prepare(4096), [self = shared_from_this()](const ErrorCode& error, std::size_t) {
      if (!error) self->DiscardRest();
    });
  }

  boost::beast::tcp_stream stream_;
  std::string token_;
  HttpHandler handler_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

void ServeHttp(EventLoop& loop, Descriptor connection, const std::string& token, const HttpHandler& handler) {
  const tcp protocol = AddressOf(connection).host.find(':') == std::string::npos ? tcp::v4() : tcp::v6();
  std::make_shared<Exchange>(tcp::socket(loop.control_context(), protocol, connection.Release()), token, handler)
      ->ReadHeader();
}

}  // namespace weir
