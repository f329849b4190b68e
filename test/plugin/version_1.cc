// A plug-in as it was built against version 1 of plugin.h, with its own copy of the declarations.
// It uses every field and every function. Never change it: it must load in each later release.
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace {

using Handle = std::uint64_t;
using Size = std::size_t;
using I32 = std::int32_t;
using I64 = std::int64_t;
struct Call;

constexpr I32 kF32 = 12;
constexpr I32 kF64 = 13;

struct Tensor {
  void* data;
  I32 dtype, rank;
  std::array<I64, 32> shape;
  I32 memory, flags;
};
struct Dim {
  const char* text;
  I64 min, max;
};
struct NodeInfo {
  Size size;
  const char* op;
  const Handle* operands;
  Size operand_count;
  const Handle* results;
  Size result_count;
};
struct ValueInfo {
  Size size;
  I32 dtype, rank;
  const Dim* dims;
};
struct Attribute {
  Size size;
  const char* text;
  const I64* integers;
  const double* reals;
  Size count;
};
struct Launch {
  Size size;
  const Tensor* operands;
  Size operand_count;
  const Tensor* results;
  Size result_count;
  void *scratch, *state, *stream;
  I64 threads;
};
struct Host {
  Size size;
  void (*fail)(Call*, const char*);
  I32 (*has_failed)(Call*);
  const NodeInfo* (*node)(Call*, Handle);
  const ValueInfo* (*value)(Call*, Handle);
  const Attribute* (*attribute)(Call*, Handle, const char*);
  const Tensor* (*constant)(Call*, Handle);
  I32 (*proves)(Call*, const char*);
  Handle (*subject)(Call*);
  void (*need)(Call*, const char*, const char*);
  void (*add_result)(Call*, I32, const char*);
  Handle (*create)(Call*, Handle, const char*, const Handle*, Size, const char*);
  Handle (*create_constant)(Call*, Handle, const Tensor*, I32);
  void (*replace)(Call*, Handle, Handle);
  const Handle* (*nodes)(Call*, Size*);
  Handle (*producer)(Call*, Handle);
  const Handle* (*users)(Call*, Handle, Size*);
  void (*decline)(Call*, const char*);
  void (*keep)(Call*, void*, void (*)(void*));
  void (*reserve_scratch)(Call*, I64);
  const Launch* (*launch)(Call*);
  void (*parallel_for)(Call*, I64, I64, void (*)(void*, I64, I64, I32), void*);
};
struct Function {
  void (*run)(const Host*, Call*, void*);
  void* data;
};
struct Kernel {
  Size size;
  const char* op;
  I32 target, flags;
  Function accept, setup, prepare, run;
};
struct AttributeSpec {
  const char* name;
  I32 kind, optional;
};
struct Op {
  Size size;
  const char *name, *onnx_name;
  I32 required_operands, optional_operands;
  const AttributeSpec* attributes;
  Size attribute_count;
  Function type_rule, decompose, evaluate;
};
struct Pass {
  Size size;
  const char *name, *summary, *before;
  Function run;
};
struct Plugin {
  Size size;
  I64 abi;
  const char *name, *version, *failure, *rules;
  const Op* const* ops;
  Size op_count;
  const Kernel* const* kernels;
  Size kernel_count;
  const Pass* const* passes;
  Size pass_count;
};

// times(x: f32[n]) {factor} is a primitive, and tripled(x) a composite. Both need n <= 100.

double factor_of(const Host* host, Call* call) {
  const Attribute& factor = *host->attribute(call, host->subject(call), "factor");
  const bool agrees = factor.count == 1 && std::to_string(*factor.integers) == factor.text;
  return agrees ? *factor.reals : 0;
}

const ValueInfo& operand_of(const Host* host, Call* call) {
  return *host->value(call, host->node(call, host->subject(call))->operands[0]);
}

void infer(const Host* host, Call* call, void* /*data*/) {
  const ValueInfo& x = operand_of(host, call);
  if (x.rank != 1) {
    host->fail(call, "needs a vector");
  }
  if (host->has_failed(call) == 0) {
    const std::string length = x.dims->text;
    host->need(call, (length + " <= 100").c_str(), "a short vector");
    host->add_result(call, x.dtype, ("[" + length + "]").c_str());
  }
}

void evaluate(const Host* host, Call* call, void* /*data*/) {
  const Launch& launch = *host->launch(call);
  for (I64 i = 0; i < launch.results->shape[0] && launch.results->dtype == kF64; ++i) {
    static_cast<double*>(launch.results->data)[i] =
        factor_of(host, call) * static_cast<const double*>(launch.operands->data)[i];
  }
}

void decompose(const Host* host, Call* call, void* data) {
  const Handle subject = host->subject(call);
  const NodeInfo& node = *host->node(call, subject);
  const Tensor three{.data = data, .dtype = kF64};
  const std::array operands{node.operands[0], host->create_constant(call, subject, &three, kF32)};
  const Handle product = host->create(call, subject, "mul", operands.data(), 2, "");
  host->replace(call, node.results[0], host->node(call, product)->results[0]);
}

void accept(const Host* host, Call* call, void* /*data*/) {
  const Dim& length = *operand_of(host, call).dims;
  if (length.min == length.max) {
    host->decline(call, "the length is fixed");
  }
}

void setup(const Host* host, Call* call, void* /*data*/) {
  host->keep(call, new double(factor_of(host, call)),
             [](void* state) { delete static_cast<double*>(state); });
}

void prepare(const Host* host, Call* call, void* /*data*/) {
  host->reserve_scratch(call, 4 * host->launch(call)->results->shape[0]);
}

void run(const Host* host, Call* call, void* /*data*/) {
  Launch launch = *host->launch(call);
  if (launch.operand_count != 1 || launch.result_count != 1 || launch.stream != nullptr ||
      launch.threads < 1 || launch.results->memory != 0 || launch.operands->flags != 1) {
    host->fail(call, "the launch has changed");
  }
  const auto body = [](void* context, I64 begin, I64 end, I32 /*thread*/) {
    const Launch& own = *static_cast<const Launch*>(context);
    auto* scratch = static_cast<float*>(own.scratch);
    for (I64 i = begin; i < end; ++i) {
      scratch[i] = static_cast<float>(*static_cast<const double*>(own.state));
      static_cast<float*>(own.results->data)[i] =
          scratch[i] * static_cast<const float*>(own.operands->data)[i];
    }
  };
  host->parallel_for(call, launch.results->shape[0], 1, body, &launch);
}

// Turns the product of an input and 2, if it has one use, into `times`.
void find_doubling(const Host* host, Call* call, void* /*data*/) {
  Size count = 0;
  const Handle* nodes = host->nodes(call, &count);
  for (Size i = 0; i < count; ++i) {
    const NodeInfo& node = *host->node(call, nodes[i]);
    if (node.op != std::string_view("mul") || node.operand_count != 2 || node.result_count != 1) {
      continue;
    }
    Size uses = 0;
    host->users(call, node.results[0], &uses);
    const Tensor* factor = host->constant(call, node.operands[1]);
    if (uses == 1 && host->producer(call, node.operands[0]) == 0 && factor != nullptr &&
        *static_cast<const float*>(factor->data) == 2 && host->proves(call, "2 <= 100") != 0) {
      const Handle times =
          host->create(call, nodes[i], "version_1.times", node.operands, 1, "factor = 2");
      host->replace(call, node.results[0], host->node(call, times)->results[0]);
    }
  }
}

double three = 3;
constexpr std::array<AttributeSpec, 5> kAttributes{{{.name = "factor", .kind = 2, .optional = 0},
                                                    {.name = "flag", .kind = 1, .optional = 1},
                                                    {.name = "real", .kind = 3, .optional = 1},
                                                    {.name = "integers", .kind = 4, .optional = 1},
                                                    {.name = "reals", .kind = 5, .optional = 1}}};
constexpr Op kTimes{.size = sizeof(Op),
                    .name = "times",
                    .onnx_name = "org.frozen.Times",
                    .required_operands = 1,
                    .optional_operands = 1,
                    .attributes = kAttributes.data(),
                    .attribute_count = kAttributes.size(),
                    .type_rule = {.run = infer},
                    .evaluate = {.run = evaluate}};
constexpr Op kTripled{.size = sizeof(Op),
                      .name = "tripled",
                      .required_operands = 1,
                      .type_rule = {.run = infer},
                      .decompose = {.run = decompose, .data = &three}};
constexpr Kernel kKernel{.size = sizeof(Kernel),
                         .op = "times",
                         .target = 1,
                         .flags = 1,
                         .accept = {.run = accept},
                         .setup = {.run = setup},
                         .prepare = {.run = prepare},
                         .run = {.run = run}};
constexpr Pass kPass{.size = sizeof(Pass),
                     .name = "find-doubling",
                     .summary = "Find doubling",
                     .before = "simplify",
                     .run = {.run = find_doubling}};
constexpr std::array kOps{&kTimes, &kTripled};
constexpr std::array kKernels{&kKernel};
constexpr std::array kPasses{&kPass};
constexpr Plugin kPlugin{.size = sizeof(Plugin),
                         .abi = 1,
                         .name = "version_1",
                         .version = "1",
                         .rules = "mxrules 1 fusion erf-of-sin(%x) { %0 = sin %x  %1 = erf %0 }",
                         .ops = kOps.data(),
                         .op_count = kOps.size(),
                         .kernels = kKernels.data(),
                         .kernel_count = kKernels.size(),
                         .passes = kPasses.data(),
                         .pass_count = kPasses.size()};

}  // namespace

extern "C" [[gnu::visibility("default")]] const void* mxc_plugin_entry(I64 /*host_abi*/) {
  return &kPlugin;
}
