find_package(Boost 1.70 REQUIRED CONFIG COMPONENTS context)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# CuTe needs CUDA's own headers, though not its compiler or its libraries.
find_path(MXC_CUTE_INCLUDE cute/tensor.hpp REQUIRED)
find_path(MXC_CUDA_HEADERS_INCLUDE cuda_runtime_api.h REQUIRED
  PATHS /usr/local/cuda
  PATH_SUFFIXES targets/x86_64-linux/include targets/sbsa-linux/include)
add_library(mxc_emulator_fragments STATIC fragments.cc)
target_include_directories(mxc_emulator_fragments PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(mxc_emulator_fragments SYSTEM PRIVATE
  ${MXC_CUTE_INCLUDE} ${MXC_CUDA_HEADERS_INCLUDE} ${MXC_CUDA_HEADERS_INCLUDE}/cccl)
target_compile_options(mxc_emulator_fragments PRIVATE -O0)

# Whatever links it gets the stand-ins for <cuda_runtime.h> and <cublasLt.h>.
mxc_library(mxc_emulator
  SOURCES
    access_history.cc
    counters.cc
    cublas_lt.cc
    cuda_runtime.cc
    driver.cc
    fiber.cc
    global_memory.cc
    grid.cc
    kernel_names.cc
    matmul.cc
    numbers.cc
    scheduler.cc
    tensor_cores.cc
    traffic_meter.cc
    violation.cc
  PRIVATE mxc_emulator_fragments Boost::context fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(mxc_emulator SYSTEM PUBLIC include)
target_compile_options(mxc_emulator PUBLIC -Wno-unknown-pragmas)
set_source_files_properties(matmul.cc tensor_cores.cc PROPERTIES COMPILE_OPTIONS -O3)

mxc_test(cuda_emulator_test
  SOURCES
    tests/cublas_lt_test.cc
    tests/cuda_runtime_test.cc
    tests/planted_faults_test.cc
    tests/tensor_cores_test.cc
    tests/traffic_test.cc
  LIBRARIES mxc_emulator)
