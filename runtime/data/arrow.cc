#include "runtime/data/arrow.h"

#include <algorithm>
#include <array>
#include <deque>

#include "runtime/base/text.h"
#include "runtime/data/decimal.h"

namespace weir {
namespace {

constexpr std::int64_t kNullable = 2;

// In the order of TypeKind. A decimal's is followed by its digits, and a timestamp's by its zone.
constexpr std::array<std::string_view, 14> kFormats{"n", "b",   "i",    "l",   "d:", "g",  "u",
                                                    "z", "tdD", "tsu:", "tDu", "+l", "+m", "+s"};

// What an exported structure points into.
template <typename Structure>
struct Parts {
  std::deque<HeldArrow<Structure>> children;
  std::vector<Structure*> pointers;
  std::array<std::string, 2> texts;
  std::vector<const void*> buffers;
  ColumnPtr owner;

  static Parts& Of(Structure& structure) {
    auto* parts = new Parts;
    structure = {.release = Release, .private_data = parts};
    return *parts;
  }

  Structure& AddChild(Structure& parent) {
    pointers.push_back(&children.emplace_back());
    parent.n_children = std::ssize(pointers);
    parent.children = pointers.data();
    return children.back();
  }

  static void Release(Structure* structure) {
    delete static_cast<Parts*>(structure->private_data);
    structure->release = nullptr;
  }
};

void ExportField(const Field& field, ArrowSchema& into, bool is_nullable = true) {
  auto& parts = Parts<ArrowSchema>::Of(into);
  const Type& type = field.type;
  parts.texts = {field.name, std::string(kFormats[static_cast<std::size_t>(type.kind())])};
  if (type.kind() == TypeKind::kDecimal) parts.texts[1] += fmt::format("{},{}", type.precision(), type.scale());
  if (type.kind() == TypeKind::kTimestamp) parts.texts[1] += "UTC";
  into.name = parts.texts[0].c_str();
  into.format = parts.texts[1].c_str();
  into.flags = is_nullable ? kNullable : 0;
  if (type.kind() == TypeKind::kArray) return ExportField({"element", type.children()[0].type}, parts.AddChild(into));
  if (type.kind() == TypeKind::kMap) {
    ExportField({"entries", Type::Row({{"key", TypeKind::kString}, {"value", type.children()[1].type}})},
                parts.AddChild(into), false);
    into.children[0]->children[0]->flags = 0;
    return;
  }
  for (const Field& child : type.children()) ExportField(child, parts.AddChild(into));
}

template <typename Test>
std::string BitsOf(std::size_t count, Test is_set) {
  std::string bits((count + 7) / 8, '\0');
  for (std::size_t i = 0; i < count; ++i) bits[i / 8] = static_cast<char>(bits[i / 8] | (is_set(i) ? 1 << (i % 8) : 0));
  return bits;
}

Parts<ArrowArray>& StartStruct(std::size_t rows, ArrowArray& into) {
  auto& parts = Parts<ArrowArray>::Of(into);
  parts.buffers.reserve(3);
  parts.buffers.push_back(nullptr);
  into.length = static_cast<std::int64_t>(rows);
  into.n_buffers = 1;
  into.buffers = parts.buffers.data();
  return parts;
}

void ExportColumn(const ColumnPtr& owner, const Column& column, ArrowArray& into) {
  auto& parts = StartStruct(column.size(), into);
  const Type& type = column.type();
  parts.owner = owner;
  if (column.MayHaveNulls()) {
    parts.texts[0] = BitsOf(column.size(), [&](std::size_t row) { return !column.IsNull(row); });
    parts.buffers[0] = parts.texts[0].data();
    into.null_count = -1;
  }
  if (type.kind() == TypeKind::kBoolean)
    parts.texts[1] = BitsOf(column.size(), [&](std::size_t row) { return column.IsTrue(row); });
  if (type.Width() == 0 && type.kind() != TypeKind::kRow) parts.buffers.push_back(column.offsets());
  if (!type.IsNested())
    parts.buffers.push_back(type.kind() == TypeKind::kBoolean || column.bytes().empty() ? parts.texts[1].data()
                                                                                        : column.bytes().data());
  into.n_buffers = std::ssize(parts.buffers);
  ArrowArray& parent = type.kind() == TypeKind::kMap ? parts.AddChild(into) : into;
  auto& parents_parts = type.kind() == TypeKind::kMap ? StartStruct(column.child(0).size(), parent) : parts;
  for (std::size_t i = 0; i < type.children().size(); ++i)
    ExportColumn(owner, column.child(i), parents_parts.AddChild(parent));
}

bool BitAt(const void* bits, std::int64_t index) {
  return (static_cast<const std::uint8_t*>(bits)[index / 8] >> (index % 8) & 1) != 0;
}

// `first` counts from the array's own offset.
void AppendRange(const ArrowArray& array, std::int64_t first, std::int64_t count, Column& into) {
  const Type& type = into.type();
  const std::int64_t begin = array.offset + first;
  const auto is_null = [&](std::int64_t at) {
    return type == TypeKind::kNull || (array.buffers[0] != nullptr && !BitAt(array.buffers[0], at));
  };
  if (type.Width() > 1) {
    const std::size_t had = into.size();
    VisitFixedWidth(type, [&]<typename T>(T) {
      if (count > 0)
        std::memcpy(into.Extend<T>(count), static_cast<const char*>(array.buffers[1]) + begin * sizeof(T),
                    count * sizeof(T));
    });
    for (std::int64_t i = 0; array.null_count != 0 && i < count; ++i) {
      if (is_null(begin + i)) into.SetNull(had + i);
    }
    return;
  }
  for (std::int64_t at = begin; at < begin + count; ++at) {
    if (is_null(at)) {
      into.AppendNull();
    } else if (type.kind() == TypeKind::kBoolean) {
      into.Append<std::uint8_t>(BitAt(array.buffers[1], at) ? 1 : 0);
    } else if (type.kind() == TypeKind::kRow) {
      for (std::int64_t i = 0; i < array.n_children; ++i) AppendRange(*array.children[i], at, 1, into.child(i));
      into.CloseNested();
    } else {
      const auto* offsets = static_cast<const std::int32_t*>(array.buffers[1]) + at;
      const std::int32_t size = offsets[1] - offsets[0];
      if (type.IsVariableWidth())
        into.Append(std::string_view(static_cast<const char*>(array.buffers[2]) + offsets[0], size));
      if (type.kind() == TypeKind::kArray) AppendRange(*array.children[0], offsets[0], size, into.child(0));
      for (std::size_t i = 0; type.kind() == TypeKind::kMap && i < 2; ++i)
        AppendRange(*array.children[0]->children[i], array.children[0]->offset + offsets[0], size, into.child(i));
      if (type.IsNested()) into.CloseNested();
    }
  }
}

}  // namespace

void ExportSchema(const Schema& schema, ArrowSchema& into) { ExportField({"", Type::Row(schema)}, into, false); }

void ExportBatch(const Batch& batch, ArrowArray& into) {
  auto& parts = StartStruct(batch.rows, into);
  for (const ColumnPtr& column : batch.columns) ExportColumn(column, *column, parts.AddChild(into));
}

Type ImportType(const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  const auto* found = std::ranges::find_if(kFormats, [&](std::string_view known) {
    return known.ends_with(':') ? format.starts_with(known) : format == known;
  });
  int precision = 0;
  int scale = 0;
  const bool is_odd_decimal =
      format.starts_with("d:") && (std::sscanf(schema.format, "d:%d,%d", &precision, &scale) != 2 ||
                                   std::ranges::count(format, ',') != 1 || scale < 0 || scale > precision);
  if (found == kFormats.end() || schema.dictionary != nullptr || is_odd_decimal)
    Throw(Fault::kPermanent, "{} is of a type that Weir lacks (Arrow's {})", Quote(schema.name), Quote(format));
  const auto kind = static_cast<TypeKind>(found - kFormats.begin());
  Schema children;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
    children.push_back({RepairUtf8(child->name), ImportType(*child)});
  return kind == TypeKind::kDecimal ? Type::Decimal(precision, scale)
         : kind == TypeKind::kArray ? Type::Array(children[0].type)
         : kind == TypeKind::kMap   ? Type::Map(children[0].type.children()[1].type)
         : kind == TypeKind::kRow   ? Type::Row(children)
                                    : Type(kind);
}

Column ImportColumn(const ArrowSchema& schema, const ArrowArray& array) {
  Column column(ImportType(schema));
  AppendRange(array, 0, array.length, column);
  return column;
}

}  // namespace weir
