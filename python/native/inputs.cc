#include "python/native/inputs.h"

#include <string_view>
#include <utility>

#include "python/native/dtypes.h"

namespace mxc::python {
namespace {

namespace nb = nanobind;

// DLPack's name for CUDA's legacy default stream, since 0 would be ambiguous.
constexpr std::uintptr_t kDefaultStream = 1;

// The format is that of Python's struct module; the machine is little-endian.
std::optional<DType> dtype_of(const Py_buffer& buffer) {
  std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  if (format.find_first_of("@=<") == 0) {
    format.remove_prefix(1);
  }
  constexpr auto kFamilies = std::to_array<std::pair<std::string_view, DLDataTypeCode>>(
      {{"efd", kDLFloat}, {"bhilqn", kDLInt}, {"BHILQN", kDLUInt}, {"?", kDLBool}});
  for (const auto& [letters, code] : kFamilies) {
    if (format.size() == 1 && letters.find(format) != std::string_view::npos) {
      return find_dtype(code, 8 * buffer.itemsize);
    }
  }
  return std::nullopt;
}

const DLTensor& tensor_in(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* managed = static_cast<const DLManagedTensorVersioned*>(
        PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    require(managed->version.major == DLPACK_MAJOR_VERSION, "it is of DLPack {}, not {}",
            managed->version.major, DLPACK_MAJOR_VERSION);
    return managed->dl_tensor;
  }
  require(PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0, "its __dlpack__ gives no tensor");
  return static_cast<const DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"))
      ->dl_tensor;
}

bool is_cuda(int device_type) { return device_type == kDLCUDA || device_type == kDLCUDAManaged; }

Memory memory_of(const DLDevice& device, bool for_gpu) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) {
    return Memory::kHost;
  }
  require(is_cuda(device.device_type), "it is on a device of DLPack's type {}, which mxc lacks",
          static_cast<int>(device.device_type));
  require(for_gpu, "it is on a GPU, but the model runs on the CPU");
  require(device.device_id == 0, "it is on GPU {}, but mxc runs on the first that is visible",
          device.device_id);
  return Memory::kDevice;
}

}  // namespace

Inputs::~Inputs() {
  for (Py_buffer& buffer : buffers_) {
    PyBuffer_Release(&buffer);
  }
}

void Inputs::add(nb::handle value, DType wanted) {
  if (add_buffer(value)) {
    return;
  }
  try {
    // NumPy's __dlpack__ refuses all that its buffers lack.
    if (nb::hasattr(value, "__dlpack__") && !nb::hasattr(value, "__array_struct__")) {
      add_dlpack(value);
    } else {
      add_through_numpy(value, wanted);
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) {
      throw;
    }
    fail("{}", nb::str(error.value()).c_str());
  }
}

bool Inputs::add_buffer(nb::handle value) {
  if (PyObject_CheckBuffer(value.ptr()) == 0) {
    return false;
  }
  Py_buffer& buffer = buffers_.emplace_front();
  if (PyObject_GetBuffer(value.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    buffers_.pop_front();
    return false;
  }
  const std::optional<DType> dtype = dtype_of(buffer);
  if (!dtype) {
    return false;
  }
  const std::span shape(buffer.shape, buffer.ndim);
  GivenTensor tensor{.dtype = *dtype, .shape = {shape.begin(), shape.end()}, .data = buffer.buf};
  if (PyBuffer_IsContiguous(&buffer, 'C') == 0) {
    for (const Py_ssize_t bytes : std::span(buffer.strides, buffer.ndim)) {
      if (bytes % buffer.itemsize != 0) {
        return false;
      }
      tensor.strides.push_back(bytes / buffer.itemsize);
    }
  }
  tensors_.push_back(std::move(tensor));
  return true;
}

void Inputs::add_dlpack(nb::handle value) {
  const DLTensor& tensor = tensor_in(capsules_.emplace_back(export_capsule(value)));
  const std::optional<DType> dtype = find_dtype(tensor.dtype.code, tensor.dtype.bits);
  if (!dtype || tensor.dtype.lanes != 1) {
    fail("its element type (DLPack's code {}, of {} bits) is not supported", tensor.dtype.code,
         tensor.dtype.bits * tensor.dtype.lanes);
  }
  const std::span shape(tensor.shape, tensor.ndim);
  const std::span strides(tensor.strides, tensor.strides != nullptr ? tensor.ndim : 0);
  tensors_.push_back({.dtype = *dtype,
                      .shape = {shape.begin(), shape.end()},
                      .strides = {strides.begin(), strides.end()},
                      .data = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset,
                      .memory = memory_of(tensor.device, for_gpu_)});
}

// A producer that is told our stream makes it wait for the tensor.
nb::object Inputs::export_capsule(nb::handle value) const {
  // PyTorch exports a view that is still to be negated as if it were not.
  const nb::object resolved =
      nb::hasattr(value, "resolve_neg") && value.attr("is_neg")().is(nb::bool_(true))
          ? value.attr("resolve_neg")()
          : nb::borrow(value);
  nb::dict keywords;
  if (for_gpu_ && is_cuda(nb::cast<int>(nb::int_(value.attr("__dlpack_device__")()[0])))) {
    keywords["stream"] = stream_ != 0 ? stream_ : kDefaultStream;
  }
  const nb::object to_capsule = resolved.attr("__dlpack__");
  try {
    return to_capsule(
        nb::arg("max_version") = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION),
        **keywords);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) {
      throw;
    }
    return to_capsule(**keywords);  // A producer from before DLPack 1.0.
  }
}

void Inputs::add_through_numpy(nb::handle value, DType wanted) {
  const nb::module_ arrays = nb::module_::import_("mxc._arrays");
  const nb::object array = arrays.attr("dense_array")(value, element_type(wanted).name);
  const nb::object bits = arrays.attr("bfloat16_bits")(array);
  invariant(add_buffer(bits.is_none() ? array : bits), "a dense array must have a buffer");
  if (!bits.is_none()) {
    tensors_.back().dtype = DType::kBF16;
  }
}

}  // namespace mxc::python
