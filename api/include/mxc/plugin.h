// What a plug-in is to mxc: a shared library that exports mxc_plugin_entry, and links nothing of
// mxc's. This header is C99. plugin.hpp wraps it for C++17.
//
// Errors     No exception may leave a plug-in's function; it calls `fail`, and returns. A function
//            of the host that is misused fails the call likewise, and returns 0 or NULL.
// Ownership  What the entry point gives must last as long as the process, which never unloads a
//            plug-in. What the host gives, handles too, lasts until the plug-in's function returns.
// Threads    A plug-in's functions may run on several threads at once, each in a call of its own.
// Versions   Later releases add constants, and fields at the end of the structs that have a `size`.
//            Start those from `{.size = sizeof ...}`: 0 is the default of every other field.
// Text       Dimensions, conditions and attributes are spelt as in the IR's text (.mxir).
#ifndef MXC_PLUGIN_H
#define MXC_PLUGIN_H

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C.
#include <mxc/mxc.h>

#ifdef __cplusplus
extern "C" {
#endif

// It grows by one with each release that adds something here.
#define MXC_PLUGIN_ABI 1

// What the host offers

// One run of one of the plug-in's functions.
typedef struct mxc_call mxc_call;

// Handles; 0 is none. One from another call is refused.
typedef uint64_t mxc_node;
typedef uint64_t mxc_value;

typedef struct mxc_node_info {
  size_t size;
  const char* op;             // "softmax", or "PLUGIN.NAME".
  const mxc_value* operands;  // 0 for an absent one.
  size_t operand_count;
  const mxc_value* results;  // None in a type rule.
  size_t result_count;
} mxc_node_info;

typedef struct mxc_value_info {
  size_t size;
  mxc_dtype dtype;
  int32_t rank;
  const mxc_dim* dims;
} mxc_value_info;

typedef struct mxc_attribute {
  size_t size;
  const char* text;         // "sum", "f16" or "[0, 2]"; of a constant, only its type.
  const int64_t* integers;  // If it is a bool, an integer or a list of them, or else NULL.
  const double* reals;      // If it is any of those, a real or a list of reals, or else NULL.
  size_t count;             // Of these.
} mxc_attribute;

// What a kernel or an evaluator works on. An absent operand's dtype is 0. Tensors are aligned only
// as their elements are. Results and scratch start out dirty, and overlap nothing. Some result has
// elements. In `prepare`, all `data` and the scratch are NULL.
typedef struct mxc_launch {
  size_t size;
  const mxc_tensor* operands;
  size_t operand_count;
  const mxc_tensor* results;
  size_t result_count;
  void* scratch;    // Aligned to 256 bytes, in the tensors' memory.
  void* state;      // What `setup` kept.
  void* stream;     // On CUDA, the cudaStream_t on which all work must be queued.
  int64_t threads;  // `parallel_for` numbers them from 0.
} mxc_launch;

typedef void (*mxc_loop_body)(void* context, int64_t begin, int64_t end, int32_t thread);

// The body of a `parallel_for` may call all of these but `parallel_for`.
typedef struct mxc_host {
  size_t size;

  // Anywhere. A call keeps its first failure.
  void (*fail)(mxc_call* call, const char* message);
  int32_t (*has_failed)(mxc_call* call);
  const mxc_node_info* (*node)(mxc_call* call, mxc_node node);
  const mxc_value_info* (*value)(mxc_call* call, mxc_value value);
  const mxc_attribute* (*attribute)(mxc_call* call, mxc_node node, const char* name);
  // The elements in host memory, or NULL. Only kernels and passes see that a value is constant.
  const mxc_tensor* (*constant)(mxc_call* call, mxc_value value);
  // Whether a condition such as "2*n <= m" or "n == 64" holds at all sizes.
  int32_t (*proves)(mxc_call* call, const char* condition);
  // The node that the call is about. A pass has none.
  mxc_node (*subject)(mxc_call* call);

  // In a type rule. A condition that is not proved is checked on each run; `reason` completes
  // "needs ...". A shape is spelt "[batch, 2*n]".
  void (*need)(mxc_call* call, const char* condition, const char* reason);
  void (*add_result)(mxc_call* call, mxc_dtype dtype, const char* shape);

  // In a decomposition or a pass. New nodes go in front of `before`, which is the subject or one of
  // `nodes`. Attributes are spelt "axis = 1, kind = sum". No op with a region can be made.
  mxc_node (*create)(mxc_call* call, mxc_node before, const char* op, const mxc_value* operands,
                     size_t operand_count, const char* attributes);
  // Copies the tensor, converted to `dtype`.
  mxc_value (*create_constant)(mxc_call* call, mxc_node before, const mxc_tensor* tensor,
                               mxc_dtype dtype);
  // The two have one type. A decomposition replaces each of its subject's results. In a pass, new
  // nodes that were made no later than `with` keep the old value.
  void (*replace)(mxc_call* call, mxc_value value, mxc_value with);

  // In a pass. `nodes` are those that it started with, in order, but for the bodies of fusions.
  // Nodes that are no longer needed stay until it ends.
  const mxc_node* (*nodes)(mxc_call* call, size_t* count);
  mxc_node (*producer)(mxc_call* call, mxc_value value);                     // 0 for an input.
  const mxc_node* (*users)(mxc_call* call, mxc_value value, size_t* count);  // One for each use.

  // In `accept`: the node runs as its op's body, decomposition or evaluator, and reports say why.
  void (*decline)(mxc_call* call, const char* reason);
  // In `setup`. `release`, unless NULL, gets the state when the model goes.
  void (*keep)(mxc_call* call, void* state, void (*release)(void* state));
  // In `prepare`.
  void (*reserve_scratch)(mxc_call* call, int64_t bytes);
  // In `prepare`, `run` and an evaluator.
  const mxc_launch* (*launch)(mxc_call* call);
  // In `run` on the CPU: calls `body` on the session's threads, with disjoint ranges that cover
  // [0, count), and with subnormals flushed to zero. `cost` is an item's, in cycles and roughly.
  void (*parallel_for)(mxc_call* call, int64_t count, int64_t cost, mxc_loop_body body,
                       void* context);
} mxc_host;

// What a plug-in offers

// It never grows. With no `run`, there is no such function.
typedef struct mxc_function {
  void (*run)(const mxc_host* host, mxc_call* call, void* data);
  void* data;
} mxc_function;

enum {
  // On CUDA: `run` only queues work on the stream, and the same work for the same addresses and
  // shapes. It is then captured into the model's CUDA graph, and not called for each run.
  MXC_KERNEL_CAPTURABLE = 1,
};

// Only `run` is needed.
typedef struct mxc_kernel {
  size_t size;
  const char* op;  // The name of one of the plug-in's ops, or else that of a fusion's rule.
  mxc_target target;
  uint32_t flags;
  mxc_function accept;   // For each node, any number of times, on machines without a GPU too.
  mxc_function setup;    // Once for each node of a model, before its first `prepare`.
  mxc_function prepare;  // For each shape that a session meets.
  mxc_function run;
} mxc_kernel;

typedef int32_t mxc_attribute_kind;
enum {
  MXC_ATTRIBUTE_BOOL = 1,
  MXC_ATTRIBUTE_INTEGER = 2,
  MXC_ATTRIBUTE_REAL = 3,
  MXC_ATTRIBUTE_INTEGERS = 4,
  MXC_ATTRIBUTE_REALS = 5,
};

// It never grows.
typedef struct mxc_attribute_spec {
  const char* name;
  mxc_attribute_kind kind;
  int32_t optional;  // Not 0: it is false, 0 or [] where it is left out.
} mxc_attribute_spec;

// An op's results depend on nothing but its operands and attributes.
typedef struct mxc_op {
  size_t size;
  const char* name;
  const char* onnx_name;  // The "DOMAIN.TYPE" of ONNX nodes that are this op, or "PLUGIN.NAME".
  int32_t required_operands;
  int32_t optional_operands;
  const mxc_attribute_spec* attributes;
  size_t attribute_count;
  mxc_function type_rule;
  // Exactly one of these says what the op means. A decomposition may use mxc's ops, and those that
  // come earlier in the plug-in. An evaluator gets and gives floats as f64, u64 as it is, and all
  // else as i64; mxc rounds its results.
  mxc_function decompose;
  mxc_function evaluate;
} mxc_op;

typedef struct mxc_pass {
  size_t size;
  const char* name;
  const char* summary;
  const char* before;  // It runs at every level, just before the place of this pass.
  mxc_function run;
} mxc_pass;

// Its own name is a word; those of its ops, kernels and passes may have hyphens too.
typedef struct mxc_plugin {
  size_t size;
  int64_t abi;  // MXC_PLUGIN_ABI. An mxc with a lower one refuses the plug-in.
  const char* name;
  const char* version;  // Letters, digits and ".+-_". An .mxc asks for exactly its own.
  const char* failure;  // If not NULL, why the plug-in cannot be used.
  const char* rules;    // The text of a rule file, or NULL.
  const mxc_op* const* ops;
  size_t op_count;
  const mxc_kernel* const* kernels;
  size_t kernel_count;
  const mxc_pass* const* passes;
  size_t pass_count;
} mxc_plugin;

// The plug-in defines this. `host_abi` is the MXC_PLUGIN_ABI of the mxc that loads it.
MXC_API const mxc_plugin* mxc_plugin_entry(int64_t host_abi);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)

#endif  // MXC_PLUGIN_H
