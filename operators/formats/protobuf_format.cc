#include <google/protobuf/compiler/importer.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "operators/formats/binary_formats.h"
#include "runtime/base/confinement.h"
#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

namespace pb = google::protobuf;

// Only a name. Under any other, the well-known types lose their forms in JSON.
constexpr const char* kTypePrefix = "type.googleapis.com";

// Compiles the format's .proto files. With a `folder`, those that it lacks are read from there, and added to it.
class ProtoFiles final : private pb::compiler::SourceTree, private pb::compiler::MultiFileErrorCollector {
 public:
  explicit ProtoFiles(proto::Format format, std::string folder = "")
      : format_(std::move(format)), folder_(std::move(folder)) {
    const pb::LogSilencer quiet;
    database_.RecordErrorsTo(this);
    file_ = pool_.FindFileByName(format_.schemas(0).name());
    if (file_ == nullptr) Throw(Fault::kPermanent, "{}", first_error_);
    if (file_->message_type_count() == 0) Throw(Fault::kPermanent, "{} declares no message", file_->name());
  }

  const proto::Format& format() const { return format_; }
  const pb::FileDescriptor& file() const { return *file_; }
  pb::util::TypeResolver* resolver() const { return resolver_.get(); }
  static std::string UrlOf(const pb::Descriptor& message) {
    return fmt::format("{}/{}", kTypePrefix, message.full_name());
  }

  // The one that the format names, or else the first.
  const pb::Descriptor& Chosen() const {
    const std::string& name = format_.proto_message();
    const pb::Descriptor* found = name.empty() ? file_->message_type(0) : pool_.FindMessageTypeByName(name);
    if (found == nullptr) found = pool_.FindMessageTypeByName(file_->package() + "." + name);
    if (found == nullptr || found->file() != file_)
      Throw(Fault::kPermanent, "{} has no message {}", file_->name(), Quote(name));
    return *found;
  }

 private:
  pb::io::ZeroCopyInputStream* Open(const std::string& name) override {
    auto found = std::ranges::find(format_.schemas(), name, &proto::SchemaText::name);
    if (found == format_.schemas().end()) {
      if (folder_.empty() || name.starts_with("google/protobuf/")) return nullptr;
      if (!CurrentConfinement().AllowsPath(folder_ + "/" + name) || !LocalStorage()->Exists(folder_ + "/" + name))
        return nullptr;
      proto::SchemaText& added = *format_.add_schemas();
      added.set_name(name);
      added.set_text(RepairUtf8(LocalStorage()->Read(folder_ + "/" + name)));
      found = format_.schemas().end() - 1;
    }
    return new pb::io::ArrayInputStream(found->text().data(), static_cast<int>(found->text().size()));
  }

  void AddError(const std::string& name, int line, int column, const std::string& message) override {
    if (first_error_.empty())
      first_error_ =
          line < 0 ? name + ": " + message : fmt::format("{}:{}:{}: {}", name, line + 1, column + 1, message);
  }

  proto::Format format_;
  std::string folder_;
  std::string first_error_;
  pb::DescriptorPoolDatabase well_known_{*pb::DescriptorPool::generated_pool()};
  pb::compiler::SourceTreeDescriptorDatabase database_{this, &well_known_};
  pb::DescriptorPool pool_{&database_, database_.GetValidationErrorCollector()};
  std::unique_ptr<pb::util::TypeResolver> resolver_{pb::util::NewTypeResolverForDescriptorPool(kTypePrefix, &pool_)};
  const pb::FileDescriptor* file_ = nullptr;
};

// After the schema's id comes the path to the message's type: a count and the indexes, in zigzag. None means the first.
const pb::Descriptor& TakeType(const pb::FileDescriptor& file, std::string_view& message) {
  pb::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(message.data()), static_cast<int>(message.size()));
  const auto next = [&](int end) {
    std::uint32_t zigzag = 0;
    if (!in.ReadVarint32(&zigzag) || zigzag % 2 != 0 || std::cmp_greater_equal(zigzag / 2, end))
      Throw(Fault::kPermanent, "the message names a Protobuf type that its schema lacks");
    return static_cast<int>(zigzag / 2);
  };
  const int count = next(INT32_MAX);
  const pb::Descriptor* type = file.message_type(count == 0 ? 0 : next(file.message_type_count()));
  for (int depth = 1; depth < count; ++depth) type = type->nested_type(next(type->nested_type_count()));
  message.remove_prefix(in.CurrentPosition());
  return *type;
}

std::string PathTo(const pb::Descriptor& message) {
  std::vector<int> numbers;
  for (const pb::Descriptor* type = &message; type != nullptr; type = type->containing_type())
    numbers.insert(numbers.begin(), type->index());
  if (numbers == std::vector{0}) return {'\0'};
  numbers.insert(numbers.begin(), static_cast<int>(numbers.size()));
  std::string path;
  {
    pb::io::StringOutputStream bytes(&path);
    pb::io::CodedOutputStream out(&bytes);
    for (const int number : numbers) out.WriteVarint32(2 * number);
  }
  return path;
}

Transcoder MakeTranscoder(const proto::Format& format) {
  const auto files = std::make_shared<const ProtoFiles>(format);
  const auto factory = std::make_shared<pb::DynamicMessageFactory>();
  const pb::Descriptor* chosen = format.has_registry() ? nullptr : &files->Chosen();
  // Members are destroyed last to first, and the factory needs the files.
  return [held = std::pair(files, factory), chosen](std::string_view message, std::string& json) {
    const pb::Descriptor& type = chosen != nullptr ? *chosen : TakeType(held.first->file(), message);
    const pb::LogSilencer quiet;
    // The conversion alone would take a message that is cut off.
    const std::unique_ptr<pb::Message> parsed(held.second->GetPrototype(&type)->New());
    if (!parsed->ParseFromArray(message.data(), static_cast<int>(message.size())))
      Throw(Fault::kPermanent, "the message is no {}, or is cut off", type.full_name());
    pb::util::JsonPrintOptions options;
    options.preserve_proto_field_names = options.always_print_primitive_fields = true;
    const auto status = pb::util::BinaryToJsonString(held.first->resolver(), ProtoFiles::UrlOf(type),
                                                     parsed->SerializeAsString(), &json, options);
    if (!status.ok()) Throw(Fault::kPermanent, "{}: {}", type.full_name(), RepairUtf8(status.message().ToString()));
  };
}

class ProtobufEncoder final : public MessageEncoder {
 public:
  ProtobufEncoder(const proto::Format& format, Schema schema) : files_(format), schema_(std::move(schema)) {
    if (format.has_registry()) frame_ = RegisterSchema(format) + PathTo(files_.Chosen());
  }

  void Append(std::string& out, const Batch& batch, std::size_t row) override {
    std::string message;
    const auto status = pb::util::JsonToBinaryString(files_.resolver(), url_, RowToJson(schema_, batch, row), &message);
    if (!status.ok())
      Throw(Fault::kPermanent, "it is no {}: {}", files_.Chosen().full_name(), status.message().ToString());
    out.append(frame_).append(message);
  }

 private:
  const ProtoFiles files_;
  const Schema schema_;
  const std::string url_ = ProtoFiles::UrlOf(files_.Chosen());
  std::string frame_;
};

}  // namespace

std::unique_ptr<MessageDecoder> MakeProtobufDecoder(const proto::Source& source, const proto::Format& format) {
  return MakeTranscodingDecoder(source, format, MakeTranscoder);
}

std::unique_ptr<MessageEncoder> MakeProtobufEncoder(const proto::Format& format, const Schema& schema) {
  return std::make_unique<ProtobufEncoder>(format, schema);
}

void LoadProtoFile(const std::string& path, const Schema& written, proto::Format& format) {
  proto::SchemaText& first = *format.add_schemas();
  first.set_name(NameOf(path));
  first.set_text(RepairUtf8(LocalStorage()->Read(path)));
  const ProtoFiles files(format, FolderOf(path));
  const pb::Descriptor& message = files.Chosen();
  for (const Field& column : written) {
    if (message.FindFieldByName(column.name) == nullptr)
      Throw(Fault::kPermanent, "{} has no field {}", message.full_name(), Quote(column.name));
  }
  format = files.format();
  if (!written.empty() && format.has_registry() && format.schemas_size() > 1)
    Throw(Fault::kPermanent, "a schema that a sink registers can import only Protobuf's well-known types");
}

}  // namespace weir
