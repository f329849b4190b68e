mxc_library(mxc_decompositions
  SOURCES
    activations.cc
    axes.cc
    broadcasting.cc
    comparisons.cc
    einsum.cc
    expansion.cc
    functions.cc
    grid_sample.cc
    matmul.cc
    recurrent.cc
    selection.cc
    settling.cc
    slice.cc
  PUBLIC mxc_ir)
