// Times each caller in turns, and prints a line for each turn: its name, a tab, and the nanoseconds
// of one call.
//
// usage: call_cost MODEL.onnx MODEL.mxc ROUNDS
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tools/call_cost/callers.h"

enum { kCallsInTurn = 50000 };

typedef struct {
  const char* name;
  void (*call)(void);
} Caller;

static const Caller kCallers[] = {
    {"mxc, on the caller's buffers", call_mxc},
    {"mxc, allocating", call_mxc_allocating},
    {"ONNX Runtime, on the caller's buffers", call_onnx_runtime},
    {"ONNX Runtime, with an IoBinding", call_onnx_runtime_bound},
    {"ONNX Runtime, allocating", call_onnx_runtime_allocating},
};
enum { kCallerCount = sizeof kCallers / sizeof *kCallers };

void fail(const char* who, const char* message) {
  fprintf(stderr, "%s: %s\n", who, message);
  exit(EXIT_FAILURE);
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (1e9 * (double)now.tv_sec) + (double)now.tv_nsec;
}

// The input changes before each call, so that only the last call can have left the right result.
static double take_turn(Caller caller, float* x, float* y) {
  for (int i = 0; i < kElements; ++i) {
    x[i] = (float)(i % 2 == 0 ? i : -i);
    y[i] = -1;
  }
  const double start = nanoseconds();
  for (int call = 0; call < kCallsInTurn; ++call) {
    x[0] = (float)call;
    caller.call();
  }
  const double elapsed = nanoseconds() - start;
  for (int i = 0; i < kElements; ++i) {
    if (y[i] != (x[i] > 0 ? x[i] : 0)) {
      fail(caller.name, "the result is wrong");
    }
  }
  return elapsed / kCallsInTurn;
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fail("usage", "call_cost MODEL.onnx MODEL.mxc ROUNDS");
  }
  static float x[kElements];
  static float y[kElements];
  open_onnx_runtime(argv[1], x, y);
  open_mxc(argv[2], x, y);
  const long rounds = strtol(argv[3], NULL, 10);
  for (long round = 0; round <= rounds; ++round) {
    for (int turn = 0; turn < kCallerCount; ++turn) {
      const Caller caller = kCallers[(round + turn) % kCallerCount];
      const double cost = take_turn(caller, x, y);
      if (round > 0) {  // The first warms up.
        printf("%s\t%.1f\n", caller.name, cost);
      }
    }
  }
  return EXIT_SUCCESS;
}
