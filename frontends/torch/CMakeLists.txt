mxc_library(mxc_torch_ops
  SOURCES
    ops/call.cc
    ops/identity.cc
    ops/scalar.cc
    ops/table.cc
  PUBLIC mxc_ir)

find_package(libzip 1.10 REQUIRED)
find_package(nlohmann_json REQUIRED)

mxc_library(mxc_torch
  SOURCES
    file/archive.cc
    file/json.cc
    file/names.cc
    file/reader.cc
    file/weights.cc
    graph/boundary.cc
    graph/control.cc
    graph/expression.cc
    graph/inputs.cc
    graph/memory.cc
    graph/number_ops.cc
    graph/numbers.cc
    graph/operator.cc
    graph/replacement.cc
    graph/scope.cc
    graph/symbols.cc
    graph/translator.cc
    import.cc
    program.cc
  PUBLIC mxc_ir
  PRIVATE mxc_torch_ops libzip::zip nlohmann_json::nlohmann_json)
