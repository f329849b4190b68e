# The plug-ins that the tests in test/{cli,api,python} load, as test/lib/libNAME.so.
function(mxc_test_plugin name)
  add_library(mxc_plugin_${name} MODULE ${ARGN})
  target_link_libraries(mxc_plugin_${name} PRIVATE mxc::plugin)
  target_include_directories(mxc_plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(mxc_plugin_${name} PRIVATE -O0)
  set_target_properties(mxc_plugin_${name} PROPERTIES
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/lib)
endfunction()

mxc_test_plugin(trial trial.cc)
mxc_test_plugin(malformed malformed.cc)
mxc_test_plugin(version_1 version_1.cc)
# It is the emulated device library too, so that both launch on the same emulated GPU.
mxc_test_plugin(trial_gpu trial_gpu.cc)
target_link_libraries(mxc_plugin_trial_gpu PRIVATE mxc_cuda_emulated)
