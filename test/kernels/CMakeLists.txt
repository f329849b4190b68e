# The suite that every back end must pass. A test program links it and defines backends_under_test().
add_library(mxc_kernel_suite OBJECT
  attention_cases.cc
  attention_variant_cases.cc
  control_cases.cc
  elementwise_cases.cc
  fenced_run.cc
  guarded_backend.cc
  movement_cases.cc
  precision_cases.cc
  product_cases.cc
  reduction_cases.cc
  suite.cc
  tiled_product_cases.cc
  window_cases.cc)
target_link_libraries(mxc_kernel_suite PUBLIC mxc_runtime mxc_test_support)
target_compile_options(mxc_kernel_suite PRIVATE -O0)

find_package(OpenMP REQUIRED COMPONENTS CXX)
mxc_test(cpu_kernel_test
  SOURCES
    cpu_attention_test.cc
    cpu_backends.cc
    cpu_convolution_test.cc
    cpu_narrowing_test.cc
    cpu_test.cc
  LIBRARIES mxc_kernel_suite mxc_cpu OpenMP::OpenMP_CXX)

if(MXC_ONEDNN)
  mxc_test(cpu_without_onednn_test
    SOURCES
      cpu_backends.cc
      cpu_without_onednn_test.cc
      ${PROJECT_SOURCE_DIR}/kernels/cpu/onednn/absent.cc
    LIBRARIES mxc_kernel_suite mxc_cpu
    FILTER *Convolution*:WithoutOneDnn.*)
endif()
