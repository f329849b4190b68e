#include "compiler/data/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <utility>

namespace mxc {
namespace {

// A file is: the magic, two bytes of version, the header's length (two bytes in version 1, then
// four), the header, and the elements. The header is a Python literal such as
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderSize = 1U << 20U;
constexpr std::int64_t kHeaderAlignment = 64;

struct TypeCode {
  std::string_view code;
  DType dtype;
};
constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {.code = "b1", .dtype = DType::kBool},
    {.code = "i1", .dtype = DType::kI8},
    {.code = "i2", .dtype = DType::kI16},
    {.code = "i4", .dtype = DType::kI32},
    {.code = "i8", .dtype = DType::kI64},
    {.code = "u1", .dtype = DType::kU8},
    {.code = "u2", .dtype = DType::kU16},
    {.code = "u4", .dtype = DType::kU32},
    {.code = "u8", .dtype = DType::kU64},
    {.code = "f2", .dtype = DType::kF16},
    {.code = "f4", .dtype = DType::kF32},
    {.code = "f8", .dtype = DType::kF64},
});

struct Header {
  DType dtype = DType::kF32;
  bool big_endian = false;
  bool fortran_order = false;
  Extents shape;
};

void require_well_formed(bool holds) { require(holds, "its .npy header is malformed"); }

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The text from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t position = header.find(key);
  require_well_formed(position != std::string_view::npos);
  return skip(header.substr(position + key.size() + 1), ": ");
}

void parse_type(std::string_view text, Header& header) {
  require(!text.starts_with('['), "it is a structured array; save each field as a plain array");
  require_well_formed(text.starts_with('\'') || text.starts_with('"'));
  const std::string_view type = text.substr(1, text.find(text.front(), 1) - 1);
  const std::string_view code = skip(type, "<>|=");
  require(!code.starts_with('O'),
          "it holds pickled Python objects, which mxc never loads; save a numeric array");
  const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  require(known != kTypeCodes.end(), "its NumPy type {} is no bool, integer or float of mxc's",
          quote(type));
  header.dtype = known->dtype;
  header.big_endian = type.starts_with('>');
}

Extents parse_shape(std::string_view text) {
  require_well_formed(text.starts_with('('));
  Extents shape;
  // Python 2 wrote an L after each number.
  for (text = skip(text, "( "); !text.starts_with(')'); text = skip(text, "L, ")) {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    require_well_formed(error == std::errc() && extent >= 0);
    shape.push_back(extent);
    text.remove_prefix(end - text.data());
  }
  require(std::ssize(shape) <= kMaxRank, "it has {} axes; the limit is {}", shape.size(), kMaxRank);
  return shape;
}

Header parse_header(std::string_view text) {
  require_well_formed(text.ends_with('\n'));
  Header header;
  parse_type(value_of(text, "descr"), header);
  const std::string_view order = value_of(text, "fortran_order");
  require_well_formed(order.starts_with("True") || order.starts_with("False"));
  header.fortran_order = order.starts_with("True");
  header.shape = parse_shape(value_of(text, "shape"));
  return header;
}

// Reads the header, and takes its size off `remaining`.
Header read_header(const ByteReader& read, std::uint64_t& remaining) {
  const auto take = [&](std::size_t count) {
    require(count <= std::min<std::uint64_t>(remaining, kMaxHeaderSize), "it is no .npy array");
    std::string text(count, '\0');
    read(std::as_writable_bytes(std::span(text)));
    remaining -= count;
    return text;
  };
  require(take(kMagic.size()) == kMagic, "it is no .npy array");
  const int version = static_cast<unsigned char>(take(2).front());
  require(version >= 1 && version <= 3, "its .npy version, {}, is unknown", version);

  std::size_t length = 0;
  std::size_t shift = 0;
  for (const char byte : take(version == 1 ? 2 : 4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
  }
  return parse_header(take(length));
}

// Brings elements to the form that a Tensor promises.
void normalize(std::span<std::byte> bytes, const Header& header) {
  if (header.dtype == DType::kBool) {
    std::ranges::replace_if(
        bytes, [](std::byte byte) { return byte != std::byte{0}; }, std::byte{1});
  } else if (header.big_endian) {
    const std::size_t width = byte_width(header.dtype);
    for (std::size_t offset = 0; offset < bytes.size(); offset += width) {
      std::ranges::reverse(bytes.subspan(offset, width));
    }
  }
}

Tensor from_fortran_order(const Tensor& tensor) {
  Extents strides = dense_strides(Extents(tensor.shape().rbegin(), tensor.shape().rend()));
  std::ranges::reverse(strides);
  return tensor.strided_copy(tensor.shape(), strides);
}

}  // namespace

Tensor read_npy(const ByteReader& read, std::uint64_t size) {
  const Header header = read_header(read, size);
  const std::int64_t needed =
      checked_multiply(element_count(header.shape), byte_width(header.dtype));
  require(std::cmp_equal(needed, size), "its shape needs {} bytes of data, but it has {}", needed,
          size);

  Tensor tensor(header.dtype, header.shape);
  const std::span<std::byte> bytes(tensor.mutable_data(), size);
  read(bytes);
  normalize(bytes, header);
  return header.fortran_order ? from_fortran_order(tensor) : tensor;
}

std::string npy_header(const Tensor& tensor) {
  const auto* known = std::ranges::find(kTypeCodes, tensor.dtype(), &TypeCode::dtype);
  invariant(known != kTypeCodes.end(), "NumPy has no {}", tensor.dtype());
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 byte_width(tensor.dtype()) == 1 ? '|' : '<', known->code,
                                 fmt::join(tensor.shape(), ", "), tensor.rank() == 1 ? "," : "");
  const std::int64_t prefix_size = std::ssize(kMagic) + 4;
  text.resize(round_up(prefix_size + std::ssize(text) + 1, kHeaderAlignment) - prefix_size, ' ');
  text.back() = '\n';
  return fmt::format("{}\x01{}{}{}{}", kMagic, '\0', static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

}  // namespace mxc
