add_subdirectory(emulator)

# The device library's own sources, built for the emulator.
set_source_files_properties(${MXC_CUDA_DEVICE_SOURCES} PROPERTIES LANGUAGE CXX)
add_library(mxc_cuda_emulated OBJECT ${MXC_CUDA_DEVICE_SOURCES})
target_link_libraries(mxc_cuda_emulated PUBLIC mxc_cuda_interface mxc_emulator)
# Kernels spend their time in the emulator's calls, which more optimisation does not shorten.
target_compile_options(mxc_cuda_emulated PRIVATE -O1)

# What `mxc` loads in place of the device library, when MXC_CUDA_LIBRARY names it.
add_library(mxc_cuda_emulated_module MODULE)
target_link_libraries(mxc_cuda_emulated_module PRIVATE mxc_cuda_emulated)
# The sanitizers' functions come from the program that loads it.
if(NOT MXC_SANITIZE)
  target_link_options(mxc_cuda_emulated_module PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(mxc_cuda_emulated_module PROPERTIES
  OUTPUT_NAME mxc_cuda_emulated
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/lib)

# The tests that mean the same on the emulator and on a GPU.
add_library(mxc_cuda_suite OBJECT
  attention_kinds_test.cc
  element_type_cases.cc
  kernel_test.cc
  matmul_cases.cc
  reduction_test.cc
  session_test.cc
  window_test.cc)
target_link_libraries(mxc_cuda_suite PUBLIC mxc_cuda mxc_test_support)
target_compile_options(mxc_cuda_suite PRIVATE -O0)

mxc_test(cuda_kernel_test
  SOURCES
    attention_test.cc
    elementwise_test.cc
    emulated_device.cc
    gemm_test.cc
    row_traffic_test.cc
  LIBRARIES mxc_cuda_suite mxc_kernel_suite mxc_cuda_emulated)

# It lies one folder below the build's root, as `mxc` does, and so finds the same device library.
add_executable(cuda_gpu_test real_device.cc)
target_link_libraries(cuda_gpu_test PRIVATE mxc_cuda_suite mxc_kernel_suite)
set_target_properties(cuda_gpu_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_test(NAME cuda_gpu_test COMMAND cuda_gpu_test)
set_tests_properties(cuda_gpu_test PROPERTIES SKIP_REGULAR_EXPRESSION "These tests need a GPU")

add_library(mxc_cuda_stale_module MODULE stale_library.cc)
target_link_libraries(mxc_cuda_stale_module PRIVATE mxc_cuda_interface)
mxc_test(cuda_runtime_test
  SOURCES
    allocation_test.cc
    buffers_test.cc
    emulated_device.cc
    loader_test.cc
    matmul_test.cc
    runtime_test.cc
    size_limits_test.cc
    ../support/heap.cc
  LIBRARIES mxc_cuda mxc_cuda_emulated)
target_link_options(cuda_runtime_test PRIVATE
  LINKER:--wrap=cudaGraphLaunch,--wrap=cudaMemcpyAsync
  LINKER:--wrap=cudaPointerGetAttributes,--wrap=cudaStreamSynchronize)
add_dependencies(cuda_runtime_test mxc_cuda_emulated_module mxc_cuda_stale_module)
target_compile_definitions(cuda_runtime_test PRIVATE
  MXC_EMULATED_LIBRARY="$<TARGET_FILE:mxc_cuda_emulated_module>"
  MXC_STALE_LIBRARY="$<TARGET_FILE:mxc_cuda_stale_module>")
