// Loading and describing models.
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "api/handles.h"
#include "api/options.h"
#include "api/status.h"
#include "api/tensor.h"
#include "kernels/cpu/backend.h"
#include "kernels/cuda/backend.h"
#include "plugin/backend.h"
#include "plugin/plugin.h"
#include "runtime/file/model_file.h"

namespace mxc::capi {
namespace {

// A model that keeps alive the bytes in which its weights lie.
struct ModelWithBytes {
  ModelWithBytes(std::shared_ptr<std::byte> own_bytes, Module module,
                 std::shared_ptr<const Backend> backend)
      : bytes(std::move(own_bytes)), model(std::move(module), std::move(backend)) {}

  std::shared_ptr<std::byte> bytes;
  Model model;
};

mxc_model_options checked_options(const mxc_model_options* given) {
  const mxc_model_options options = read_options(given);
  require(options.target >= MXC_TARGET_OF_FILE && options.target <= MXC_TARGET_CUDA,
          "the options' `target` is {}, which is no mxc_target", options.target);
  return options;
}

void require_compiled(std::string_view contents, std::string_view what) {
  require(looks_like_model_file(contents),
          "{} is no compiled model, and the runtime reads no other kind. From an .onnx or a .pt2, "
          "`mxc compile MODEL -o MODEL.mxc` makes one",
          what);
}

mxc_target target_named(std::string_view name) {
  require(name == "cpu" || name == "cuda",
          R"(this mxc has no back end for the target {}; it has "cpu", "cuda")", quote(name));
  return name == "cpu" ? MXC_TARGET_CPU : MXC_TARGET_CUDA;
}

mxc_model* open_model(ModelFile file, const mxc_model_options& options,
                      std::shared_ptr<std::byte> bytes = nullptr) {
  const mxc_target target =
      options.target == MXC_TARGET_OF_FILE ? target_named(file.manifest["target"]) : options.target;
  const std::shared_ptr<const Backend> backend =
      target == MXC_TARGET_CPU
          ? host::with_plugin_kernels(cpu::make_backend(), host::kCpu)
          : host::with_plugin_kernels(
                cuda::make_backend(cuda::open_device(), {.tf32 = file.manifest["tf32"] == "on"}),
                host::kCuda);
  const auto whole =
      std::make_shared<const ModelWithBytes>(std::move(bytes), std::move(file.module), backend);
  const std::shared_ptr<const Model> model(whole, &whole->model);
  if (options.pack_weights != 0) {
    Session(model).pack_weights();
  }
  return new mxc_model{.model = model, .description = Description(model->module(), target)};
}

mxc_model* load_file(const char* path, const mxc_model_options& options) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  require_compiled(file->text(), quote(path));
  ModelFile contents = read_model_file(file, {.check_weights = options.check_weights != 0});
  return with_context([&] { return quote(path); },
                      [&] { return open_model(std::move(contents), options); });
}

mxc_model* load_bytes(const void* data, std::size_t size, const mxc_model_options& options) {
  require(size <= PTRDIFF_MAX, "`size` is {}, which is more than any buffer has", size);
  require_compiled({static_cast<const char*>(data), size}, "the buffer");
  std::span bytes(static_cast<const std::byte*>(data), size);
  std::shared_ptr<std::byte> copy;
  if (options.borrow_bytes == 0) {
    copy = allocate_on_host(size);
    std::ranges::copy(bytes, copy.get());
    bytes = {copy.get(), size};
  }
  return open_model(read_model_bytes(bytes, {.check_weights = options.check_weights != 0}), options,
                    copy);
}

void describe_outputs(const Model& model, std::span<const InputBuffer> inputs,
                      mxc_tensor* outputs) {
  const std::vector<std::optional<Extents>> shapes = output_shapes(model, inputs);
  std::array<std::int64_t, MXC_MAX_RANK> unknown{};
  unknown.fill(MXC_UNKNOWN_SIZE);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const TensorType& type = model.module().graph->results()[i]->type();
    const std::optional<Extents>& shape = shapes[i];
    outputs[i] = shape ? describe_tensor(type.dtype, *shape)
                       : describe_tensor(type.dtype, std::span(unknown).first(type.rank()));
  }
}

}  // namespace
}  // namespace mxc::capi

using namespace mxc::capi;

mxc_status mxc_load_plugin(const char* path) {
  return guarded([&] { mxc::host::load_plugin(&required(path, "path")); });
}

mxc_status mxc_model_load(const char* path, const mxc_model_options* options, mxc_model** model) {
  return guarded([&] {
    mxc_model*& loaded = cleared(model, "model");
    loaded = load_file(&required(path, "path"), checked_options(options));
  });
}

mxc_status mxc_model_load_memory(const void* bytes, size_t size, const mxc_model_options* options,
                                 mxc_model** model) {
  return guarded([&] {
    mxc_model*& loaded = cleared(model, "model");
    mxc::require(bytes != nullptr, "the argument `bytes` is NULL");
    loaded = load_bytes(bytes, size, checked_options(options));
  });
}

void mxc_model_release(mxc_model* model) { delete model; }

mxc_status mxc_model_describe(const mxc_model* model, const mxc_model_info** info) {
  return guarded([&] {
    const mxc_model_info*& described = cleared(info, "info");
    described = &required(model, "model").description.info();
  });
}

mxc_status mxc_model_output_shapes(const mxc_model* model, const mxc_tensor* inputs,
                                   size_t input_count, mxc_tensor* outputs, size_t output_count) {
  return guarded([&] {
    const mxc::Model& own = *required(model, "model").model;
    require_one_each("output", own.module().output_names, outputs, output_count);
    CallBuffers buffers(own.module());
    describe_outputs(own, buffers.inputs(inputs, input_count), outputs);
  });
}
