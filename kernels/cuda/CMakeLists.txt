option(MXC_CUDA "Build the CUDA device library, if nvcc is found" ON)

# What both sides of the device library's boundary are compiled with.
include(${PROJECT_SOURCE_DIR}/cmake/InterfaceDigest.cmake)
file(GLOB_RECURSE argument_headers CONFIGURE_DEPENDS *arguments.h)
mxc_interface_digest(interface_digest ${CMAKE_CURRENT_SOURCE_DIR}/entry.h ${argument_headers})
configure_file(interface_digest.h.in generated/kernels/cuda/interface_digest.h @ONLY)
find_package(fmt REQUIRED)
add_library(mxc_cuda_interface INTERFACE)
target_include_directories(mxc_cuda_interface INTERFACE
  ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(mxc_cuda_interface INTERFACE fmt::fmt)

# The lowering. It needs nothing of CUDA, so any machine can compile a model for a GPU.
mxc_library(mxc_cuda
  SOURCES
    adapt/activations.cc
    adapt/expansions.cc
    adapt/norms.cc
    adapt/quantize_chains.cc
    adapt/unpacking.cc
    attention/attention.cc
    backend.cc
    elementwise/activation.cc
    elementwise/elementwise.cc
    elementwise/program.cc
    factory.cc
    gemm/packed_weight.cc
    gemm/product.cc
    gemm/product_layout.cc
    gemm/product_plan.cc
    gemm/quantization.cc
    loader.cc
    matmul/matmul.cc
    movement/assembly.cc
    movement/indexed.cc
    reduction/norm.cc
    reduction/reduction.cc
    size_limits.cc
    window/direct_convolution.cc
    window/pool.cc
    window/resize.cc
    window/sliding_window.cc
  PUBLIC mxc_runtime
  PRIVATE mxc_cuda_interface ${CMAKE_DL_LIBS})

# The device library's sources. The tests build them a second time, for the emulator.
set(device_sources
  attention/attention.cu
  attention/rope.cu
  device/check.cc
  device/entry.cc
  device/gpu.cc
  device/gpu_stream.cc
  device/launchers.cc
  device/resources.cc
  device/staging.cc
  elementwise/activation.cu
  elementwise/program.cu
  gemm/gemm.cu
  gemm/quantize_dynamic.cu
  gemm/unfold.cu
  matmul/blas.cc
  matmul/dispatch.cc
  matmul/tiled_product.cu
  movement/assembly.cu
  movement/copy.cu
  movement/indexed.cu
  reduction/arg_reduce.cu
  reduction/arg_sort.cu
  reduction/norm.cu
  reduction/reduce.cu
  reduction/scan.cu
  reduction/softmax.cu
  window/direct_convolution.cu
  window/pool.cu
  window/resize.cu
)
list(TRANSFORM device_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(MXC_CUDA_DEVICE_SOURCES ${device_sources} PARENT_SCOPE)

# The sanitizers cannot see into a GPU; they get the emulator's build.
if(MXC_CUDA AND NOT MXC_SANITIZE)
  include(DeviceLibrary.cmake)
endif()
