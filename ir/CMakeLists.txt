find_package(fmt REQUIRED)
find_package(Eigen3 REQUIRED)

mxc_library(mxc_ir
  SOURCES
    attribute.cc
    builder.cc
    clone.cc
    condition.cc
    constant.cc
    contract.cc
    dim.cc
    dim_functions.cc
    dtype.cc
    extents.cc
    folding.cc
    folding_contents.cc
    formula.cc
    graph.cc
    inference.cc
    interpreter.cc
    module.cc
    ops/activation.cc
    ops/assembly.cc
    ops/attention.cc
    ops/control.cc
    ops/convolution.cc
    ops/dynamic.cc
    ops/elementwise.cc
    ops/epilogue.cc
    ops/gather.cc
    ops/layout.cc
    ops/loops.cc
    ops/matmul.cc
    ops/normalization.cc
    ops/pooling.cc
    ops/quantization.cc
    ops/reduction.cc
    ops/registry.cc
    ops/resize.cc
    ops/scatter.cc
    ops/sort.cc
    ops/source.cc
    ops/window.cc
    origin.cc
    support/error.cc
    support/mapped_file.cc
    support/matrix_product.cc
    tensor.cc
    text/base64.cc
    text/literal_parser.cc
    text/parser.cc
    text/printer.cc
    text/scanner.cc
    type.cc
    verifier.cc
  PUBLIC fmt::fmt
  PRIVATE Eigen3::Eigen)
