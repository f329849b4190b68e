// Calls ONNX Runtime, with all that can be made beforehand made.
#include <onnxruntime_c_api.h>
#include <string.h>

#include "tools/call_cost/callers.h"

static const char* const kInputName = "x";
static const char* const kOutputName = "y";

static const OrtApi* api;
static OrtSession* session;
static OrtRunOptions* run_options;
static OrtIoBinding* binding;
static const OrtValue* input;
static OrtValue* output;
static float* output_elements;

static void check(const OrtStatus* status) {
  if (status != NULL) {
    fail("ONNX Runtime", api->GetErrorMessage(status));
  }
}

static OrtValue* view(float* elements) {
  const int64_t shape[] = {1, kElements};
  OrtMemoryInfo* memory = NULL;
  OrtValue* value = NULL;
  check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  check(api->CreateTensorWithDataAsOrtValue(memory, elements, kElements * sizeof(float), shape, 2,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
  api->ReleaseMemoryInfo(memory);
  return value;
}

void open_onnx_runtime(const char* path, float* x, float* y) {
  api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  if (api == NULL) {
    fail("ONNX Runtime", "the library is older than the header");
  }
  OrtEnv* environment = NULL;
  OrtSessionOptions* options = NULL;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "call_cost", &environment));
  check(api->DisableTelemetryEvents(environment));
  check(api->CreateSessionOptions(&options));
  check(api->SetIntraOpNumThreads(options, 1));
  check(api->SetInterOpNumThreads(options, 1));
  // With no inner tensor, a memory pattern would only be one more thing to look up.
  check(api->DisableMemPattern(options));
  check(api->CreateSession(environment, path, options, &session));
  api->ReleaseSessionOptions(options);

  input = view(x);
  output = view(y);
  output_elements = y;
  check(api->CreateRunOptions(&run_options));
  check(api->CreateIoBinding(session, &binding));
  check(api->BindInput(binding, kInputName, input));
  check(api->BindOutput(binding, kOutputName, output));
}

void call_onnx_runtime(void) {
  check(api->Run(session, run_options, &kInputName, &input, 1, &kOutputName, 1, &output));
}

void call_onnx_runtime_bound(void) { check(api->RunWithBinding(session, run_options, binding)); }

void call_onnx_runtime_allocating(void) {
  OrtValue* result = NULL;
  void* elements = NULL;
  check(api->Run(session, run_options, &kInputName, &input, 1, &kOutputName, 1, &result));
  check(api->GetTensorMutableData(result, &elements));
  memcpy(output_elements, elements, kElements * sizeof(float));
  api->ReleaseValue(result);
}
