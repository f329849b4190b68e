// Runs models that `mxc compile` has made. This header is C99, and needs no other.
//
// Errors     A function that can fail returns an mxc_status, and mxc_last_error says why. No
//            exception leaves the library, and it prints nothing.
// Ownership  The library keeps no pointer that it is given after the call returns, unless the
//            function says so. Every handle is released once, and releasing NULL does nothing.
// Threads    Any function may be called from any thread. Each says what may happen meanwhile;
//            "shared" means that any number of threads may call it at once, on the same handle.
// Versions   Later releases add functions, constants, and fields at the end of the structs that say
//            so. Nothing else changes.
#ifndef MXC_MXC_H
#define MXC_MXC_H

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C.
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define MXC_API __attribute__((visibility("default")))
#else
#define MXC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Versions and errors

// It grows by one with each release that adds something here.
#define MXC_API_VERSION 2

// The library's MXC_API_VERSION, which must be at least the header's. Shared.
MXC_API int32_t mxc_api_version(void);

// The library's release, as in "1.2.3". The text is static. Shared.
MXC_API const char* mxc_version(void);

typedef int32_t mxc_status;
enum {
  MXC_OK = 0,
  MXC_BAD_INPUT = 1,       // A bad argument, file or tensor.
  MXC_NO_RESOURCE = 2,     // The machine cannot do it: no memory, no threads, no GPU.
  MXC_CANCELLED = 3,       // By mxc_session_cancel, or by `should_stop`.
  MXC_INTERNAL_ERROR = 4,  // A fault in mxc.
};

// Why the calling thread's last failed call failed, in UTF-8; "" if none has. The library owns the
// text, which lasts until the thread ends or has another failure. Shared.
MXC_API const char* mxc_last_error(void);

// Tensors

typedef int32_t mxc_dtype;
enum {
  MXC_BOOL = 1,  // One byte. Any but 0 is true in an input; an output holds 0 or 1.
  MXC_I8 = 2,
  MXC_I16 = 3,
  MXC_I32 = 4,
  MXC_I64 = 5,
  MXC_U8 = 6,
  MXC_U16 = 7,
  MXC_U32 = 8,
  MXC_U64 = 9,
  MXC_F16 = 10,
  MXC_BF16 = 11,
  MXC_F32 = 12,
  MXC_F64 = 13,
};

typedef int32_t mxc_memory;
enum {
  MXC_HOST_MEMORY = 0,
  MXC_CUDA_MEMORY = 1,  // Of the first visible GPU.
};

enum { MXC_READ_ONLY = 1 };  // A flag: the tensor is refused as an output.

#define MXC_MAX_RANK 32

// Describes dense row-major elements, at any alignment. It owns nothing, and never grows.
typedef struct mxc_tensor {
  void* data;  // May be NULL if there are no elements.
  mxc_dtype dtype;
  int32_t rank;
  int64_t shape[MXC_MAX_RANK];
  mxc_memory memory;
  uint32_t flags;
} mxc_tensor;

// The bytes that the elements take; `data` is not looked at. Shared.
MXC_API mxc_status mxc_tensor_byte_size(const mxc_tensor* tensor, size_t* size);

// Models

// A compiled model and its weights. It never changes, so threads share it.
typedef struct mxc_model mxc_model;

typedef int32_t mxc_target;
enum {
  MXC_TARGET_OF_FILE = 0,  // The one that the model was compiled for.
  MXC_TARGET_CPU = 1,
  MXC_TARGET_CUDA = 2,
};

// Start from `{.size = sizeof options}`: 0 is the default of every other field. It may grow.
typedef struct mxc_model_options {
  size_t size;
  mxc_target target;
  int32_t check_weights;  // Not 0: read all weights, and compare them with their checksums.
  int32_t pack_weights;   // Not 0: pack the weights now, and not during the first runs.
  int32_t borrow_bytes;   // Not 0: see mxc_model_load_memory.
} mxc_model_options;

// Loads a plug-in (see plugin.h) for the rest of the process, and so runs its code. A model that
// needs one never loads it by itself. `path` is a file's, and is not searched for. Loading one file
// again does nothing; another plug-in of the same name is refused. Since version 2. Shared.
MXC_API mxc_status mxc_load_plugin(const char* path);

// Maps an .mxc file, which may be deleted or replaced by renaming, but not written to, while the
// model or a session of it lives. `options` may be NULL. The caller owns `*model`, which is NULL
// after a failure. Shared.
MXC_API mxc_status mxc_model_load(const char* path, const mxc_model_options* options,
                                  mxc_model** model);

// The same for the bytes of an .mxc file. They stay the caller's, and are never written to.
//
// By default they are copied, and may be freed on return. With `borrow_bytes` they are used in
// place, and must stay as they are until the model and all its sessions are released. They may lie
// anywhere, but a weight that is then misaligned is copied all the same: align them to 64 bytes.
MXC_API mxc_status mxc_model_load_memory(const void* bytes, size_t size,
                                         const mxc_model_options* options, mxc_model** model);

// Its sessions keep what they need of it. No other call may be using the handle.
MXC_API void mxc_model_release(mxc_model* model);

// The size of one axis, which is fixed if min == max. This struct comes in arrays, and never grows.
typedef struct mxc_dim {
  const char* text;  // "768", "batch" or "2*length + 1". Equal texts mean equal sizes.
  int64_t min;
  int64_t max;  // INT64_MAX if no bound is known.
} mxc_dim;

// An input or an output. It may grow.
typedef struct mxc_port {
  const char* name;
  mxc_dtype dtype;
  int32_t rank;
  const mxc_dim* dims;
} mxc_port;

// An entry of the source model's metadata. A zero byte follows the value, and may be in it too.
typedef struct mxc_entry {
  const char* key;
  const char* value;
  size_t value_size;
} mxc_entry;

// It may grow.
typedef struct mxc_model_info {
  mxc_target target;  // Where it runs; never MXC_TARGET_OF_FILE.
  size_t input_count;
  const mxc_port* const* inputs;
  size_t output_count;
  const mxc_port* const* outputs;
  size_t metadata_count;
  const mxc_entry* metadata;  // Sorted by key.
} mxc_model_info;

// The model owns `*info` and all that it points to, until mxc_model_release. Shared.
MXC_API mxc_status mxc_model_describe(const mxc_model* model, const mxc_model_info** info);

#define MXC_UNKNOWN_SIZE (-1)

// Checks the inputs' types and shapes, and describes the outputs that a run would give for them, in
// host memory and with no `data`. No element is read: an output whose shape depends on the inputs'
// values gets MXC_UNKNOWN_SIZE on every axis. After a failure, `outputs` is as it was. Shared.
MXC_API mxc_status mxc_model_output_shapes(const mxc_model* model, const mxc_tensor* inputs,
                                           size_t input_count, mxc_tensor* outputs,
                                           size_t output_count);

// Sessions

// The working memory of one caller. Any number of sessions run one model at once, on one copy of
// its weights. A session takes one call at a time, but for mxc_session_cancel; a run that comes
// during another is refused. It stays usable after any failure.
typedef struct mxc_session mxc_session;

// Start from `{.size = sizeof options}`: 0 is the default of every other field. It may grow.
typedef struct mxc_session_options {
  size_t size;
  // How many threads a run on the CPU uses, the caller's included. By default, as many as the
  // affinity mask, the cgroup's quota and OMP_NUM_THREADS allow.
  int32_t threads;
  int32_t cached_shapes;  // How many sets of input shapes stay prepared; by default 64.
  // A run that needs more bytes of working memory, or a larger tensor, gives MXC_NO_RESOURCE before
  // it allocates them. By default 64 GiB.
  int64_t memory_limit;
} mxc_session_options;

// `options` may be NULL. The caller owns `*session`, which is NULL after a failure. Shared.
MXC_API mxc_status mxc_session_create(const mxc_model* model, const mxc_session_options* options,
                                      mxc_session** session);

// No other call may be using the session, not even mxc_session_cancel.
MXC_API void mxc_session_release(mxc_session* session);

// As in mxc_session_options. Shapes are prepared anew afterwards. One call at a time.
MXC_API mxc_status mxc_session_set_threads(mxc_session* session, int32_t threads);

// The number that a run uses, which is never 0. One call at a time.
MXC_API mxc_status mxc_session_get_threads(const mxc_session* session, int32_t* threads);

// Start from `{.size = sizeof options}`: 0 is the default of every other field. It may grow.
typedef struct mxc_run_options {
  size_t size;
  // On CUDA, the cudaStream_t behind whose work the run is queued. NULL is CUDA's default stream if
  // a tensor is in CUDA memory, and otherwise a stream of the session's own.
  void* cuda_stream;
  // Called on the running thread, between the run's steps, so it should be quick. Anything but 0
  // cancels the run. Unlike mxc_session_cancel, it cannot miss a run that has not yet begun.
  int (*should_stop)(void* context);
  void* context;
} mxc_run_options;

// Runs on the caller's memory, and returns when the outputs are complete, on CUDA too. Tensors come
// in the order of mxc_model_info. Inputs are only read, and must not change meanwhile. Each output
// must have the type and shape that the run gives it, and overlap no other tensor; after a failure
// it holds anything. `options` may be NULL. One call at a time.
MXC_API mxc_status mxc_session_run(mxc_session* session, const mxc_run_options* options,
                                   const mxc_tensor* inputs, size_t input_count,
                                   const mxc_tensor* outputs, size_t output_count);

// The outputs of one run, which the library has allocated and never touches again. They may outlive
// the session and the model.
typedef struct mxc_results mxc_results;

// The same as mxc_session_run, but it allocates the outputs, in that kind of `memory`. The caller
// owns `*results`, which is NULL after a failure. One call at a time.
MXC_API mxc_status mxc_session_run_allocating(mxc_session* session, const mxc_run_options* options,
                                              const mxc_tensor* inputs, size_t input_count,
                                              mxc_memory memory, mxc_results** results);

// If a run is in progress, makes it return MXC_CANCELLED soon, and returns 1 without waiting.
// Otherwise, or for NULL, it returns 0, and later runs are not affected. Shared, and safe in a
// signal handler.
MXC_API int mxc_session_cancel(mxc_session* session);

// Describes one output. Its elements last until mxc_results_release. Shared.
MXC_API mxc_status mxc_results_get(const mxc_results* results, size_t index, mxc_tensor* tensor);

// No other call may be using the handle.
MXC_API void mxc_results_release(mxc_results* results);

// DLPack. Only a program that looks into these structs needs <dlpack/dlpack.h>.

struct DLManagedTensor;
struct DLManagedTensorVersioned;

// Describes the elements of `source` where they lie. Its deleter is not called: the caller keeps
// it alive while `tensor` is used. Strides that are not dense and row-major are refused. Shared.
MXC_API mxc_status mxc_tensor_from_dlpack(const struct DLManagedTensorVersioned* source,
                                          mxc_tensor* tensor);

// The same for DLPack before 1.0. A bare DLTensor goes in as `DLManagedTensor source = {bare};`.
MXC_API mxc_status mxc_tensor_from_legacy_dlpack(const struct DLManagedTensor* source,
                                                 mxc_tensor* tensor);

// Shares one output's elements, with no copy. The caller owns `*tensor`, which is NULL after a
// failure. It outlives `results`, until its deleter is called, once and on any thread. Shared.
MXC_API mxc_status mxc_results_to_dlpack(const mxc_results* results, size_t index,
                                         struct DLManagedTensorVersioned** tensor);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)

#endif  // MXC_MXC_H
