// Sessions, their runs, and the results of those.
#include "api/handles.h"
#include "api/options.h"
#include "api/status.h"
#include "api/tensor.h"

namespace mxc::capi {
namespace {

SessionOptions own_options(const mxc_session_options& given) {
  require(given.cached_shapes >= 0, "the options' `cached_shapes` is negative");
  require(given.memory_limit >= 0, "the options' `memory_limit` is negative");
  SessionOptions options{.threads = given.threads};
  if (given.cached_shapes != 0) {
    options.cached_shapes = given.cached_shapes;
  }
  if (given.memory_limit != 0) {
    options.arena_limit = given.memory_limit;
  }
  return options;
}

RunOptions own_options(const mxc_run_options& given, mxc_target target, bool uses_device_memory) {
  RunOptions options;
  if (target == MXC_TARGET_CUDA) {
    // Frameworks give their default stream as null, and expect the run to wait for it.
    if (given.cuda_stream != nullptr || uses_device_memory) {
      options.stream = given.cuda_stream;
    }
  } else {
    require(given.cuda_stream == nullptr, "`cuda_stream` is set, but the model runs on the CPU");
  }
  if (given.should_stop != nullptr) {
    options.should_stop = [ask = given.should_stop, context = given.context] {
      return ask(context) != 0;
    };
  }
  return options;
}

// Fills an mxc_results as a run asks for its outputs.
struct Allocation {
  Destination operator()(const OutputRequest& request) const {
    mxc_results::Output& output = results->outputs.at(request.index);
    output.tensor = describe_tensor(request.dtype, request.shape);
    output.tensor.memory = memory;
    if (request.bytes > 0) {
      output.elements = memory == MXC_HOST_MEMORY ? allocate_on_host(request.bytes)
                                                  : backend->allocate(request.bytes);
      output.tensor.data = output.elements.get();
    }
    return {.data = output.tensor.data, .memory = own_memory(memory)};
  }

  mxc_results* results;
  const Backend* backend;
  mxc_memory memory;
};

mxc_results* run_allocating(mxc_session& handle, const mxc_run_options& options,
                            const mxc_tensor* inputs, std::size_t input_count, mxc_memory memory) {
  const bool on_device = own_memory(memory) == Memory::kDevice;
  require(!on_device || handle.target == MXC_TARGET_CUDA,
          "`memory` is MXC_CUDA_MEMORY, but the model runs on the CPU");
  const Model& model = handle.session.model();
  CallBuffers buffers(model.module());
  const std::span<const InputBuffer> own_inputs = buffers.inputs(inputs, input_count);
  auto results = std::make_unique<mxc_results>();
  results->outputs.resize(model.module().output_names.size());
  const Allocation allocate{
      .results = results.get(), .backend = &model.backend(), .memory = memory};
  handle.session.run_on(own_inputs, std::cref(allocate),
                        own_options(options, handle.target, on_device || buffers.any_on_device()));
  return results.release();
}

}  // namespace
}  // namespace mxc::capi

using namespace mxc::capi;

mxc_status mxc_session_create(const mxc_model* model, const mxc_session_options* options,
                              mxc_session** session) {
  return guarded([&] {
    mxc_session*& created = cleared(session, "session");
    const mxc_model& handle = required(model, "model");
    created =
        new mxc_session{.session = mxc::Session(handle.model, own_options(read_options(options))),
                        .target = handle.description.info().target};
  });
}

void mxc_session_release(mxc_session* session) { delete session; }

mxc_status mxc_session_set_threads(mxc_session* session, int32_t threads) {
  return guarded([&] { required(session, "session").session.set_threads(threads); });
}

mxc_status mxc_session_get_threads(const mxc_session* session, int32_t* threads) {
  return guarded(
      [&] { required(threads, "threads") = required(session, "session").session.threads(); });
}

mxc_status mxc_session_run(mxc_session* session, const mxc_run_options* options,
                           const mxc_tensor* inputs, size_t input_count, const mxc_tensor* outputs,
                           size_t output_count) {
  return guarded([&] {
    mxc_session& handle = required(session, "session");
    CallBuffers buffers(handle.session.model().module());
    const auto own_inputs = buffers.inputs(inputs, input_count);
    const auto own_outputs = buffers.outputs(outputs, output_count);
    handle.session.run_on(
        own_inputs, own_outputs,
        own_options(read_options(options), handle.target, buffers.any_on_device()));
  });
}

mxc_status mxc_session_run_allocating(mxc_session* session, const mxc_run_options* options,
                                      const mxc_tensor* inputs, size_t input_count,
                                      mxc_memory memory, mxc_results** results) {
  return guarded([&] {
    mxc_results*& allocated = cleared(results, "results");
    allocated = run_allocating(required(session, "session"), read_options(options), inputs,
                               input_count, memory);
  });
}

int mxc_session_cancel(mxc_session* session) {
  return session != nullptr && session->session.cancel() ? 1 : 0;
}

mxc_status mxc_results_get(const mxc_results* results, size_t index, mxc_tensor* tensor) {
  return guarded(
      [&] { required(tensor, "tensor") = required(results, "results").at(index).tensor; });
}

void mxc_results_release(mxc_results* results) { delete results; }
