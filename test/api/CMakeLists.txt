# The emulated device library once more, with the few CUDA calls that a caller makes.
add_library(mxc_api_test_gpu SHARED gpu.cc)
target_link_libraries(mxc_api_test_gpu PRIVATE mxc_cuda_emulated)
set_target_properties(mxc_api_test_gpu PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/lib)

find_package(dlpack REQUIRED)
mxc_test(api_test
  SOURCES
    cuda_test.cc
    dlpack_test.cc
    memory_test.cc
    model_test.cc
    models.cc
    session_test.cc
    ../support/heap.cc
  LIBRARIES mxc::mxc mxc_api_test_gpu mxc_file dlpack::dlpack)
target_compile_definitions(api_test PRIVATE MXC_TEST_GPU="$<TARGET_FILE:mxc_api_test_gpu>")
# A linker with a sysroot does not follow a library's run path to the ones that it needs.
foreach(folder IN LISTS CMAKE_BUILD_RPATH)
  target_link_options(api_test PRIVATE LINKER:-rpath-link,${folder})
endforeach()
