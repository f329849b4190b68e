# cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/mxc/is && cmake --build build
# mxc compile model.mxir --rules normalize.mxrules --plugin build/libnormalize.so \
#     --plugin build/libcapping.so
cmake_minimum_required(VERSION 3.18)
project(mxc_plugin_example LANGUAGES CXX)

option(WITH_CUDA "Also build the kernel for GPUs" OFF)

find_package(mxc REQUIRED)

add_library(normalize MODULE normalize.cc)
target_link_libraries(normalize PRIVATE mxc::plugin)

add_library(capping MODULE capping.cc)
target_link_libraries(capping PRIVATE mxc::plugin)

if(WITH_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "The GPUs to build for")
  enable_language(CUDA)
  add_library(normalize_cuda MODULE normalize.cu)
  target_compile_features(normalize_cuda PRIVATE cuda_std_17)
  target_link_libraries(normalize_cuda PRIVATE mxc::plugin)
endif()
