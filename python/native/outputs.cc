#include "python/native/outputs.h"

#include <nanobind/ndarray.h>

#include <vector>

#include "python/native/dtypes.h"

namespace mxc::python {
namespace {

namespace nb = nanobind;

// What keeps an output's memory alive. On the host it is a buffer of bytes.
struct Storage {
  std::shared_ptr<std::byte> data;
  std::int64_t bytes = 0;
};

int export_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  const Storage& storage = *nb::inst_ptr<Storage>(self);
  return PyBuffer_FillInfo(buffer, self, storage.data.get(), storage.bytes, 0, flags);
}

nb::object storage_of(const OwnedTensor& tensor) {
  const std::int64_t bytes = element_count(tensor.shape) * byte_width(tensor.dtype);
  return nb::cast(
      Storage{.data = tensor.data, .bytes = tensor.memory == Memory::kHost ? bytes : 0});
}

// Looked up once, and never released.
struct Numpy {
  nb::handle ndarray;
  std::array<nb::handle, kElementTypes.size()> dtypes;
};

Numpy& numpy() {
  static Numpy objects;
  return objects;
}

nb::tuple shape_of(const OwnedTensor& tensor) {
  nb::list sizes;
  for (const std::int64_t size : tensor.shape) {
    sizes.append(size);
  }
  return nb::tuple(sizes);
}

}  // namespace

void define_outputs(nb::module_& module) {
  static const auto slots = std::to_array<PyType_Slot>(
      {{.slot = Py_bf_getbuffer, .pfunc = reinterpret_cast<void*>(export_buffer)}, {}});
  const nb::class_<Storage> storage(module, "Storage", nb::type_slots(slots.data()));

  const nb::module_ library = nb::module_::import_("numpy");
  numpy().ndarray = nb::object(library.attr("ndarray")).release();
  for (std::size_t i = 0; i < kElementTypes.size(); ++i) {
    if (kElementTypes.at(i).code != kDLBfloat) {
      numpy().dtypes.at(i) = library.attr("dtype")(kElementTypes.at(i).name).release();
    }
  }
}

nb::object to_numpy(const OwnedTensor& tensor) {
  const nb::handle dtype = numpy().dtypes.at(static_cast<std::size_t>(tensor.dtype));
  return numpy().ndarray(shape_of(tensor), dtype, storage_of(tensor));
}

nb::object to_dlpack(const OwnedTensor& tensor) {
  const ElementType& type = element_type(tensor.dtype);
  const bool on_host = tensor.memory == Memory::kHost;
  const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
  nb::ndarray<nb::array_api> exporter(tensor.data.get(), shape.size(), shape.data(),
                                      storage_of(tensor), nullptr,
                                      {.code = static_cast<std::uint8_t>(type.code),
                                       .bits = static_cast<std::uint8_t>(type.bits),
                                       .lanes = 1},
                                      on_host ? kDLCPU : kDLCUDA);
  return nb::module_::import_("mxc._tensor")
      .attr("Tensor")(type.name, shape_of(tensor), on_host ? "cpu" : "cuda", exporter.cast());
}

}  // namespace mxc::python
