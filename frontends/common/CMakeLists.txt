mxc_library(mxc_decompositions
  SOURCES
    axes.cc
    broadcasting.cc
    einsum.cc
    expansion.cc
    functions.cc
    grid_sample.cc
    matmul.cc
    recurrent.cc
    selection.cc
    slice.cc
  PUBLIC mxc_ir)
