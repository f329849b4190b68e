# lib/libmxc_cuda.so, from `device_sources`. Without nvcc there is no such target.

# check_language ignores and then overwrites CMAKE_CUDA_HOST_COMPILER, but heeds the environment.
if(CMAKE_CUDA_HOST_COMPILER)
  set(ENV{CUDAHOSTCXX} ${CMAKE_CUDA_HOST_COMPILER})
elseif(NOT DEFINED ENV{CUDAHOSTCXX})
  set(ENV{CUDAHOSTCXX} ${CMAKE_CXX_COMPILER})
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No working nvcc: mxc will compile models for CUDA, but not run them")
  return()
endif()

if(NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "OFF means sm_80, sm_90 and PTX for newer GPUs")
endif()
enable_language(CUDA)
find_package(CUDAToolkit QUIET)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12 OR NOT TARGET CUDA::cublasLt)
  message(WARNING "The CUDA device library is left out: it needs CUDA 12 or newer, with cuBLAS")
  return()
endif()

set(nvcc_options --expt-relaxed-constexpr -Xfatbin=-compress-all -Xcompiler=-Wall,-Wextra
    -Xcompiler=-Wno-missing-field-initializers)
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # The source is translated once, and its PTX assembled for each architecture.
  list(APPEND nvcc_options "--generate-code=arch=compute_80,code=[sm_80,sm_90,compute_80]")
endif()
if(MXC_WARNINGS_AS_ERRORS)
  list(APPEND nvcc_options -Werror=all-warnings)
endif()

add_library(mxc_cuda_device MODULE ${device_sources})
target_compile_options(mxc_cuda_device PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
target_link_libraries(mxc_cuda_device PRIVATE mxc_cuda_interface CUDA::cublasLt CUDA::cudart_static)
# Its CUDA runtime stays its own, whichever other one the process has.
target_link_options(mxc_cuda_device PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(mxc_cuda_device PROPERTIES
  OUTPUT_NAME mxc_cuda
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  CUDA_COMPILER_LAUNCHER "${CMAKE_CXX_COMPILER_LAUNCHER}"
  CUDA_RUNTIME_LIBRARY Static
  CUDA_STANDARD 20
  CUDA_STANDARD_REQUIRED ON
  CUDA_VISIBILITY_PRESET hidden)
