find_package(dnnl 3.0 REQUIRED)

add_executable(gemm_bench EXCLUDE_FROM_ALL main.cc)
target_link_libraries(gemm_bench PRIVATE mxc_cpu DNNL::dnnl)
set_target_properties(gemm_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
