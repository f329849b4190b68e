// Describes a compiled model, and runs it once on inputs that are all ones.
//
//   mxc compile examples/demo/encoder.onnx -o encoder.mxc
//   run_model encoder.mxc
#include <inttypes.h>
#include <mxc/mxc.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  kOpenSize = 4,  // For an axis whose size the model leaves open.
  kShownValues = 4,
};

static void fail(const char* message) {
  fprintf(stderr, "run_model: %s\n", message);
  exit(EXIT_FAILURE);
}

static void check(mxc_status status) {
  if (status != MXC_OK) {
    fail(mxc_last_error());
  }
}

static void* allocate(size_t bytes) {
  void* memory = malloc(bytes > 0 ? bytes : 1);
  if (memory == NULL) {
    fail("out of memory");
  }
  return memory;
}

// Gives the tensor elements of the caller's own.
static void allocate_elements(mxc_tensor* tensor) {
  size_t bytes = 0;
  check(mxc_tensor_byte_size(tensor, &bytes));
  tensor->data = allocate(bytes);
}

static int64_t element_count(const mxc_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) {
    count *= tensor->shape[axis];
  }
  return count;
}

static mxc_tensor ones_for(const mxc_port* port) {
  mxc_tensor tensor = {.dtype = port->dtype, .rank = port->rank};
  for (int32_t axis = 0; axis < port->rank; ++axis) {
    const mxc_dim dim = port->dims[axis];
    tensor.shape[axis] = dim.min <= kOpenSize && kOpenSize <= dim.max ? kOpenSize : dim.min;
  }
  allocate_elements(&tensor);
  const int64_t count = element_count(&tensor);
  for (int64_t i = 0; i < count; ++i) {
    if (tensor.dtype == MXC_F32) {
      ((float*)tensor.data)[i] = 1;
    } else if (tensor.dtype == MXC_I64) {
      ((int64_t*)tensor.data)[i] = 1;
    } else {
      fail("this example makes only f32 and i64 inputs");
    }
  }
  return tensor;
}

static void print_shape(const char* role, const mxc_port* port, const mxc_tensor* tensor) {
  printf("%s %s [", role, port->name);
  for (int32_t axis = 0; axis < port->rank; ++axis) {
    const mxc_dim dim = port->dims[axis];
    printf("%s%s", axis > 0 ? ", " : "", dim.text);
    if (dim.min != dim.max) {
      printf(" = %" PRId64, tensor->shape[axis]);
    }
  }
  printf("]\n");
}

static void print_first_floats(const mxc_tensor* tensor) {
  for (int64_t i = 0; i < kShownValues && i < element_count(tensor); ++i) {
    printf("  %g", ((const float*)tensor->data)[i]);
  }
  printf("\n");
}

static void free_tensors(mxc_tensor* tensors, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    free(tensors[i].data);
  }
  free(tensors);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fail("give the path of an .mxc file");
  }
  mxc_model* model = NULL;
  const mxc_model_info* info = NULL;
  check(mxc_model_load(argv[1], NULL, &model));
  check(mxc_model_describe(model, &info));

  mxc_tensor* inputs = allocate(info->input_count * sizeof *inputs);
  for (size_t i = 0; i < info->input_count; ++i) {
    inputs[i] = ones_for(info->inputs[i]);
    print_shape("input", info->inputs[i], &inputs[i]);
  }
  mxc_tensor* outputs = allocate(info->output_count * sizeof *outputs);
  check(mxc_model_output_shapes(model, inputs, info->input_count, outputs, info->output_count));
  for (size_t i = 0; i < info->output_count; ++i) {
    allocate_elements(&outputs[i]);
  }

  const mxc_session_options options = {.size = sizeof options, .threads = 2};
  mxc_session* session = NULL;
  check(mxc_session_create(model, &options, &session));
  check(mxc_session_run(session, NULL, inputs, info->input_count, outputs, info->output_count));
  for (size_t i = 0; i < info->output_count; ++i) {
    print_shape("output", info->outputs[i], &outputs[i]);
    if (outputs[i].dtype == MXC_F32) {
      print_first_floats(&outputs[i]);
    }
  }

  free_tensors(outputs, info->output_count);
  free_tensors(inputs, info->input_count);
  mxc_session_release(session);
  mxc_model_release(model);
  return EXIT_SUCCESS;
}
