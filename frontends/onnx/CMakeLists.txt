find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED)

mxc_library(mxc_onnx
  SOURCES
    file/data_files.cc
    file/declarations.cc
    file/op_census.cc
    file/other_formats.cc
    file/reader.cc
    file/standard_function.cc
    file/tensor_reader.cc
    file/wire.cc
    graph/order.cc
    graph/signature.cc
    graph/translator.cc
    import.cc
    ops/activation.cc
    ops/added.cc
    ops/assembly.cc
    ops/attention.cc
    ops/block.cc
    ops/call.cc
    ops/contrib.cc
    ops/contrib_attention.cc
    ops/contrib_layers.cc
    ops/contrib_quantization.cc
    ops/control.cc
    ops/elementwise.cc
    ops/float_sizes.cc
    ops/function.cc
    ops/gather.cc
    ops/grid_sample.cc
    ops/integer_tracer.cc
    ops/layout.cc
    ops/loops.cc
    ops/matmul.cc
    ops/ngram.cc
    ops/normalization.cc
    ops/patch.cc
    ops/quantization.cc
    ops/random.cc
    ops/recurrent.cc
    ops/reduction.cc
    ops/region.cc
    ops/resize.cc
    ops/selection.cc
    ops/sequence.cc
    ops/slice.cc
    ops/source.cc
    ops/spectral.cc
    ops/table.cc
    ops/window.cc
    source.cc
  PUBLIC mxc_ir
  PRIVATE mxc_decompositions ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

mxc_library(mxc_onnx_writer
  SOURCES
    export.cc
    write/emitter.cc
    write/forms/attention.cc
    write/forms/elementwise.cc
    write/forms/movement.cc
    write/forms/pooling.cc
    write/forms/product.cc
    write/forms/quantization.cc
    write/forms/quantized_product.cc
    write/forms/reduction.cc
    write/forms/resize.cc
    write/forms/rewrites.cc
    write/forms/structure.cc
    write/forms/table.cc
    write/forms/window.cc
    write/legalizer.cc
    write/names.cc
    write/orders.cc
    write/schema.cc
    write/serializer.cc
    write/shapes.cc
    write/writer.cc
  PUBLIC mxc_ir
  PRIVATE mxc_onnx ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
