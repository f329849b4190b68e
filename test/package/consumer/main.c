// Runs a model on an image of twos, and prints the last element of its result.
#include <mxc/mxc.h>
#include <stdio.h>

enum { kInputs = 34 * 34 * 4, kOutputs = 32 * 32 * 8 };

int main(int argc, char** argv) {
  static float image[kInputs];
  static float result[kOutputs];
  for (int i = 0; i < kInputs; ++i) {
    image[i] = 2;
  }
  const mxc_tensor input = {.data = image, .dtype = MXC_F32, .rank = 4, .shape = {1, 34, 34, 4}};
  const mxc_tensor output = {.data = result, .dtype = MXC_F32, .rank = 4, .shape = {1, 32, 32, 8}};
  mxc_model* model = NULL;
  mxc_session* session = NULL;
  if (argc != 2 || mxc_model_load(argv[1], NULL, &model) != MXC_OK ||
      mxc_session_create(model, NULL, &session) != MXC_OK ||
      mxc_session_run(session, NULL, &input, 1, &output, 1) != MXC_OK) {
    printf("refused: %s\n", mxc_last_error());
  } else {
    printf("%g\n", result[kOutputs - 1]);
  }
  mxc_session_release(session);
  mxc_model_release(model);
  return 0;
}
