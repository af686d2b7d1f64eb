#include "runtime/net/tcp_network.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <deque>

#include "runtime/base/log.h"
#include "runtime/net/address.h"
#include "runtime/net/frames.h"
#include "runtime/net/handshake.h"
#include "runtime/net/tls_stream.h"

namespace weir {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto kHandshakeTimeout = 10s;
constexpr auto kAcceptRetryDelay = 100ms;
// Of more callers that have yet to say who they are, the oldest is dropped.
constexpr std::size_t kMaxStrangers = 2048;
// TLS takes about 100 kB for each.
constexpr std::size_t kMaxStrangersWithTls = 256;
constexpr int kUnreachableMillis = 6000;
constexpr int kProbeSeconds = 2;

// A cut cable sends no reset, and links between workers have no heartbeat.
void WatchForCuts(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, kProbeSeconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, kUnreachableMillis);
}

class TcpLink final : public Link, public std::enable_shared_from_this<TcpLink> {
 public:
  TcpLink(tcp::socket socket, const std::string& secret, std::shared_ptr<Tls> tls, bool calling)
      : executor_(socket.get_executor()),
        stream_(std::move(socket)),
        deadline_(executor_),
        tls_(std::move(tls)),
        handshake_(secret, calling, tls_ != nullptr) {}

  void Dial(const Address& address, LinkEvents events) {
    events_ = std::move(events);
    StartDeadline();
    auto resolver = std::make_shared<tcp::resolver>(executor_);
    resolver->async_resolve(address.host, address.port,
                            Then([this, resolver](const tcp::resolver::results_type& endpoints) {
                              asio::async_connect(socket_, endpoints, Then([this](const tcp::endpoint&) { Greet(); }));
                            }));
  }

  // The first byte tells a link from any other protocol.
  void Answer(const LinkAcceptor& accept, const TcpNetwork::OtherAcceptor& accept_other) {
    accept_ = accept;
    StartDeadline();
    received_.resize(1);
    socket_.async_receive(asio::buffer(received_), tcp::socket::message_peek, Then([this, accept_other](std::size_t) {
                            if (received_[0] == Handshake::kLinkMagic[0] || !accept_other) return Greet();
                            deadline_.cancel();
                            accept_other(Descriptor(socket_.release(), "a connection"));
                          }));
  }

  void Send(std::string header, std::string body) override {
    std::string start = FrameStart(header, body.size());
    asio::post(executor_, [self = shared_from_this(), start = std::move(start), body = std::move(body)]() mutable {
      if (!self->socket_.is_open() && self->closed_) return;
      self->queued_.push_back(std::move(start));
      if (!body.empty()) self->queued_.push_back(std::move(body));
      self->WriteQueued();
    });
  }

  bool established() const { return established_; }

  void Fail(const std::string& reason) {
    const LinkEvents events = std::move(events_);
    Shut();
    if (!std::exchange(closed_, true) && events.closed) events.closed(reason);
  }

  // Posted, so that it comes after the frames that were sent before it.
  void Close() override {
    closed_ = true;
    asio::post(executor_, [self = shared_from_this()] { self->Shut(); });
  }

 private:
  // A completion handler that keeps the link alive, and fails it on an error.
  template <typename Next>
  struct Continuation {
    std::shared_ptr<TcpLink> self;
    Next next;

    template <typename... Result>
    void operator()(const ErrorCode& error, const Result&... result) const {
      if (error) return self->FailWith(error);
      if (!self->closed_) next(result...);
    }
  };

  template <typename Next>
  Continuation<Next> Then(Next next) {
    return {shared_from_this(), std::move(next)};
  }

  void StartDeadline() {
    deadline_.expires_after(kHandshakeTimeout);
    deadline_.async_wait([self = shared_from_this()](const ErrorCode& error) {
      if (!error && !self->established_) self->Fail("no answer in 10 s");
    });
  }

  void Exchange(std::string ours, std::size_t their_bytes, const Action& next) {
    sending_ = {std::move(ours)};
    asio::async_write(stream_, asio::buffer(sending_[0]), Then([this, their_bytes, next](std::size_t) {
                        sending_.clear();
                        received_.resize(their_bytes);
                        asio::async_read(stream_, asio::buffer(received_), Then([next](std::size_t) { next(); }));
                      }));
  }

  void Greet() {
    ErrorCode ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    WatchForCuts(socket_.native_handle());
    Exchange(handshake_.greeting(), Handshake::kGreetingBytes, [this] {
      if (const std::optional<std::string> objection = handshake_.Objection(received_)) return Refuse(*objection);
      const auto prove = [this] {
        Exchange(handshake_.Answer(received_), Handshake::kProofBytes, [this] { Establish(); });
      };
      tls_ ? stream_.StartTls(tls_->ForLinks(), !accept_, Then(prove)) : prove();
    });
  }

  void Establish() {
    if (!handshake_.Verify(received_)) return Refuse("the other end has another token");
    established_ = true;
    deadline_.cancel();
    if (accept_) events_ = accept_(shared_from_this());
    WriteQueued();
    ReadMore();
  }

  void WriteQueued() {
    if (!established_ || !sending_.empty() || queued_.empty()) return;
    sending_.swap(queued_);
    std::vector<asio::const_buffer> buffers;
    buffers.reserve(sending_.size());
    for (const std::string& piece : sending_) buffers.emplace_back(piece.data(), piece.size());
    asio::async_write(stream_, buffers, Then([this](std::size_t) {
                        sending_.clear();
                        WriteQueued();
                      }));
  }

  void ReadMore() {
    const std::span<char> room = frames_.Room();
    stream_.async_read_some(asio::buffer(room.data(), room.size()), Then([this](std::size_t count) {
                              const auto deliver = [this](std::string_view header, std::string_view body) {
                                events_.frame(std::string(header), body);
                                return !closed_;
                              };
                              if (!frames_.Add(count, deliver)) Fail("a frame is over the limit of 1 GiB");
                              if (!closed_) ReadMore();
                            }));
  }

  void FailWith(const ErrorCode& error) {
    if (error == asio::error::eof || error == asio::ssl::error::stream_truncated) return Fail("the connection closed");
    if (const char* fault = stream_.CertificateFault())
      return Refuse(fmt::format("the other end's certificate is not trusted: {}", fault));
    error.category() == asio::error::get_ssl_category() ? Refuse("TLS failed: " + error.message())
                                                        : Fail(error.message());
  }

  // A caller tells its owner why. Where a link was accepted, there is none to tell yet.
  void Refuse(const std::string& reason) {
    ErrorCode gone;
    const tcp::endpoint other = socket_.remote_endpoint(gone);
    if (accept_ && !closed_)
      LogWarning("refused a connection from {}: {}", gone ? "elsewhere" : other.address().to_string(), reason);
    Fail(reason);
  }

  void Shut() {
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
    deadline_.cancel();
    events_ = {};
    queued_.clear();
  }

  const asio::any_io_executor executor_;
  TlsStream<tcp::socket> stream_;
  tcp::socket& socket_ = stream_.plain();
  asio::steady_timer deadline_;
  const std::shared_ptr<Tls> tls_;
  Handshake handshake_;
  LinkAcceptor accept_;
  LinkEvents events_;
  bool established_ = false;
  bool closed_ = false;
  std::vector<std::string> queued_;
  std::vector<std::string> sending_;
  std::string received_;
  FrameReader frames_;
};

struct Listener : std::enable_shared_from_this<Listener> {
  explicit Listener(asio::io_context& context) : acceptor(context), pause(context) {}

  void AcceptNext() {
    acceptor.async_accept([self = shared_from_this()](const ErrorCode& error, tcp::socket socket) {
      if (!error) {
        // Not make_shared, as the weak pointers would keep the memory of all that have gone.
        self->Answer(std::make_unique<TcpLink>(std::move(socket), self->secret, self->tls, false));
        return self->AcceptNext();
      }
      LogWarning("cannot accept a connection: {}", error.message());
      self->pause.expires_after(kAcceptRetryDelay);
      self->pause.async_wait([self](const ErrorCode&) { self->AcceptNext(); });
    });
  }

  void Answer(const std::shared_ptr<TcpLink>& link) {
    link->Answer(accept, accept_other);
    std::erase_if(strangers,
                  [](const std::weak_ptr<TcpLink>& each) { return each.expired() || each.lock()->established(); });
    strangers.push_back(link);
    if (strangers.size() <= (tls ? kMaxStrangersWithTls : kMaxStrangers)) return;
    strangers.front().lock()->Fail("too many others have called");
    strangers.pop_front();
  }

  tcp::acceptor acceptor;
  asio::steady_timer pause;
  std::string secret;
  std::shared_ptr<Tls> tls;
  LinkAcceptor accept;
  TcpNetwork::OtherAcceptor accept_other;
  std::deque<std::weak_ptr<TcpLink>> strangers;
};

}  // namespace

std::shared_ptr<Link> TcpNetwork::Connect(const std::string& address, LinkEvents events) {
  auto link = std::make_shared<TcpLink>(tcp::socket(loop_.control_context()), secret_, tls_, true);
  link->Dial(Address::Parse(address), std::move(events));
  return link;
}

void TcpNetwork::Serve(Descriptor listener, LinkAcceptor accept, OtherAcceptor accept_other) {
  auto serving = std::make_shared<Listener>(loop_.control_context());
  const tcp protocol = AddressOf(listener).host.find(':') == std::string::npos ? tcp::v4() : tcp::v6();
  serving->acceptor.assign(protocol, listener.Release());
  serving->secret = secret_;
  serving->tls = tls_;
  serving->accept = std::move(accept);
  serving->accept_other = std::move(accept_other);
  serving->AcceptNext();
}

}  // namespace weir
