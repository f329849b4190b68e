mxc_test(runtime_test
  SOURCES
    buffers_test.cc
    control_flow_test.cc
    lazy_weights_test.cc
    lowering_test.cc
    memory_planner_test.cc
    session_test.cc
  LIBRARIES mxc_cpu)
mxc_test(allocation_test SOURCES allocation_test.cc ../support/heap.cc LIBRARIES mxc_cpu)
# The `thread` preset builds this one alone.
mxc_test(load_test SOURCES cancellation_test.cc load_test.cc thread_pool_test.cc LIBRARIES mxc_cpu)
