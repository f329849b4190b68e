# The lowering. It needs nothing of CUDA, so any machine can compile a model for a GPU.
mxc_library(mxc_cuda
  SOURCES
    backend.cc
    factory.cc
  PUBLIC mxc_runtime
  PRIVATE ${CMAKE_DL_LIBS})

# The device library's sources. The tests build them a second time, for the emulator.
set(device_sources
)
list(TRANSFORM device_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(MXC_CUDA_DEVICE_SOURCES ${device_sources} PARENT_SCOPE)
