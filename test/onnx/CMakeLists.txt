find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED)

mxc_test(onnx_test
  SOURCES
    dimensions_test.cc export_test.cc file_test.cc graph_test.cc models.cc
    ops_test.cc quantization_test.cc round_trip_test.cc written.cc
  LIBRARIES mxc_onnx mxc_onnx_writer ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

mxc_test(manual_test SOURCES manual_test.cc LIBRARIES mxc_cpu mxc_cuda mxc_onnx mxc_torch_ops)
