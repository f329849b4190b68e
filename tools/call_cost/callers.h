// The ways to call a model that computes y = relu(x), on one thread.
#ifndef MXC_TOOLS_CALL_COST_CALLERS_H
#define MXC_TOOLS_CALL_COST_CALLERS_H

enum { kElements = 16 };

// Each opens its model for these buffers of shape [1, kElements], and lasts until the program ends.
void open_mxc(const char* path, float* x, float* y);
void open_onnx_runtime(const char* path, float* x, float* y);

// Each makes one call, and leaves the result in y. Any failure ends the program.
void call_mxc(void);
void call_mxc_allocating(void);
void call_onnx_runtime(void);
void call_onnx_runtime_bound(void);
void call_onnx_runtime_allocating(void);

void fail(const char* who, const char* message);

#endif  // MXC_TOOLS_CALL_COST_CALLERS_H
