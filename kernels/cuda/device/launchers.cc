#include "kernels/cuda/device/launchers.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "ir/support/error.h"
#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/rope_arguments.h"
#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/elementwise/arguments.h"
#include "kernels/cuda/foreign_arguments.h"
#include "kernels/cuda/gemm/arguments.h"
#include "kernels/cuda/gemm/quantize_arguments.h"
#include "kernels/cuda/matmul/arguments.h"
#include "kernels/cuda/movement/arguments.h"
#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/window/arguments.h"

namespace mxc::cuda {
namespace {

void enqueue(const ForeignArguments& arguments, Queue& queue) {
  arguments.queue_work(arguments.context, queue.stream());
}

struct Launcher {
  std::string_view name;
  std::size_t bytes;
  void (*run)(const std::byte* arguments, Queue& queue);
};

template <typename Arguments>
constexpr Launcher launcher() {
  return {.name = Arguments::kName,
          .bytes = sizeof(Arguments),
          .run = [](const std::byte* bytes, Queue& queue) {
            Arguments arguments;
            std::memcpy(&arguments, bytes, sizeof arguments);
            enqueue(arguments, queue);
          }};
}

const std::initializer_list<Launcher> kLaunchers{
    launcher<ActivationArguments>(),
    launcher<ArgReduceArguments>(),
    launcher<ArgSortArguments>(),
    launcher<AttentionArguments>(),
    launcher<ConcatArguments>(),
    launcher<CopyArguments>(),
    launcher<DirectConvolutionArguments>(),
    launcher<ForeignArguments>(),
    launcher<GatherArguments>(),
    launcher<GemmArguments>(),
    launcher<IotaArguments>(),
    launcher<LiteralArguments>(),
    launcher<NormArguments>(),
    launcher<PadArguments>(),
    launcher<PoolArguments>(),
    launcher<ProductArguments>(),
    launcher<ProgramArguments>(),
    launcher<QuantizeDynamicArguments>(),
    launcher<ReduceArguments>(),
    launcher<ResizeArguments>(),
    launcher<RopeArguments>(),
    launcher<ScanArguments>(),
    launcher<ScatterArguments>(),
    launcher<SoftmaxArguments>(),
    launcher<UnfoldArguments>(),
};

}  // namespace

void enqueue_by_name(std::string_view name, std::span<const std::byte> arguments, Queue& queue) {
  const Launcher* found = std::ranges::find(kLaunchers, name, &Launcher::name);
  invariant(found != kLaunchers.end() && found->bytes == arguments.size(),
            "the CUDA library has no kernel {} with arguments of {} bytes", name, arguments.size());
  found->run(arguments.data(), queue);
}

}  // namespace mxc::cuda
