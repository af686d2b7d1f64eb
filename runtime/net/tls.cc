#include "runtime/net/tls.h"

#include <sys/stat.h>
#include <unistd.h>

#include <boost/asio/ssl/context.hpp>

#include "runtime/base/error.h"
#include "runtime/base/log.h"

namespace weir {
namespace {

namespace ssl = boost::asio::ssl;

void Check(int result, const std::string& file, std::string_view what) {
  if (result == 1) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  if (access(file.c_str(), R_OK) != 0) reason = std::strerror(errno);
  Throw(Fault::kInvalid, "cannot use {} as {}: {}", file, what, reason != nullptr ? reason : "it is not PEM");
}

TlsContext NewContext(const TlsFiles& files) {
  auto context = std::make_shared<ssl::context>(ssl::context::tls);
  SSL_CTX* const own = context->native_handle();
  SSL_CTX_set_min_proto_version(own, TLS1_2_VERSION);
  SSL_CTX_set_options(own, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(own, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(own, 0);
  // By default it would ask the terminal.
  SSL_CTX_set_default_passwd_cb(own, [](char*, int, int, void*) { return 0; });
  Check(SSL_CTX_use_certificate_chain_file(own, files.certificate.c_str()), files.certificate, "a certificate");
  const std::string key = "the key, with no password, of " + files.certificate;
  Check(SSL_CTX_use_PrivateKey_file(own, files.key.c_str(), SSL_FILETYPE_PEM), files.key, key);
  Check(SSL_CTX_check_private_key(own), files.key, key);
  return context;
}

// Peers would refuse it, and their messages could not name the file.
void CheckOwnCertificate(SSL_CTX* context, const TlsFiles& files) {
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context, static_cast<void*>(&chain));
  for (const int purpose : {X509_PURPOSE_SSL_SERVER, X509_PURPOSE_SSL_CLIENT}) {
    const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> trial(X509_STORE_CTX_new(),
                                                                                X509_STORE_CTX_free);
    X509_STORE_CTX_init(trial.get(), SSL_CTX_get_cert_store(context), SSL_CTX_get0_certificate(context), chain);
    X509_STORE_CTX_set_purpose(trial.get(), purpose);
    if (X509_verify_cert(trial.get()) == 1) continue;
    Throw(Fault::kInvalid, "{} must be signed by {}, for servers and for clients: {}", files.certificate,
          files.authority, X509_verify_cert_error_string(X509_STORE_CTX_get_error(trial.get())));
  }
}

}  // namespace

Tls::Tls(const std::string& folder) : files_(folder), stamp_(Stamp()) { Load(); }

TlsContext Tls::ForLinks() {
  Refresh();
  return links_;
}

TlsContext Tls::ForApi() {
  Refresh();
  return api_;
}

std::string Tls::Stamp() const {
  std::string stamp;
  for (const std::string* file : {&files_.authority, &files_.certificate, &files_.key}) {
    struct stat status{};
    stat(file->c_str(), &status);
    stamp += fmt::format("{} {} {} {} ", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return stamp;
}

void Tls::Load() {
  TlsContext links = NewContext(files_);
  Check(SSL_CTX_load_verify_file(links->native_handle(), files_.authority.c_str()), files_.authority, "an authority");
  CheckOwnCertificate(links->native_handle(), files_);
  links->set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
  api_ = NewContext(files_);
  links_ = std::move(links);
}

void Tls::Refresh() {
  if (const std::string stamp = Stamp(); std::exchange(stamp_, stamp) == stamp) return;
  try {
    Load();
    LogInfo("read the new {}", files_.certificate);
  } catch (const Error& error) {
    LogWarning("keeping the earlier certificates: {}", error.what());
  }
}

}  // namespace weir
