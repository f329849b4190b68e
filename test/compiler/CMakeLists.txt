mxc_test(compiler_test
  SOURCES
    baseline_test.cc
    census_test.cc
    comparison_test.cc
    error_meter_test.cc
    generated_inputs_test.cc
    model_file_test.cc
    npy_test.cc
    onnx_files_test.cc
    output_file_test.cc
    replay_test.cc
    self_check_test.cc
    timing_test.cc
  LIBRARIES mxc_compiler)
