# Only for ONNX Runtime's C header. The library that is timed is the one in tools/environment.yml,
# which serves every earlier version of that header.
name: mxc-onnxruntime-headers
channels:
  - conda-forge
dependencies:
  - onnxruntime-cpp=1.24.2=*cpu
