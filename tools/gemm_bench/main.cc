// Times the CPU's product kernels against oneDNN's matmul, in turns, and compares their results.
//
// Both get a narrow input, a weight that they have packed and an f32 result, all in the cache as
// far as they fit. OMP_NUM_THREADS and MXC_CPU_ISA hold for both.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <variant>

#include "ir/folding.h"
#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "runtime/model.h"
#include "runtime/plan.h"

namespace mxc {
namespace {

using Memory = dnnl::memory;

struct Precision {
  const char* name;
  const char* kernel;  // How the name of mxc's kernel begins.
  Memory::data_type input;
  Memory::data_type weight;
  const char* graph;  // With the rows, the depth and the columns.
};

// Without VNNI, oneDNN's sums of bytes saturate unless the weights have seven bits. mxc's speed
// does not depend on them.
constexpr auto kPrecisions = std::to_array<Precision>({
    {.name = "f32",
     .kernel = "gemm",
     .input = Memory::data_type::f32,
     .weight = Memory::data_type::f32,
     .graph = R"(graph() {{ %x = constant f32[{0}, {1}] random(1, -1, 1)
        %w = constant f32[{1}, {2}] random(2, -1, 1)  %y = linear %x, %w  yield %y }})"},
    {.name = "int8",
     .kernel = "gemm_",
     .input = Memory::data_type::u8,
     .weight = Memory::data_type::s8,
     .graph = R"(graph() {{ %x = constant u8[{0}, {1}] random(1, 0, 255)
        %w = constant i8[{1}, {2}] random(2, -63, 63)  %one = constant f32[] [1]
        %y = quantized_linear %x, %w, none, none, %one, %one  yield %y }})"},
    {.name = "bf16",
     .kernel = "gemm_bf16",
     .input = Memory::data_type::bf16,
     .weight = Memory::data_type::bf16,
     .graph = R"(graph() {{ %x = constant bf16[{0}, {1}] random(1, -1, 1)
        %w = constant bf16[{1}, {2}] random(2, -1, 1)  %y = linear %x, %w
        %z = neg %y  yield %z }})"},
});

struct Size {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
};

// Layers of encoders at several lengths, and the pointwise convolutions of an image model.
constexpr auto kSizes = std::to_array<Size>({{.rows = 1, .depth = 768, .columns = 3072},
                                             {.rows = 16, .depth = 768, .columns = 3072},
                                             {.rows = 128, .depth = 384, .columns = 1152},
                                             {.rows = 128, .depth = 768, .columns = 768},
                                             {.rows = 128, .depth = 768, .columns = 3072},
                                             {.rows = 128, .depth = 3072, .columns = 768},
                                             {.rows = 512, .depth = 1024, .columns = 4096},
                                             {.rows = 3136, .depth = 64, .columns = 256},
                                             {.rows = 49, .depth = 2048, .columns = 512}});

const Call* find_call(const Model& model, std::string_view kernel) {
  for (const Step& step : model.plan().steps) {
    const auto* call = std::get_if<Call>(&step);
    if (call != nullptr && call->kernel.name.starts_with(kernel)) {
      return call;
    }
  }
  return nullptr;
}

// One step of a plan, without the copies of a session. All its operands are constants.
class OwnProduct {
 public:
  OwnProduct(const Backend& backend, const Call& call, Size size)
      : stream_(backend.open_stream(0)), result_(DType::kF32, {size.rows, size.columns}) {
    Signature signature{.results = {Layout::dense(result_.dtype(), result_.shape())},
                        .bindings = bindings_,
                        .threads = stream_->threads()};
    for (const Value* operand : call.node->operands()) {
      const Tensor& tensor =
          operands_.emplace_back(operand != nullptr ? constant_of(operand)->load() : Tensor());
      addresses_.push_back(operand != nullptr ? tensor.data() : nullptr);
      signature.operands.push_back(
          operand != nullptr ? std::optional(Layout::dense(tensor.dtype(), tensor.shape()))
                             : std::nullopt);
    }
    prepared_ = call.kernel.prepare(signature);
    scratch_ = backend.allocate(prepared_.scratch_bytes);
  }

  const Tensor& operand(std::size_t index) const { return operands_.at(index); }
  const Tensor& result() const { return result_; }

  void operator()() {
    const std::array results{result_.mutable_data()};
    prepared_.launch({.operands = addresses_,
                      .results = results,
                      .scratch = scratch_.get(),
                      .stream = *stream_});
  }

 private:
  std::unique_ptr<Stream> stream_;
  Bindings bindings_;
  Tensors operands_;
  std::vector<const std::byte*> addresses_;
  Tensor result_;
  PreparedKernel prepared_;
  std::shared_ptr<std::byte> scratch_;
};

class PeerProduct {
 public:
  PeerProduct(const Precision& precision, const Tensor& x, const Tensor& weight)
      : result_(DType::kF32, {x.shape()[0], weight.shape()[1]}) {
    const auto memory_of = [&](const Tensor& tensor, Memory::data_type type) {
      return Memory({tensor.shape(), type, Memory::format_tag::ab}, engine_,
                    const_cast<std::byte*>(tensor.data()));
    };
    const Memory input = memory_of(x, precision.input);
    const Memory output = memory_of(result_, Memory::data_type::f32);
    const dnnl::matmul::primitive_desc description(
        engine_, input.get_desc(), {weight.shape(), precision.weight, Memory::format_tag::any},
        output.get_desc());
    Memory stored = memory_of(weight, precision.weight);
    Memory packed(description.weights_desc(), engine_);
    dnnl::reorder(stored, packed).execute(stream_, stored, packed);
    name_ = description.impl_info_str();
    matmul_ = dnnl::matmul(description);
    arguments_ = {{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_DST, output}};
  }

  const std::string& name() const { return name_; }
  const Tensor& result() const { return result_; }

  void operator()() {
    matmul_.execute(stream_, arguments_);
    stream_.wait();
  }

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  Tensor result_;
  std::string name_;
  dnnl::matmul matmul_;
  std::unordered_map<int, Memory> arguments_;
};

// For each of the two, the median of its rounds.
std::array<double, 2> seconds_in_turns(const std::array<std::function<void()>, 2>& products) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t kRounds = 9;
  constexpr std::chrono::milliseconds kRound{15};
  std::array<std::array<double, kRounds>, 2> seconds{};
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < products.size(); ++i) {
      products[i]();
      const Clock::time_point start = Clock::now();
      int runs = 0;
      for (; Clock::now() - start < kRound; ++runs) {
        products[i]();
      }
      seconds[i][round] = std::chrono::duration<double>(Clock::now() - start).count() / runs;
    }
  }
  std::ranges::for_each(seconds, std::ranges::sort);
  return {seconds[0][kRounds / 2], seconds[1][kRounds / 2]};
}

bool agree(const Tensor& a, const Tensor& b) {
  const std::vector<double> expected = b.values<double>();
  const double tolerance = 1e-5 * std::ranges::max(expected);
  return std::ranges::equal(a.values<double>(), expected,
                            [=](double x, double y) { return std::abs(x - y) <= tolerance; });
}

// Returns whether all results agree.
bool compare(const std::shared_ptr<const Backend>& backend, const Precision& precision) {
  bool all_agree = true;
  for (const Size size : kSizes) {
    const Model model(
        parse(fmt::format(fmt::runtime(precision.graph), size.rows, size.depth, size.columns)),
        backend);
    const Call* call = find_call(model, precision.kernel);
    if (call == nullptr) {
      fmt::print("{:<5} not measured: this CPU has no instructions for it\n", precision.name);
      break;
    }
    OwnProduct own(*backend, *call, size);
    PeerProduct peer(precision, own.operand(0), own.operand(1));
    const auto [own_seconds, peer_seconds] = seconds_in_turns({std::ref(own), std::ref(peer)});
    const double billions = 2e-9 * static_cast<double>(size.rows * size.depth * size.columns);
    const bool agrees = agree(own.result(), peer.result());
    all_agree = all_agree && agrees;
    fmt::print("{:<5} {:>5} {:>5} {:>7} {:>9.0f} {:>12.0f} {:>5.2f}x  {} and {}{}\n",
               precision.name, size.rows, size.depth, size.columns, billions / own_seconds,
               billions / peer_seconds, peer_seconds / own_seconds, call->kernel.name, peer.name(),
               agrees ? "" : " DISAGREE");
  }
  return all_agree;
}

}  // namespace
}  // namespace mxc

int main() {
  try {
    const auto backend = mxc::cpu::make_backend();
    fmt::print("{}, {} threads\n", backend->name(), backend->open_stream(0)->threads());
    fmt::print("type   rows depth columns mxc GOP/s oneDNN GOP/s  ratio  kernels\n");
    bool all_agree = true;
    for (const mxc::Precision& precision : mxc::kPrecisions) {
      all_agree = mxc::compare(backend, precision) && all_agree;
    }
    return all_agree ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "gemm_bench: {}\n", error.what());
    return 3;
  }
}
