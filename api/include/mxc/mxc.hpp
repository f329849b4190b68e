// The C API of mxc.h for C++17: handles release themselves, and a failure throws. What that header
// says of ownership and threads holds here too.
#ifndef MXC_MXC_HPP
#define MXC_MXC_HPP

#include <mxc/mxc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace mxc::api {

class Error : public std::runtime_error {
 public:
  Error(mxc_status status, const char* message) : std::runtime_error(message), status_(status) {}

  mxc_status status() const noexcept { return status_; }

 private:
  mxc_status status_;
};

inline void check(mxc_status status) {
  if (status != MXC_OK) {
    throw Error(status, mxc_last_error());
  }
}

// The options of the C API, at their defaults.
template <typename Fields>
struct Options : Fields {
  Options() : Fields() { this->size = sizeof(Fields); }
};
using ModelOptions = Options<mxc_model_options>;
using SessionOptions = Options<mxc_session_options>;
using RunOptions = Options<mxc_run_options>;

// C++17 has no types for MXC_F16 and MXC_BF16: fill in such a tensor by hand.
template <typename T>
constexpr mxc_dtype dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "mxc has no such element type");
  constexpr int kWidthIndex = (sizeof(T) / 2) - (sizeof(T) / 8);  // 1, 2, 4, 8 give 0, 1, 2, 3.
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return MXC_BOOL;
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) >= 4, "fill in a tensor of 16-bit floats by hand");
    return sizeof(T) == 4 ? MXC_F32 : MXC_F64;
  } else {
    return (std::is_signed_v<T> ? MXC_I8 : MXC_U8) + kWidthIndex;
  }
}

// Describes the caller's elements. If they are const, the tensor can only be an input.
template <typename T>
mxc_tensor view(T* data, const std::vector<std::int64_t>& shape,
                mxc_memory memory = MXC_HOST_MEMORY) {
  if (shape.size() > MXC_MAX_RANK) {
    throw Error(MXC_BAD_INPUT, "the shape has more than MXC_MAX_RANK axes");
  }
  mxc_tensor tensor{};
  tensor.data = const_cast<std::remove_const_t<T>*>(data);
  tensor.dtype = dtype_of<T>();
  tensor.rank = static_cast<std::int32_t>(shape.size());
  std::copy(shape.begin(), shape.end(), tensor.shape);  // NOLINT(modernize-use-ranges)
  tensor.memory = memory;
  tensor.flags = std::is_const_v<T> ? MXC_READ_ONLY : 0;
  return tensor;
}

inline mxc_tensor view(const DLManagedTensorVersioned& source) {
  mxc_tensor tensor{};
  check(mxc_tensor_from_dlpack(&source, &tensor));
  return tensor;
}

inline mxc_tensor view(const DLManagedTensor& source) {
  mxc_tensor tensor{};
  check(mxc_tensor_from_legacy_dlpack(&source, &tensor));
  return tensor;
}

inline std::size_t byte_size(const mxc_tensor& tensor) {
  std::size_t size = 0;
  check(mxc_tensor_byte_size(&tensor, &size));
  return size;
}

// Throws unless the tensor is in host memory, and its elements are of type T.
template <typename T>
const T* elements(const mxc_tensor& tensor) {
  if (tensor.dtype != dtype_of<T>() || tensor.memory != MXC_HOST_MEMORY) {
    throw Error(MXC_BAD_INPUT, "the tensor has another element type, or is not in host memory");
  }
  return static_cast<const T*>(tensor.data);
}

// Owns a handle of the C API. It can be moved; the one that is left behind holds NULL.
template <typename Handle, void (*kRelease)(Handle*)>
class Owner {
 public:
  explicit Owner(Handle* handle) noexcept : handle_(handle) {}

  Handle* get() const noexcept { return handle_.get(); }

 private:
  struct Release {
    void operator()(Handle* handle) const noexcept { kRelease(handle); }
  };

  std::unique_ptr<Handle, Release> handle_;
};

inline void load_plugin(const std::string& path) { check(mxc_load_plugin(path.c_str())); }

class Model : public Owner<mxc_model, mxc_model_release> {
 public:
  explicit Model(mxc_model* handle) noexcept : Owner(handle) {}

  static Model load(const std::string& path, const ModelOptions& options = {}) {
    mxc_model* model = nullptr;
    check(mxc_model_load(path.c_str(), &options, &model));
    return Model(model);
  }

  static Model load_memory(const void* bytes, std::size_t size, const ModelOptions& options = {}) {
    mxc_model* model = nullptr;
    check(mxc_model_load_memory(bytes, size, &options, &model));
    return Model(model);
  }

  const mxc_model_info& info() const {
    const mxc_model_info* info = nullptr;
    check(mxc_model_describe(get(), &info));
    return *info;
  }

  std::vector<mxc_tensor> output_shapes(const std::vector<mxc_tensor>& inputs) const {
    std::vector<mxc_tensor> outputs(info().output_count);
    check(mxc_model_output_shapes(get(), inputs.data(), inputs.size(), outputs.data(),
                                  outputs.size()));
    return outputs;
  }
};

class Results : public Owner<mxc_results, mxc_results_release> {
 public:
  explicit Results(mxc_results* handle) noexcept : Owner(handle) {}

  // The elements last as long as this object, so a temporary has none to give.
  mxc_tensor at(std::size_t index) const& {
    mxc_tensor tensor{};
    check(mxc_results_get(get(), index, &tensor));
    return tensor;
  }
  mxc_tensor at(std::size_t index) const&& = delete;

  // The caller, or whoever it passes the tensor to, calls its deleter.
  [[nodiscard]] DLManagedTensorVersioned* to_dlpack(std::size_t index) const {
    DLManagedTensorVersioned* tensor = nullptr;
    check(mxc_results_to_dlpack(get(), index, &tensor));
    return tensor;
  }
};

class Session : public Owner<mxc_session, mxc_session_release> {
 public:
  explicit Session(mxc_session* handle) noexcept : Owner(handle) {}
  explicit Session(const Model& model, const SessionOptions& options = {})
      : Owner(create(model, options)) {}

  void run_into(const std::vector<mxc_tensor>& inputs, const std::vector<mxc_tensor>& outputs,
                const RunOptions& options = {}) {
    check(mxc_session_run(get(), &options, inputs.data(), inputs.size(), outputs.data(),
                          outputs.size()));
  }

  Results run(const std::vector<mxc_tensor>& inputs, const RunOptions& options = {},
              mxc_memory memory = MXC_HOST_MEMORY) {
    mxc_results* results = nullptr;
    check(mxc_session_run_allocating(get(), &options, inputs.data(), inputs.size(), memory,
                                     &results));
    return Results(results);
  }

  // Whether there was a run to cancel.
  bool cancel() noexcept { return mxc_session_cancel(get()) != 0; }

  void set_threads(std::int32_t threads) { check(mxc_session_set_threads(get(), threads)); }

  std::int32_t threads() const {
    std::int32_t count = 0;
    check(mxc_session_get_threads(get(), &count));
    return count;
  }

 private:
  static mxc_session* create(const Model& model, const SessionOptions& options) {
    mxc_session* session = nullptr;
    check(mxc_session_create(model.get(), &options, &session));
    return session;
  }
};

}  // namespace mxc::api

#endif  // MXC_MXC_HPP
