#include "runtime/storage/sealed_file.h"

#include "runtime/base/bytes.h"
#include "runtime/base/hash.h"

namespace weir {
namespace {

constexpr std::string_view kMagic = "WEIR";
constexpr std::size_t kHeaderBytes = 16;

}  // namespace

void WriteSealed(Storage& storage, const std::string& path, const google::protobuf::MessageLite& message) {
  const std::string body = message.SerializeAsString();
  std::string bytes(kMagic);
  AppendRaw(bytes, kFormatVersion);
  AppendRaw(bytes, Hash(body));
  storage.WriteAtomically(path, bytes + body);
}

void ReadSealed(Storage& storage, const std::string& path, google::protobuf::MessageLite& message) {
  const std::string bytes = storage.Read(path);
  if (bytes.size() < kHeaderBytes || !bytes.starts_with(kMagic))
    Throw(Fault::kPermanent, "{} is damaged, or is not Weir's", path);
  ByteReader in(std::string_view(bytes).substr(kMagic.size()));
  if (const auto version = in.Read<std::uint32_t>(); version != kFormatVersion) {
    Throw(Fault::kPermanent, "{} is in format {}, and this Weir reads format {}", path, version, kFormatVersion);
  }
  const auto checksum = in.Read<std::uint64_t>();
  if (checksum != Hash(in.rest()) || !message.ParseFromArray(in.rest().data(), static_cast<int>(in.rest().size()))) {
    Throw(Fault::kPermanent, "{} is damaged: its checksum does not match", path);
  }
}

}  // namespace weir
