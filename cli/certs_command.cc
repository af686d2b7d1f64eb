#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/net/address.h"
#include "runtime/net/tls.h"

namespace weir {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr int kValidDays = 730;

void Require(bool done) {
  if (!done) throw Error(Fault::kPermanent, "OpenSSL could not make a certificate");
}

Key NewKey() {
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  Require(key != nullptr);
  return key;
}

// With no `issuer` it is its own.
Certificate Issue(const std::string& name, const Key& key, X509* issuer, const Key& issuer_key,
                  const Extensions& extensions) {
  Certificate made(X509_new(), X509_free);
  Require(made != nullptr);
  if (issuer == nullptr) issuer = made.get();
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made.get()), Hash(RandomId()) | 1);
  // From yesterday, since hosts' clocks differ.
  X509_time_adj_ex(X509_getm_notBefore(made.get()), -1, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(made.get()), kValidDays, 0, nullptr);
  X509_NAME_add_entry_by_NID(X509_get_subject_name(made.get()), NID_commonName, MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(made.get(), X509_get_subject_name(issuer));
  X509_set_pubkey(made.get(), key.get());
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made.get(), nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    Require(extension && X509_add_ext(made.get(), extension.get(), -1) == 1);
  }
  Require(X509_sign(made.get(), issuer_key.get(), EVP_sha256()) > 0);
  return made;
}

std::string AlternativeName(const std::string& host) {
  in6_addr ignored{};
  if (inet_pton(AF_INET, host.c_str(), &ignored) == 1 || inet_pton(AF_INET6, host.c_str(), &ignored) == 1)
    return "IP:" + host;
  const auto is_plain = [](char c) {
    return IsLetter(c) || IsDigit(c) || std::string_view("-._*").find(c) != std::string_view::npos;
  };
  if (host.empty() || !std::ranges::all_of(host, is_plain))
    Throw(Fault::kInvalid, "--host takes a name or an IP address with no port, not {}", Quote(host));
  return "DNS:" + host;
}

void WritePem(const std::string& path, int mode, const std::function<int(BIO*)>& write) {
  const Descriptor file = Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
  const std::unique_ptr<BIO, decltype(&BIO_free)> out(BIO_new_fd(file.get(), BIO_NOCLOSE), BIO_free);
  if (!out || write(out.get()) != 1) ThrowErrno("write", path);
}

}  // namespace

int CertsCommand(const Options& options) {
  const TlsFiles files(options.output);
  for (const std::string& path : {files.authority, files.certificate, files.key}) {
    if (std::filesystem::exists(path)) Throw(Fault::kInvalid, "{} is there already; choose another folder", path);
  }
  const Words hosts = Words{"localhost", "127.0.0.1", "::1", Advertise({"::", "0"}, "").host} + options.hosts;
  Words names;
  for (const std::string& host : hosts) names.push_back(AlternativeName(host));

  // The authority's key is not kept, so that it can never be stolen.
  const Key authority_key = NewKey();
  const Certificate authority = Issue("Weir authority " + RandomId(), authority_key, nullptr, authority_key,
                                      {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                       {NID_key_usage, "critical,keyCertSign"},
                                       {NID_subject_key_identifier, "hash"}});
  const Key key = NewKey();
  const Certificate certificate = Issue("Weir", key, authority.get(), authority_key,
                                        {{NID_basic_constraints, "critical,CA:FALSE"},
                                         {NID_key_usage, "critical,digitalSignature"},
                                         {NID_ext_key_usage, "serverAuth,clientAuth"},
                                         {NID_subject_key_identifier, "hash"},
                                         {NID_authority_key_identifier, "keyid"},
                                         {NID_subject_alt_name, Join(names, ",")}});
  std::filesystem::create_directories(options.output);
  WritePem(files.authority, 0644, [&](BIO* out) { return PEM_write_bio_X509(out, authority.get()); });
  WritePem(files.certificate, 0644, [&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
  WritePem(files.key, 0600,
           [&](BIO* out) { return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });

  options.json ? PrintJson(boost::json::object{{"folder", options.output}, {"hosts", ToJsonArray(hosts)}})
               : Print(fmt::format("Made a certificate for {}, which lasts two years.\n"
                                   "Give each coordinator and worker --tls-dir {}, and the command line --ca-file {}\n",
                                   Join(hosts), options.output, files.authority));
  return kExitDone;
}

}  // namespace weir
