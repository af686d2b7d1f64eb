#pragma once

#include <boost/asio/ssl/stream.hpp>
#include <optional>

#include "runtime/net/tls.h"

namespace weir {

/// An Asio stream that is plain until StartTls.
template <typename Plain>
class TlsStream {
 public:
  using executor_type = typename Plain::executor_type;

  explicit TlsStream(Plain plain) : plain_(std::move(plain)) {}
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;

  Plain& plain() { return plain_; }

  template <typename Handler>
  void StartTls(TlsContext context, bool calling, Handler done) {
    using Role = boost::asio::ssl::stream_base;
    context_ = std::move(context);
    tls_.emplace(plain_, *context_).async_handshake(calling ? Role::client : Role::server, std::move(done));
  }

  /// Why the other end's certificate was refused, or null.
  const char* CertificateFault() {
    const long result = tls_ ? SSL_get_verify_result(tls_->native_handle()) : X509_V_OK;
    return result != X509_V_OK ? X509_verify_cert_error_string(result) : nullptr;
  }

  executor_type get_executor() { return plain_.get_executor(); }

  template <typename Buffers, typename Handler>
  void async_read_some(const Buffers& buffers, Handler&& done) {
    tls_ ? tls_->async_read_some(buffers, std::forward<Handler>(done))
         : plain_.async_read_some(buffers, std::forward<Handler>(done));
  }

  template <typename Buffers, typename Handler>
  void async_write_some(const Buffers& buffers, Handler&& done) {
    tls_ ? tls_->async_write_some(buffers, std::forward<Handler>(done))
         : plain_.async_write_some(buffers, std::forward<Handler>(done));
  }

 private:
  Plain plain_;
  TlsContext context_;
  std::optional<boost::asio::ssl::stream<Plain&>> tls_;
};

}  // namespace weir
