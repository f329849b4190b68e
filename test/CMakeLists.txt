find_package(GTest REQUIRED)
include(GoogleTest)

mxc_library(mxc_test_support
  SOURCES support/errors.cc support/tensors.cc support/temporary_directory.cc
  PUBLIC mxc_ir GTest::gtest)

add_subdirectory(ir)
add_subdirectory(onnx)
add_subdirectory(passes)
add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(cuda)
add_subdirectory(api)
add_subdirectory(plugin)
add_subdirectory(compiler)
add_subdirectory(fuzz)
