#include "ir/ops/convolution.h"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>
#include <utility>
#include <vector>

#include "ir/folding.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/onednn/onednn.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/system/memory.h"
#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/window/convolution.h"
#include "runtime/fork_guard.h"

namespace mxc::cpu {
namespace {

using Descriptor = dnnl::memory::desc;
constexpr auto kF32 = dnnl::memory::data_type::f32;

// oneDNN prints its errors on stdout by default. They are raised here, so it prints only if asked.
const dnnl::engine& engine() {
  static const dnnl::engine cpu_engine = [] {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (std::getenv("ONEDNN_VERBOSE") == nullptr && std::getenv("DNNL_VERBOSE") == nullptr) {
      dnnl::set_verbose(0);
    }
    return dnnl::engine(dnnl::engine::kind::cpu, 0);
  }();
  return cpu_engine;
}

// oneDNN plans for as many threads as OpenMP would give this one, and opens no region for one.
class OneOpenMpThread {
 public:
  OneOpenMpThread() { omp_set_num_threads(1); }
  OneOpenMpThread(const OneOpenMpThread&) = delete;
  OneOpenMpThread& operator=(const OneOpenMpThread&) = delete;
  ~OneOpenMpThread() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

template <typename Action>
void call_onednn(const Action& action) {
  const ForkGuard guard;  // For the locks of its cache, and of a ConstantWeight.
  const OneOpenMpThread alone;
  try {
    action();
  } catch (const dnnl::error& error) {
    fail(error.status == dnnl_out_of_memory ? ErrorKind::kResource : ErrorKind::kInput,
         "oneDNN cannot run this convolution: {}", error.what());
  }
}

// oneDNN lists an image's axes as [batch, channels, spatial...].
Descriptor image_descriptor(const Extents& shape) {
  Axes order = identity_permutation(std::ssize(shape));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return {permute(shape, order), kF32, permute(dense_strides(shape), order)};
}

// It lists a weight's as [groups, output channels, input channels, taps...], for both directions.
Descriptor stored_weight_descriptor(const Node& node, Extents shape, std::int64_t groups) {
  shape.front() /= groups;
  shape.insert(shape.begin(), groups);
  Extents strides = dense_strides(shape);
  if (node.get(attr::kTransposed)) {
    std::swap(shape[1], shape[2]);
    std::swap(strides[1], strides[2]);
  }
  const std::ptrdiff_t first = groups == 1 ? 1 : 0;
  return {Extents(shape.begin() + first, shape.end()), kF32,
          Extents(strides.begin() + first, strides.end())};
}

Descriptor any_layout(const Descriptor& weight) {
  return {weight.get_dims(), kF32, dnnl::memory::format_tag::any};
}

// The most equal parts, each of whole groups, in which a pixel still fills a cache line.
std::int64_t count_parts(std::int64_t groups, std::int64_t channels) {
  constexpr std::int64_t kLeastChannels = 16;
  std::int64_t parts = std::clamp<std::int64_t>(channels / kLeastChannels, 1, groups);
  while (groups % parts != 0) {
    --parts;
  }
  return parts;
}

// One part of one image.
struct Problem {
  std::int64_t parts = 1;
  Descriptor stored_weight;
  Extents input;
  Extents output;
  Extents pads_before;
  Extents pads_after;
};

dnnl::primitive_desc describe_primitive(const Node& node, const Problem& problem,
                                        const Descriptor& weight) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  Extents gaps = node.get(attr::kDilations);
  std::ranges::for_each(gaps, [](std::int64_t& dilation) { --dilation; });
  const auto describe_as = [&]<typename Primitive>(dnnl::algorithm algorithm) {
    return dnnl::primitive_desc(typename Primitive::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference, algorithm, image_descriptor(problem.input),
        weight, image_descriptor(problem.output), node.get(attr::kStrides), gaps,
        problem.pads_before, problem.pads_after, attributes));
  };
  return node.get(attr::kTransposed) ? describe_as.operator()<dnnl::deconvolution_forward>(
                                           dnnl::algorithm::deconvolution_direct)
                                     : describe_as.operator()<dnnl::convolution_forward>(
                                           dnnl::algorithm::convolution_direct);
}

bool is_reference(const dnnl::primitive_desc& description) {
  return std::string_view(description.impl_info_str()).find("ref") != std::string_view::npos;
}

// oneDNN takes operands that it only reads by pointers to non-const.
void* handle(const void* data) { return const_cast<void*>(data); }

dnnl::memory memory_at(const Descriptor& layout, const void* data) {
  return {layout, engine(), handle(data)};
}

std::int64_t aligned_bytes(const Descriptor& layout) {
  return round_up(static_cast<std::int64_t>(layout.get_size()), kBufferAlignment);
}

// The addresses are those of the whole weight, whose parts follow each other in both layouts.
void reorder(const Problem& problem, Range parts, const std::byte* stored, const Descriptor& layout,
             std::byte* packed) {
  dnnl::stream stream(engine());
  for (std::int64_t part = parts.begin; part < parts.end; ++part) {
    dnnl::memory source =
        memory_at(problem.stored_weight, stored + (part * problem.stored_weight.get_size()));
    dnnl::memory target = memory_at(layout, packed + (part * aligned_bytes(layout)));
    dnnl::reorder(source, target).execute(stream, source, target);
    stream.wait();
  }
}

// A constant weight, shared by all sessions. It is packed when the first shape is prepared, and
// again only for a shape at which every layout so far has just oneDNN's reference code.
class ConstantWeight {
 public:
  struct Use {
    dnnl::primitive_desc description;
    const std::byte* packed = nullptr;
  };

  explicit ConstantWeight(Constant weight) : weight_(std::move(weight)) {}

  Use use_for(const Node& node, const Problem& problem) {
    const dnnl::primitive_desc best =
        describe_primitive(node, problem, any_layout(problem.stored_weight));
    const Descriptor best_layout = best.weights_desc(0);
    const std::scoped_lock lock(mutex_);
    for (const auto& [layout, packed] : layouts_) {
      const dnnl::primitive_desc description =
          layout == best_layout ? best : describe_primitive(node, problem, layout);
      if (layout == best_layout || !is_reference(description)) {
        return {.description = description, .packed = packed.get()};
      }
    }
    const Tensor elements = weight_.load();
    const auto packed = allocate(checked_multiply(aligned_bytes(best_layout), problem.parts));
    reorder(problem, {.end = problem.parts}, elements.data(), best_layout, packed.get());
    elements.release_pages();
    layouts_.emplace_back(best_layout, packed);
    return {.description = best, .packed = packed.get()};
  }

 private:
  Constant weight_;
  std::mutex mutex_;
  std::vector<std::pair<Descriptor, std::shared_ptr<std::byte>>> layouts_;
};

Problem problem_of(const Node& node, const Signature& signature) {
  Extents input = signature.operand(0).shape;
  Extents weight = signature.operand(1).shape;
  Extents output = signature.result().shape;
  const std::int64_t groups = node.get(attr::kGroups);
  const std::int64_t parts = count_parts(groups, std::min(input.back(), output.back()));
  input.front() = output.front() = 1;
  input.back() /= parts;
  output.back() /= parts;
  weight.front() /= parts;
  return {.parts = parts,
          .stored_weight = stored_weight_descriptor(node, weight, groups / parts),
          .input = input,
          .output = output,
          .pads_before = evaluate(node.get(attr::kPadsBefore), signature.bindings),
          .pads_after = evaluate(node.get(attr::kPadsAfter), signature.bindings)};
}

// A task is one part of one image. Where there are several parts, their channels are made dense.
class OnednnConvolution {
 public:
  // `weight` is null where it is no constant.
  OnednnConvolution(const Simd& simd, const Node& node,
                    const std::shared_ptr<ConstantWeight>& weight, const Signature& signature,
                    ScratchPlan& scratch)
      : simd_(&simd),
        activation_(convolution_activation(node)),
        images_(signature.result().shape.front()),
        channels_(signature.result().shape.back()),
        pixels_(signature.result().size() / images_ / channels_) {
    if (signature.operand(0).size() > 0 && signature.operand(1).size() > 0) {
      call_onednn([&] { create(node, weight.get(), signature, scratch); });
    }
  }

  void operator()(const Launch& launch) const {
    const Epilogue epilogue = epilogue_of(launch, channels_, activation_);
    if (!primitive_) {
      parallel_for(launch, images_ * pixels_, channels_, [&](Range pixels, int /*thread*/) {
        const Rows<float> rows = result_of(launch).from(pixels.begin, 0);
        std::fill_n(rows.data, pixels.size() * channels_, 0.0F);  // A sum of nothing.
        simd_->finish(rows, rows, pixels.size(), channels_, epilogue.from(pixels.begin, 0));
      });
      return;
    }
    const std::byte* weight = packed_ != nullptr ? packed_ : pack_weight(launch);
    const std::int64_t tasks = images_ * problem_.parts;
    parallel_for(launch, tasks, task_cost_, [&](Range range, int thread) {
      for (std::int64_t task = range.begin; task < range.end; ++task) {
        const int slot = tasks == slots_ ? static_cast<int>(task) : thread;
        call_onednn([&] { compute(launch, weight, epilogue, task, slot); });
      }
    });
  }

 private:
  Rows<float> result_of(const Launch& launch) const {
    return {.data = launch.result<float>(), .stride = channels_};
  }

  void create(const Node& node, ConstantWeight* weight, const Signature& signature,
              ScratchPlan& scratch) {
    constexpr std::int64_t kProductsPerCycle = 16;
    problem_ = problem_of(node, signature);
    const auto [description, packed] =
        weight != nullptr
            ? weight->use_for(node, problem_)
            : ConstantWeight::Use{.description = describe_primitive(
                                      node, problem_, any_layout(problem_.stored_weight))};
    description_ = description;
    packed_ = packed;
    primitive_ = dnnl::primitive(description);
    task_cost_ = checked_multiply(
        pixels_, ceil_div(signature.operand(1).size() / problem_.parts, kProductsPerCycle));
    slots_ = std::min<std::int64_t>(images_ * problem_.parts, signature.threads);
    const auto reserve = [&](const Descriptor& layout, std::int64_t count) {
      ScratchArray<std::byte> array =
          scratch.shared<std::byte>(checked_multiply(aligned_bytes(layout), count));
      array.thread_stride = aligned_bytes(layout);
      return array;
    };
    scratchpad_ = reserve(description.scratchpad_desc(), slots_);
    dense_input_ = reserve(description.src_desc(0), problem_.parts > 1 ? slots_ : 0);
    dense_result_ = reserve(description.dst_desc(0), problem_.parts > 1 ? slots_ : 0);
    reordered_ = reserve(description.weights_desc(0), packed_ == nullptr ? problem_.parts : 0);
  }

  const std::byte* pack_weight(const Launch& launch) const {
    const auto cost = static_cast<std::int64_t>(problem_.stored_weight.get_size());
    parallel_for(launch, problem_.parts, cost, [&](Range parts, int /*thread*/) {
      call_onednn([&] {
        reorder(problem_, parts, launch.operand(ops::kWeightOperand), description_.weights_desc(0),
                reordered_.in(launch));
      });
    });
    return reordered_.in(launch);
  }

  const float* dense_input(const Launch& launch, std::int64_t image, std::int64_t part,
                           int slot) const {
    const std::int64_t channels = problem_.input.back();
    const std::int64_t size = element_count(problem_.input);
    const float* from = launch.operand<float>(ops::kInputOperand) + (image * size * problem_.parts);
    if (problem_.parts == 1) {
      return from;
    }
    auto* to = reinterpret_cast<float*>(dense_input_.in(launch, slot));
    for (std::int64_t first = 0; first < size; first += channels) {
      std::copy_n(from + (first * problem_.parts) + (part * channels), channels, to + first);
    }
    return to;
  }

  // Tasks that follow each other share a weight.
  void compute(const Launch& launch, const std::byte* weight, const Epilogue& epilogue,
               std::int64_t task, int slot) const {
    const std::int64_t part = task / images_;
    const std::int64_t image = task % images_;
    const std::int64_t channels = problem_.output.back();
    const Rows<float> result = result_of(launch).from(image * pixels_, part * channels);
    const Rows<float> sums{.data = problem_.parts == 1
                                       ? result.data
                                       : reinterpret_cast<float*>(dense_result_.in(launch, slot)),
                           .stride = channels};
    const Descriptor layout = description_.weights_desc(0);
    dnnl::stream stream(engine());
    primitive_.execute(
        stream, {{DNNL_ARG_SRC,
                  memory_at(description_.src_desc(0), dense_input(launch, image, part, slot))},
                 {DNNL_ARG_WEIGHTS, memory_at(layout, weight + (part * aligned_bytes(layout)))},
                 {DNNL_ARG_DST, memory_at(description_.dst_desc(0), sums.data)},
                 {DNNL_ARG_SCRATCHPAD,
                  memory_at(description_.scratchpad_desc(), scratchpad_.in(launch, slot))}});
    stream.wait();
    simd_->finish(sums, result, pixels_, channels, epilogue.from(image * pixels_, part * channels));
  }

  const Simd* simd_;
  Activation activation_;
  std::int64_t images_;
  std::int64_t channels_;
  std::int64_t pixels_;  // Of one image of the result.
  Problem problem_;
  std::int64_t task_cost_ = 0;
  std::int64_t slots_ = 0;  // Of scratch memory: one for each thread, or for each of fewer tasks.
  const std::byte* packed_ = nullptr;
  dnnl::primitive_desc description_;
  dnnl::primitive primitive_;  // None if there is nothing to sum.
  ScratchArray<std::byte> scratchpad_;
  ScratchArray<std::byte> dense_input_;
  ScratchArray<std::byte> dense_result_;
  ScratchArray<std::byte> reordered_;
};

}  // namespace

// oneDNN extends a transposed convolution's result only at the end, and by less than a stride.
Refusal onednn_refusal(const Node& node) {
  const ops::Window window = ops::Window::of(node);
  for (std::size_t axis = 0; node.get(attr::kTransposed) && axis < window.strides.size(); ++axis) {
    if (!proved(at_least(window.pads_before[axis], 0)) ||
        !proved(at_least(window.pads_after[axis], 1 - window.strides[axis]))) {
      return "its negative pads are beyond oneDNN";
    }
  }
  return std::nullopt;
}

Kernel make_onednn_convolution(const Node& node, const KernelContext& context) {
  const Constant* constant = constant_of(node.operand(ops::kWeightOperand));
  const auto weight = constant != nullptr ? std::make_shared<ConstantWeight>(*constant) : nullptr;
  return {
      .name = "onednn",
      .access = {Access::kDense, weight ? Access::kPacked : Access::kDense},
      .prepare = prepare_as<OnednnConvolution>(std::cref(context.simd), std::cref(node), weight)};
}

}  // namespace mxc::cpu
