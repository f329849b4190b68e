mxc_library(mxc_torch_ops
  SOURCES
    ops/activation.cc
    ops/arithmetic.cc
    ops/assembly.cc
    ops/attention.cc
    ops/call.cc
    ops/convolution.cc
    ops/functions.cc
    ops/identity.cc
    ops/indexing.cc
    ops/matmul.cc
    ops/normalization.cc
    ops/operands.cc
    ops/pooling.cc
    ops/recurrent.cc
    ops/reduction.cc
    ops/resize.cc
    ops/scalar.cc
    ops/scatter.cc
    ops/slices.cc
    ops/sort.cc
    ops/source.cc
    ops/table.cc
    ops/views.cc
  PUBLIC mxc_ir
  PRIVATE mxc_decompositions)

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
  PRIVATE mxc_decompositions mxc_torch_ops libzip::zip nlohmann_json::nlohmann_json)
