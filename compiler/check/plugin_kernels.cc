#include "compiler/check/plugin_kernels.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "compiler/engine.h"
#include "ir/interpreter.h"
#include "ir/ops/control.h"
#include "plugin/backend.h"
#include "plugin/kernel_call.h"
#include "runtime/session.h"

namespace mxc {
namespace {

using Bytes = std::vector<std::byte>;

constexpr double kTolerance = 1e-3;
constexpr double kRoundings = 16;
constexpr double kFlippedShare = 1e-3;
// A smaller result may be all that a subtraction has left of its operands.
constexpr double kLeastMagnitude = 1e-2;

// A band is as long as its buffer, within these limits.
constexpr std::int64_t kShortestBand = std::int64_t{64} << 10;
constexpr std::int64_t kLongestBand = std::int64_t{1} << 20;
// A NaN in every float type. It surrounds operands, and fills results and scratch.
constexpr std::byte kPoison{0xff};
// It surrounds results and scratch. It differs, since a stray write may copy a stray read.
constexpr std::byte kFence{0xa5};

// A first batch is launched, a second is captured, and a third is only replayed.
constexpr int kRoundsToReplay = 3;

// A buffer in the back end's memory, between two bands.
class GuardedBuffer {
 public:
  // It is no better aligned than `like`. With no `contents`, it is poisoned.
  GuardedBuffer(const Backend& backend, std::string name, std::int64_t size, const std::byte* like,
                const std::byte* contents = nullptr)
      : name_(std::move(name)), size_(size), is_operand_(contents != nullptr) {
    const std::int64_t band =
        round_up(std::clamp(size, kShortestBand, kLongestBand), kBufferAlignment);
    offset_ =
        band + static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(like) % kBufferAlignment);
    image_.assign(offset_ + size + band, is_operand_ ? kPoison : kFence);
    if (is_operand_) {
      std::copy_n(contents, size, image_.begin() + offset_);
    } else {
      std::fill_n(image_.begin() + offset_, size, kPoison);
    }
    memory_ = backend.allocate(std::ssize(image_));
  }

  std::byte* address() const { return memory_.get() + offset_; }
  void reset(Stream& stream) const {
    stream.copy(memory_.get(), image_.data(), std::ssize(image_));
  }

  // Raises an Error if the kernel wrote where it may not.
  Bytes read(Stream& stream) const {
    Bytes now(image_.size());
    stream.copy(now.data(), memory_.get(), std::ssize(now));
    stream.synchronize();
    const auto first_change = [&](std::int64_t begin, std::int64_t end) {
      const auto from = now.begin() + begin;
      return std::mismatch(from, now.begin() + end, image_.begin() + begin).first - now.begin();
    };
    const std::int64_t end = offset_ + size_;
    if (const std::int64_t at = first_change(0, offset_); at < offset_) {
      fail("writes {} bytes before the start of {}", offset_ - at, name_);
    }
    if (const std::int64_t at = first_change(end, std::ssize(now)); at < std::ssize(now)) {
      fail("writes past the end of {}, at byte {} where it has {}", name_, at - offset_, size_);
    }
    require(!is_operand_ || first_change(offset_, end) == end, "writes to {}", name_);
    return {now.begin() + offset_, now.begin() + end};
  }

 private:
  std::string name_;
  std::int64_t size_;
  bool is_operand_;
  std::int64_t offset_ = 0;
  Bytes image_;
  std::shared_ptr<std::byte> memory_;
};

Tolerance tolerance_for(const Node& node, const Tensor& expected) {
  double epsilon = 0;
  const auto include = [&](const Node& each) {
    for (const Values* values : {&each.operands(), &each.results()}) {
      for (const Value* value : *values) {
        if (value != nullptr && is_float(value->dtype())) {
          epsilon = std::max(epsilon, machine_epsilon(value->dtype()));
        }
      }
    }
  };
  include(node);
  for (const std::unique_ptr<Graph>& body : node.regions()) {
    walk(*body, include);
  }
  double magnitude = kLeastMagnitude;
  for (const double element : expected.values<double>()) {
    magnitude = std::isfinite(element) ? std::max(magnitude, std::abs(element)) : magnitude;
  }
  // Beyond 1, `scaled` takes over, and leaves out a mask's huge elements.
  return {.absolute = std::max(kTolerance, kRoundings * epsilon) * std::min(magnitude, 1.0),
          .scaled = true,
          .flipped_share = epsilon > 0 ? kFlippedShare : 0};
}

// What all checked kernels of one model share.
struct Setting {
  std::shared_ptr<const Backend> backend;
  std::string_view target;
  std::optional<Tolerance> tolerance;
  std::int64_t launches = 0;
};

// Stands in for a prepared kernel.
class CheckedLaunch {
 public:
  CheckedLaunch(const Node& node, const Kernel& kernel, const Signature& signature,
                Setting& setting)
      : node_(&node),
        setting_(&setting),
        bindings_(signature.bindings),
        is_batchable_(kernel.batchable),
        kernel_(kernel.prepare(signature)) {}

  void operator()(const Launch& launch) const {
    const Tensors operands = download_operands(launch);
    const Tensors expected = interpret(*node_, operands, bindings_);
    std::vector<GuardedBuffer> buffers = run_guarded(launch, operands, expected);
    try {
      for (std::size_t i = 0; i < buffers.size(); ++i) {
        const Bytes bytes = buffers[i].read(launch.stream);
        if (i < expected.size()) {
          compare_result(i, bytes, expected[i]);
          launch.stream.copy(launch.results[i], bytes.data(), std::ssize(bytes));
        }
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInput) {
        throw;
      }
      fail(ErrorKind::kCheck, "{} {}", host::describe_kernel(*node_, setting_->target),
           error.what());
    }
    ++setting_->launches;
  }

 private:
  Tensors download_operands(const Launch& launch) const {
    Tensors operands(node_->operands().size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (const Value* operand = node_->operand(i)) {
        operands[i] = Tensor(operand->dtype(), evaluate(operand->shape(), bindings_));
        launch.stream.copy(operands[i].mutable_data(), launch.operand(i), operands[i].byte_size());
      }
    }
    launch.stream.synchronize();
    return operands;
  }

  // Returns the buffers of the results, and then the others.
  std::vector<GuardedBuffer> run_guarded(const Launch& launch, const Tensors& operands,
                                         const Tensors& expected) const {
    const Backend& backend = *setting_->backend;
    std::vector<GuardedBuffer> buffers;
    std::vector<std::byte*> results(expected.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = buffers
                       .emplace_back(backend, fmt::format("result {}", i), expected[i].byte_size(),
                                     launch.results[i])
                       .address();
    }
    std::vector<const std::byte*> addresses(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (const Tensor& operand = operands[i]; operand.defined()) {
        addresses[i] = buffers
                           .emplace_back(backend, fmt::format("operand {}", i), operand.byte_size(),
                                         launch.operand(i), operand.data())
                           .address();
      }
    }
    buffers.emplace_back(backend, "its scratch", kernel_.scratch_bytes, nullptr);
    const Launch guarded{.operands = addresses,
                         .results = results,
                         .scratch = buffers.back().address(),
                         .stream = launch.stream,
                         .step = launch.step};
    launch_in(buffers, guarded);
    return buffers;
  }

  // A kernel that says that it can be captured is judged by its replay.
  void launch_in(const std::vector<GuardedBuffer>& buffers, const Launch& launch) const {
    const bool replays = is_batchable_ && launch.stream.device() != nullptr;
    std::unique_ptr<Recording> recording;
    try {
      for (int round = 0; round < (replays ? kRoundsToReplay : 1); ++round) {
        for (const GuardedBuffer& buffer : buffers) {
          buffer.reset(launch.stream);
        }
        launch.stream.batch([&] { kernel_.launch(launch); }, replays ? &recording : nullptr);
        launch.stream.synchronize();
      }
    } catch (const Error& error) {
      // The interpreter has taken these operands.
      throw error.kind() == ErrorKind::kInput ? Error(ErrorKind::kCheck, error.what()) : error;
    }
  }

  void compare_result(std::size_t index, const Bytes& bytes, const Tensor& expected) const {
    // As a byte, a bool shows whether it is 0 or 1.
    Tensor actual(expected.dtype() == DType::kBool ? DType::kU8 : expected.dtype(),
                  expected.shape());
    std::ranges::copy(bytes, actual.mutable_data());
    if (setting_->tolerance && compare(actual, expected, *setting_->tolerance).passed()) {
      return;
    }
    const Difference difference = compare(actual, expected, tolerance_for(*node_, expected));
    const Op& op = node_->op();
    const char* meaning = op.is_composite() ? "op's decomposition" : "op's evaluator";
    require(difference.passed(), "differs from the {} in result {}, of type {}: {}",
            ops::is_fusion(op) ? "fusion's body" : meaning, index, expected.type(),
            difference.failure);
  }

  const Node* node_;
  Setting* setting_;
  Bindings bindings_;
  bool is_batchable_;
  PreparedKernel kernel_;
};

}  // namespace

KernelCheck check_plugin_kernels(const Module& module, std::span<const Tensor> inputs,
                                 const EngineOptions& options,
                                 const std::optional<Tolerance>& tolerance) {
  if (options.interpret || !host::uses_plugins(*module.graph)) {
    return {};
  }
  Setting setting{.backend = bare_backend_of(options),
                  .target = format_as(options.gpu ? Processor::kCuda : Processor::kCpu),
                  .tolerance = tolerance};
  const auto decorate = [&setting](const Node& node, const Kernel& kernel) {
    return Kernel{
        .name = kernel.name,
        .batchable = false,
        .prepare = [&node, kernel, &setting](const Signature& signature) {
          return PreparedKernel{.launch = CheckedLaunch(node, kernel, signature, setting)};
        }};
  };
  const auto model = std::make_shared<const Model>(
      clone(module), host::with_plugin_kernels(setting.backend, setting.target, decorate));
  Session(model, {.threads = options.threads}).run(inputs);

  KernelCheck check{.checked = setting.launches};
  for (const PluginUse& use : host::plugin_uses(module, *setting.backend, setting.target)) {
    check.declined += use.declined.empty() ? 0 : use.nodes;
  }
  return check;
}

}  // namespace mxc
