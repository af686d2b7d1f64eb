#pragma once

#include <memory>
#include <string>

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming): Asio's own name
}

namespace weir {

/// The files of a folder of certificates, named as in a Kubernetes secret.
struct TlsFiles {
  explicit TlsFiles(const std::string& folder)
      : authority(folder + "/ca.crt"), certificate(folder + "/tls.crt"), key(folder + "/tls.key") {}

  std::string authority;
  std::string certificate;
  std::string key;
};

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

/// A process's certificates. New connections get those that have replaced the files, once they fit together.
/// For the control thread.
class Tls {
 public:
  /// Throws an invalid-input error that names the file which cannot be used.
  explicit Tls(const std::string& folder);

  /// Each end must have a certificate of the folder's authority, under any name.
  TlsContext ForLinks();
  /// It asks the client for none.
  TlsContext ForApi();

 private:
  std::string Stamp() const;
  void Load();
  void Refresh();

  TlsFiles files_;
  std::string stamp_;
  TlsContext links_;
  TlsContext api_;
};

}  // namespace weir
