#include "frontends/onnx/file/tensor_reader.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <string>
#include <type_traits>

#include "frontends/onnx/file/wire.h"
#include "frontends/onnx/source.h"

namespace mxc::from_onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

std::uint64_t byte_size(DType dtype, const Extents& shape) {
  return checked_multiply(element_count(shape), byte_width(dtype));
}

void check_size(DType dtype, const Extents& shape, std::uint64_t size) {
  require(size == byte_size(dtype, shape), "it has {} bytes of data, but {} takes {}", size,
          TensorType{.dtype = dtype, .shape = to_shape(shape)}, byte_size(dtype, shape));
}

// Data that is misaligned has to be copied, and so do bools, of which any non-zero byte is true.
// That is put off until the elements are needed, and the file's pages are dropped afterwards.
Constant map_constant(DType dtype, const Extents& shape,
                      const std::shared_ptr<const MappedFile>& file, std::uint64_t offset) {
  if (dtype != DType::kBool && offset % byte_width(dtype) == 0) {
    return Tensor::map(dtype, shape, file, offset);
  }
  const auto copy = [=] {
    return dtype == DType::kBool ? Tensor::map(DType::kU8, shape, file, offset).cast(dtype)
                                 : Tensor::map(dtype, shape, file, offset);
  };
  if (element_count(shape) <= Constant::kSmallSize) {
    return copy();
  }
  return Constant::deferred(dtype, shape, [=] {
    Tensor tensor = copy();
    file->release(file->bytes().subspan(offset, tensor.byte_size()));
    return tensor;
  });
}

// The repeated field that holds elements of type T.
template <typename T>
const auto& typed_field(const onnx::TensorProto& tensor) {
  if constexpr (std::is_same_v<T, float>) {
    return tensor.float_data();
  } else if constexpr (std::is_same_v<T, double>) {
    return tensor.double_data();
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return tensor.int64_data();
  } else if constexpr (std::is_same_v<T, std::uint32_t> || std::is_same_v<T, std::uint64_t>) {
    return tensor.uint64_data();
  } else {
    return tensor.int32_data();
  }
}

Tensor read_typed_field(const onnx::TensorProto& tensor, DType dtype, const Extents& shape) {
  return visit_dtype(dtype, [&]<typename T> {
    const auto& field = typed_field<T>(tensor);
    require(field.size() == element_count(shape), "it has {} elements, but its shape takes {}",
            field.size(), element_count(shape));
    // A 16-bit float is stored as its bits.
    using Stored = std::conditional_t<std::is_class_v<T>, std::uint16_t, T>;
    Tensor result(dtype, shape);
    std::ranges::transform(field, reinterpret_cast<Stored*>(result.mutable_data()),
                           [](auto element) { return static_cast<Stored>(element); });
    return result;
  });
}

std::uint64_t parse_count(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  require(error == std::errc{} && end == text.data() + text.size(),
          "its external data's {} is {}, which is no number of bytes", entry.key(), quote(text));
  return count;
}

}  // namespace

Constant TensorReader::read(const onnx::TensorProto& tensor) {
  const DType dtype = to_dtype(tensor.data_type());
  const Extents shape(tensor.dims().begin(), tensor.dims().end());
  require(std::ssize(shape) <= kMaxRank, "it has {} axes; the limit is {}", shape.size(), kMaxRank);
  require(!tensor.has_segment(), "tensors in segments are not supported");
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    return read_external(tensor, dtype, shape);
  }
  if (!tensor.has_raw_data()) {
    return read_typed_field(tensor, dtype, shape);
  }
  invariant(file_ != nullptr, "raw data must be in a file");
  const Place place = raw_data_place(tensor);
  check_size(dtype, shape, place.size);
  return map_constant(dtype, shape, file_, place.offset);
}

Constant TensorReader::read_external(const onnx::TensorProto& tensor, DType dtype,
                                     const Extents& shape) {
  std::string location;
  std::uint64_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") {
      location = entry.value();
    } else if (entry.key() == "offset") {
      offset = parse_count(entry);
    } else if (entry.key() == "length") {
      check_size(dtype, shape, parse_count(entry));
    }
  }
  const std::shared_ptr<const MappedFile> file = data_files_.open(location);
  const std::uint64_t available = file->bytes().size();
  const std::uint64_t size = byte_size(dtype, shape);
  require(offset <= available && size <= available - offset,
          "the data file {} is cut short: it has {} bytes, and {} are needed from offset {}",
          quote(file->path().string()), available, size, offset);
  return map_constant(dtype, shape, file, offset);
}

}  // namespace mxc::from_onnx
