#include "runtime/user/libraries.h"

#include <algorithm>
#include <filesystem>

#include "runtime/base/confinement.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

constexpr std::size_t kMaxOutputs = 100;

thread_local Libraries* current = nullptr;

// Whatever goes wrong while a job is planned is the job's fault.
template <typename Work>
auto AsInvalid(Work work) try {
  return work();
} catch (const Error& error) {
  throw Error(Fault::kInvalid, error.what());
}

Description ReadDescription(WireReader& answer) {
  Description description{.kind = RepairUtf8(answer.Text())};
  for (std::optional<Schema>& slot : description.slots) {
    const bool is_there = answer.Int() != 0;
    slot = answer.Fields();
    if (!is_there) slot.reset();
  }
  description.outputs.resize(answer.Count(kMaxOutputs));
  for (Description::Output& output : description.outputs) {
    output.name = RepairUtf8(answer.Text());
    output.schema = answer.Fields();
    for (const Field& field : output.schema) {
      if (std::ranges::count(output.schema, field.name, &Field::name) > 1)
        Throw(Fault::kPermanent, "it gives the column {} twice", Quote(field.name));
    }
    if (output.schema.empty()) throw Error(Fault::kPermanent, "it has an output without columns");
  }
  WireReader::Require(description.kind == "sink" || !description.outputs.empty());
  const std::int64_t flags = answer.Int();
  description.needs_time = (flags & 1) != 0;
  description.never_ends = (flags & 2) != 0;
  description.commits = (flags & 4) != 0;
  description.holds_back = (flags & 8) != 0;
  return description;
}

}  // namespace

Libraries::Libraries(Pairs variables) : outer_(std::exchange(current, this)), variables_(std::move(variables)) {}
Libraries::~Libraries() { current = outer_; }

Libraries& Libraries::Current() {
  if (current == nullptr) throw Error(Fault::kInvalid, "no library can be loaded here");
  return *current;
}

const NamedFunction* Libraries::FunctionNamed(const std::string& name) {
  return current != nullptr && current->named_.contains(name) ? &current->named_.at(name) : nullptr;
}

proto::UserFunction Libraries::Load(const std::string& path, const std::string& name, const Pairs& params) {
  CheckCodeIsAllowed();
  const bool is_python = path.ends_with(".py") || path.ends_with(".pickle");
  if (!is_python && !path.ends_with(".so"))
    Throw(Fault::kInvalid, "a library is a shared library (.so) or a file of Python (.py), and {} is neither",
          NameOf(path));
  if (!by_path_.contains(path)) {
    std::error_code unknown;
    std::uintmax_t bytes = std::filesystem::file_size(path, unknown);
    if (unknown && !IsS3Path(path)) Throw(Fault::kInvalid, "cannot read the library {}: {}", path, unknown.message());
    if (unknown) bytes = AsInvalid([&] { return AnyStorage()->DigestOf(path).size; });
    for (const auto& other : by_path_) bytes += other.second->size();
    if (bytes > kMaxCodeBytes)
      Throw(Fault::kInvalid, "with {}, the job's libraries are over the limit of 48 MiB; strip them", NameOf(path));
    by_path_[path] = AsInvalid([&] { return Code::Register(AnyStorage()->Read(path)); });
  }
  proto::UserFunction function;
  function.set_code(by_path_.at(path)->hash());
  function.set_language(is_python ? proto::UserFunction::PYTHON : proto::UserFunction::CPP);
  function.set_library(NameOf(path));
  function.set_name(name);
  function.set_params(ToJsonObject(params));
  function.set_variables(ToJsonObject(variables_));
  return function;
}

Host& Libraries::HostOf(const proto::UserFunction& function) {
  return hosts_.try_emplace(function.code(), function).first->second;
}

Description Libraries::Describe(const proto::UserFunction& function, const InputSlots& slots,
                                const std::vector<std::string>& kinds) {
  Description description = AsInvalid(
      [&] { return HostOf(function).Call(RequestAbout("describe", function, slots), ReadDescription, kQuickCall); });
  if (std::ranges::find(kinds, description.kind) == kinds.end()) {
    Throw(Fault::kInvalid, "{} is a function of the kind {}, and this takes one of the kind {}", function.name(),
          description.kind, Join(kinds, " or "));
  }
  return description;
}

std::string Libraries::JobOf(const std::string& path) {
  const auto read = [](WireReader& answer) { return std::string(answer.Text()); };
  return AsInvalid([&] {
    return HostOf(Load(path, "", {})).Call(WireWriter("job").Text(path).Texts(variables_), read, kQuickCall);
  });
}

void Libraries::Name(const std::string& name, const proto::UserFunction& function) {
  if (named_.contains(AsciiLower(name))) Throw(Fault::kInvalid, "there is a function {} already", Quote(name));
  const Description description = Describe(function, {}, {"scalar", "aggregate"});
  NamedFunction named{function, description.kind == "aggregate", description.slots[kMainSlot].value_or(Schema()),
                      description.outputs[0].schema[0].type};
  if (named.aggregates && named.parameters.empty())
    Throw(Fault::kInvalid, "the aggregate function {} takes no argument, and needs one", function.name());
  named_[AsciiLower(name)] = std::move(named);
}

bool Libraries::Forget(const std::string& name) { return named_.erase(AsciiLower(name)) > 0; }

CodeSet Libraries::code() const {
  CodeSet all;
  for (const auto& library : by_path_) all.push_back(library.second);
  return all;
}

}  // namespace weir
