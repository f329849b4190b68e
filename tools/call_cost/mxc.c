// Calls mxc.
#include <mxc/mxc.h>
#include <string.h>

#include "tools/call_cost/callers.h"

static mxc_session* session;
static mxc_tensor input = {.dtype = MXC_F32, .rank = 2, .shape = {1, kElements}};
static mxc_tensor output = {.dtype = MXC_F32, .rank = 2, .shape = {1, kElements}};

static void check(mxc_status status) {
  if (status != MXC_OK) {
    fail("mxc", mxc_last_error());
  }
}

void open_mxc(const char* path, float* x, float* y) {
  const mxc_session_options options = {.size = sizeof options, .threads = 1};
  mxc_model* model = NULL;
  check(mxc_model_load(path, NULL, &model));
  check(mxc_session_create(model, &options, &session));
  mxc_model_release(model);
  input.data = x;
  output.data = y;
}

void call_mxc(void) { check(mxc_session_run(session, NULL, &input, 1, &output, 1)); }

void call_mxc_allocating(void) {
  mxc_results* results = NULL;
  mxc_tensor result;
  check(mxc_session_run_allocating(session, NULL, &input, 1, MXC_HOST_MEMORY, &results));
  check(mxc_results_get(results, 0, &result));
  memcpy(output.data, result.data, kElements * sizeof(float));
  mxc_results_release(results);
}
