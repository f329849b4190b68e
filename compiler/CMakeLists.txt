find_package(libzip 1.10 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

mxc_library(mxc_compiler
  SOURCES
    census.cc
    contract.cc
    engine.cc
    extensions.cc
    optimization.cc
    source.cc
    specialization.cc
    target.cc
    version.cc
    check/check_batch.cc
    check/comparison.cc
    check/error_meter.cc
    check/generated_inputs.cc
    check/inner_values.cc
    check/input_role.cc
    check/per_node.cc
    check/self_check.cc
    check/sizes.cc
    data/feed.cc
    data/npy.cc
    data/npz.cc
    data/reference.cc
    data/samples.cc
    jobs/bench.cc
    jobs/compile.cc
    jobs/inspect.cc
    jobs/opt.cc
    jobs/run.cc
    jobs/verify.cc
    precision/baseline.cc
    precision/budget.cc
    precision/conversion.cc
    precision/lowering.cc
    precision/measurement.cc
    precision/work.cc
    profile/profile.cc
    profile/step_work.cc
    release/assets.cc
    release/digest.cc
    release/onnx_files.cc
    release/read_back.cc
    release/release.cc
    report/bench_report.cc
    report/compile_json.cc
    report/error_text.cc
    report/json.cc
    report/json_parts.cc
    report/summary.cc
    report/table.cc
    report/text.cc
    serving/given_tensor.cc
    serving/served_model.cc
    serving/session_pool.cc
  PUBLIC mxc_file mxc_ir mxc_runtime
  PRIVATE mxc_cpu mxc_cuda mxc_onnx mxc_onnx_writer mxc_passes mxc_torch libzip::zip
    nlohmann_json::nlohmann_json OpenSSL::Crypto)
set_source_files_properties(version.cc
  PROPERTIES COMPILE_DEFINITIONS MXC_VERSION="${PROJECT_VERSION}")
