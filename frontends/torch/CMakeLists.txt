mxc_library(mxc_torch_ops
  SOURCES
    ops/call.cc
    ops/identity.cc
    ops/scalar.cc
    ops/table.cc
  PUBLIC mxc_ir)
