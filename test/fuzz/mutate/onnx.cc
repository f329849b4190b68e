// It works on protobuf's wire format, so that it can also write what the library would not.
#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "test/fuzz/mutate/mutators.h"

namespace mxc::fuzz {
namespace {

// The messages of onnx.proto. The children of kPacked are integers without tags.
enum class Type : std::uint8_t {
  kNone,
  kModel,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kValue,
  kType,
  kTensorType,
  kShape,
  kFunction,
  kFlat,  // It holds no other message.
  kPacked,
};

// A field of the schema.
struct Slot {
  bool operator==(const Slot&) const = default;

  Type owner = Type::kNone;
  std::uint64_t number = 0;
};

constexpr Slot slot(Type owner, std::uint64_t number) { return {.owner = owner, .number = number}; }

using enum Type;
constexpr auto kMessages = std::to_array<std::pair<Slot, Type>>({
    {slot(kModel, 7), kGraph},         {slot(kModel, 8), kFlat},
    {slot(kModel, 14), kFlat},         {slot(kModel, 25), kFunction},
    {slot(kGraph, 1), kNode},          {slot(kGraph, 5), kTensor},
    {slot(kGraph, 11), kValue},        {slot(kGraph, 12), kValue},
    {slot(kGraph, 13), kValue},        {slot(kNode, 5), kAttribute},
    {slot(kAttribute, 5), kTensor},    {slot(kAttribute, 6), kGraph},
    {slot(kTensor, 5), kPacked},       {slot(kTensor, 7), kPacked},
    {slot(kTensor, 11), kPacked},      {slot(kTensor, 13), kFlat},
    {slot(kValue, 2), kType},          {slot(kType, 1), kTensorType},
    {slot(kTensorType, 2), kShape},    {slot(kShape, 1), kFlat},
    {slot(kFunction, 7), kNode},       {slot(kFunction, 9), kFlat},
    {slot(kFunction, 11), kAttribute},
});
constexpr std::array kNames = {slot(kNode, 2), slot(kTensor, 8), slot(kValue, 1),
                               slot(kAttribute, 1)};
constexpr Slot kNodeInput = slot(kNode, 1);
constexpr Slot kFloatData = slot(kTensor, 4);
constexpr Slot kRawData = slot(kTensor, 9);
// A change in these is ignored, or refused at once.
constexpr std::array kDull = {slot(kModel, 1), slot(kGraph, 2), slot(kNode, 3), slot(kNode, 7),
                              slot(kAttribute, 20)};

constexpr int kMaxDepth = 40;
enum class Wire : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  bool is_name() const { return std::ranges::count(kNames, slot) != 0; }

  Slot slot;
  Wire wire = Wire::kBytes;
  Type type = kNone;  // Of a message, whose payload is its children.
  std::uint64_t integer = 0;
  std::string bytes;
  std::vector<Field> children;
};

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80U) {
      return value;
    }
  }
  return std::nullopt;
}

std::optional<Field> take_field(std::string_view& bytes, Type owner) {
  const std::optional<std::uint64_t> tag = owner == kPacked ? 0 : take_varint(bytes);
  if (!tag) {
    return std::nullopt;
  }
  Field field{.slot = slot(owner, *tag >> 3U), .wire = static_cast<Wire>(*tag & 7U)};
  const bool is_fixed = field.wire == Wire::kFixed32 || field.wire == Wire::kFixed64;
  const std::uint64_t width = field.wire == Wire::kFixed32 ? 4 : 8;
  const std::optional<std::uint64_t> number = is_fixed ? width : take_varint(bytes);
  if (!number || (field.wire != Wire::kVarint && *number > bytes.size())) {
    return std::nullopt;
  }
  if (field.wire == Wire::kVarint) {
    field.integer = *number;
  } else {
    field.bytes = bytes.substr(0, *number);
    bytes.remove_prefix(*number);
  }
  return field;
}

// Turns the bytes into children, unless they are malformed.
void parse(Field& message, Type type, int depth) {
  std::vector<Field> children;
  for (std::string_view bytes = message.bytes; !bytes.empty();) {
    std::optional<Field> field = take_field(bytes, type);
    if (!field) {
      return;
    }
    const auto* known = std::ranges::find(kMessages, field->slot, &std::pair<Slot, Type>::first);
    if (known != kMessages.end() && field->wire == Wire::kBytes && depth < kMaxDepth) {
      parse(*field, known->second, depth + 1);
    }
    children.push_back(std::move(*field));
  }
  message.type = type;
  message.bytes.clear();
  message.children = std::move(children);
}

void append_varint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80U; value >>= 7U) {
    bytes += static_cast<char>(value | 0x80U);
  }
  bytes += static_cast<char>(value);
}

std::string payload_of(const Field& message) {
  std::string bytes = message.bytes;
  for (const Field& field : message.children) {
    if (message.type != kPacked) {
      append_varint(bytes, (field.slot.number << 3U) | static_cast<unsigned>(field.wire));
    }
    const std::string payload = payload_of(field);
    if (field.wire != Wire::kFixed32 && field.wire != Wire::kFixed64) {
      append_varint(bytes, field.wire == Wire::kVarint ? field.integer : payload.size());
    }
    bytes += payload;
  }
  return bytes;
}

class Model {
 public:
  explicit Model(std::string_view bytes) : root_{.bytes = std::string(bytes)} {
    parse(root_, kModel, 0);
  }

  std::string bytes() const { return payload_of(root_); }

  // Null if no field is wanted.
  template <typename Predicate>
  Field* pick(Chance& chance, const Predicate& is_wanted) {
    std::vector<Field*> fields = {&root_};
    for (std::size_t index = 0; index < fields.size(); ++index) {
      for (Field& child : fields[index]->children) {
        fields.push_back(&child);
      }
    }
    std::erase_if(fields, [&](const Field* field) { return !is_wanted(*field); });
    return fields.empty() ? nullptr : chance.pick(fields);
  }

 private:
  Field root_;
};

// The other message's contents under this one's name, so that what refers to it still does.
void take_contents(Field& message, const Field& other) {
  std::erase_if(message.children, [](const Field& field) { return !field.is_name(); });
  std::ranges::remove_copy_if(other.children, std::back_inserter(message.children),
                              &Field::is_name);
}

void change_elements(std::string& bytes, bool are_floats, Chance& chance) {
  const std::size_t width = are_floats ? sizeof(float) : sizeof(std::int64_t);
  const std::size_t offset = width * chance.below((bytes.size() / width) + 1);
  if (!are_floats) {
    chance.change_integer(bytes, offset, width);
  } else {
    bytes.replace(std::min(offset, bytes.size() - std::min(width, bytes.size())), width,
                  little_endian(std::bit_cast<std::uint32_t>(chance.real()), width));
  }
}

void change(Field& field, Model& model, Model& donor, Chance& chance) {
  const Field* other = donor.pick(chance, [&](const Field& candidate) {
    return candidate.slot == field.slot && candidate.type == field.type;
  });
  if (field.type != kNone) {
    if (other != nullptr && chance.one_in(3)) {
      take_contents(field, *other);
    } else {
      chance.change_list(field.children, other != nullptr ? other->children : std::vector<Field>());
    }
  } else if (field.wire == Wire::kVarint) {
    field.integer = chance.integer(static_cast<std::int64_t>(field.integer));
  } else if (field.wire == Wire::kFixed32 || field.slot == kFloatData || field.slot == kRawData) {
    change_elements(field.bytes, field.slot != kRawData || chance.one_in(2), chance);
  } else if (field.slot == kNodeInput) {
    const Field* name = model.pick(chance, [](const Field& any) { return any.is_name(); });
    field.bytes = name == nullptr || chance.one_in(6) ? "" : name->bytes;
  } else if (other != nullptr && other->bytes != field.bytes) {
    field.bytes = other->bytes;
  } else {
    chance.scramble(field.bytes);
  }
}

}  // namespace

std::string mutate_onnx(std::string_view file, std::string_view donor, Chance& chance) {
  if (chance.one_in(12)) {
    std::string bytes(file);
    chance.scramble(bytes);
    return bytes;
  }
  Model model(file);
  Model other(donor);
  const bool takes_all = chance.one_in(8);
  // The root is always a candidate.
  Field* field = model.pick(chance, [&](const Field& candidate) {
    return takes_all || (!candidate.is_name() && std::ranges::count(kDull, candidate.slot) == 0);
  });
  change(*field, model, other, chance);
  return model.bytes();
}

}  // namespace mxc::fuzz
