mxc_library(mxc_runtime
  SOURCES
    dequantize_products.cc
    expansions.cc
    legalize.cc
    lowering.cc
    memory_planner.cc
    model.cc
    plan.cc
    reference_kernel.cc
    schedule.cc
    session.cc
    view.cc
    weight_cache.cc
    workspace.cc
  PUBLIC mxc_ir)
add_subdirectory(file)
