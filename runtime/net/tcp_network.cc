#include "runtime/net/tcp_network.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <deque>

#include "runtime/base/bytes.h"
#include "runtime/base/log.h"
#include "runtime/net/address.h"
#include "runtime/net/handshake.h"

namespace weir {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto kHandshakeTimeout = 10s;
constexpr auto kAcceptRetryDelay = 100ms;
// A caller that has not said who it is by the time that so many more have called is dropped.
constexpr std::size_t kMaxStrangers = 2048;
constexpr std::size_t kMaxFrameBytes = 1 << 30;
constexpr std::size_t kSizesBytes = 8;
// A link's buffer grows with its traffic, as a worker may have many that are nearly idle.
constexpr std::size_t kLeastReadBytes = 4 << 10;
constexpr std::size_t kReadBytes = 256 << 10;

class TcpLink final : public Link, public std::enable_shared_from_this<TcpLink> {
 public:
  TcpLink(tcp::socket socket, const std::string& secret, bool calling)
      : executor_(socket.get_executor()),
        socket_(std::move(socket)),
        deadline_(executor_),
        handshake_(secret, calling) {}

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
    std::string start;
    AppendRaw(start, static_cast<std::uint32_t>(header.size()));
    AppendRaw(start, static_cast<std::uint32_t>(body.size()));
    asio::post(executor_,
               [self = shared_from_this(), start = std::move(start.append(header)), body = std::move(body)]() mutable {
                 if (!self->socket_.is_open() && self->closed_) return;
                 self->queued_.push_back(std::move(start));
                 if (!body.empty()) self->queued_.push_back(std::move(body));
                 self->WriteQueued();
               });
  }

  void DropIfStranger() {
    if (!established_) Fail("too many others have called");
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

    template <typename Result>
    void operator()(const ErrorCode& error, const Result& result) const {
      if (error) return self->Fail(error == asio::error::eof ? "the connection closed" : error.message());
      if (!self->closed_) next(result);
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
    asio::async_write(socket_, asio::buffer(sending_[0]), Then([this, their_bytes, next](std::size_t) {
                        sending_.clear();
                        received_.resize(their_bytes);
                        asio::async_read(socket_, asio::buffer(received_), Then([next](std::size_t) { next(); }));
                      }));
  }

  void Greet() {
    ErrorCode ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    Exchange(handshake_.greeting(), Handshake::kGreetingBytes, [this] {
      const std::optional<std::string> proof = handshake_.Answer(received_);
      if (!proof) return Fail("the other end is not this version of Weir");
      Exchange(*proof, Handshake::kProofBytes, [this] { Establish(); });
    });
  }

  void Establish() {
    if (!handshake_.Verify(received_)) {
      if (accept_) LogWarning("refused a connection that has another token");
      return Fail("the other end has another token");
    }
    established_ = true;
    deadline_.cancel();
    if (accept_) events_ = accept_(shared_from_this());
    received_.resize(kLeastReadBytes);
    WriteQueued();
    ReadMore();
  }

  void WriteQueued() {
    if (!established_ || !sending_.empty() || queued_.empty()) return;
    sending_.swap(queued_);
    std::vector<asio::const_buffer> buffers;
    buffers.reserve(sending_.size());
    for (const std::string& piece : sending_) buffers.emplace_back(piece.data(), piece.size());
    asio::async_write(socket_, buffers, Then([this](std::size_t) {
                        sending_.clear();
                        WriteQueued();
                      }));
  }

  void ReadMore() {
    socket_.async_read_some(asio::buffer(received_) + filled_, Then([this](std::size_t count) {
                              filled_ += count;
                              if (filled_ == received_.size() && filled_ < kReadBytes) received_.resize(2 * filled_);
                              DeliverFrames();
                              if (!closed_) ReadMore();
                            }));
  }

  void DeliverFrames() {
    std::string_view rest(received_.data(), filled_);
    std::size_t needed = kSizesBytes;
    while (!closed_ && rest.size() >= kSizesBytes) {
      const std::size_t header = Load<std::uint32_t>(rest.data());
      const std::size_t body = Load<std::uint32_t>(rest.data() + 4);
      if (header + body > kMaxFrameBytes) return Fail("a frame is over the limit of 1 GiB");
      needed = kSizesBytes + header + body;
      if (rest.size() < needed) break;
      events_.frame(std::string(rest.substr(kSizesBytes, header)), rest.substr(kSizesBytes + header, body));
      rest.remove_prefix(needed);
    }
    if (rest.size() < filled_) std::memmove(received_.data(), rest.data(), rest.size());
    filled_ = rest.size();
    if (needed > received_.size()) received_.resize(needed);
  }

  void Fail(const std::string& reason) {
    const LinkEvents events = std::move(events_);
    Shut();
    if (!std::exchange(closed_, true) && events.closed) events.closed(reason);
  }

  void Shut() {
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
    deadline_.cancel();
    events_ = {};
    queued_.clear();
  }

  const asio::any_io_executor executor_;
  tcp::socket socket_;
  asio::steady_timer deadline_;
  Handshake handshake_;
  LinkAcceptor accept_;
  LinkEvents events_;
  bool established_ = false;
  bool closed_ = false;
  std::vector<std::string> queued_;
  std::vector<std::string> sending_;
  std::string received_;
  std::size_t filled_ = 0;
};

struct Listener : std::enable_shared_from_this<Listener> {
  explicit Listener(asio::io_context& context) : acceptor(context), pause(context) {}

  void AcceptNext() {
    acceptor.async_accept([self = shared_from_this()](const ErrorCode& error, tcp::socket socket) {
      if (!error) {
        // Not make_shared, as the weak pointers would keep the memory of all that have gone.
        self->Answer(std::make_unique<TcpLink>(std::move(socket), self->secret, false));
        return self->AcceptNext();
      }
      LogWarning("cannot accept a connection: {}", error.message());
      self->pause.expires_after(kAcceptRetryDelay);
      self->pause.async_wait([self](const ErrorCode&) { self->AcceptNext(); });
    });
  }

  void Answer(const std::shared_ptr<TcpLink>& link) {
    link->Answer(accept, accept_other);
    callers.push_back(link);
    if (callers.size() <= kMaxStrangers) return;
    if (const std::shared_ptr<TcpLink> oldest = callers.front().lock()) oldest->DropIfStranger();
    callers.pop_front();
  }

  tcp::acceptor acceptor;
  asio::steady_timer pause;
  std::string secret;
  LinkAcceptor accept;
  TcpNetwork::OtherAcceptor accept_other;
  std::deque<std::weak_ptr<TcpLink>> callers;
};

}  // namespace

std::shared_ptr<Link> TcpNetwork::Connect(const std::string& address, LinkEvents events) {
  auto link = std::make_shared<TcpLink>(tcp::socket(loop_.control_context()), secret_, true);
  link->Dial(Address::Parse(address), std::move(events));
  return link;
}

std::string TcpNetwork::Listen(const std::string& address, LinkAcceptor accept) {
  Descriptor listener = ListenOn(Address::Parse(address));
  const Address bound = AddressOf(listener);
  Serve(std::move(listener), std::move(accept), nullptr);
  return bound.ToString();
}

void TcpNetwork::Serve(Descriptor listener, LinkAcceptor accept, OtherAcceptor accept_other) {
  auto serving = std::make_shared<Listener>(loop_.control_context());
  const tcp protocol = AddressOf(listener).host.find(':') == std::string::npos ? tcp::v4() : tcp::v6();
  serving->acceptor.assign(protocol, listener.Release());
  serving->secret = secret_;
  serving->accept = std::move(accept);
  serving->accept_other = std::move(accept_other);
  serving->AcceptNext();
}

}  // namespace weir
