find_package(hwy 1.3 REQUIRED)
find_package(Threads REQUIRED)

mxc_library(mxc_cpu
  SOURCES
    adapt/byte_pools.cc
    adapt/expansions.cc
    adapt/narrow_in_producers.cc
    adapt/widen.cc
    attention/attention.cc
    attention/bfloat_attention.cc
    attention/form.cc
    attention/packed_attention.cc
    attention/positions.cc
    attention/single_queries.cc
    attention/survey.cc
    attention/tiles.cc
    backend.cc
    elementwise/elementwise.cc
    elementwise/functions.cc
    elementwise/program.cc
    factory.cc
    matmul/block_grid.cc
    matmul/gemm.cc
    matmul/matmul.cc
    matmul/operands.cc
    matmul/packed_constant.cc
    movement/assembly.cc
    movement/indexed.cc
    movement/resize.cc
    movement/source.cc
    narrow/bfloat_product.cc
    narrow/byte_words.cc
    narrow/narrow_results.cc
    narrow/narrow_rows.cc
    narrow/narrowing_ops.cc
    narrow/quantize_dynamic.cc
    narrow/quantized_product.cc
    narrow/word_matrix.cc
    narrow/word_product.cc
    peak.cc
    reduction/reduce.cc
    reduction/rowwise.cc
    reduction/sort.cc
    simd/attention.cc
    simd/peak_loops.cc
    simd/convolutions.cc
    simd/simd.cc
    support/strided_reader.cc
    system/caches.cc
    system/instruction_set.cc
    system/memory.cc
    system/parallel.cc
    system/stream.cc
    system/thread_limit.cc
    system/thread_pool.cc
    window/convolution.cc
    window/depthwise.cc
    window/filters.cc
    window/gather.cc
    window/gemm_convolution.cc
    window/geometry.cc
    window/grouped_convolution.cc
    window/input_image.cc
    window/pool.cc
    window/transposed_convolution.cc
    window/window_product.cc
    window/winograd.cc
    window/winograd_costs.cc
    window/winograd_filters.cc
  PUBLIC mxc_runtime
  PRIVATE hwy::hwy Threads::Threads)

if(MXC_ONEDNN)
  find_package(dnnl 3.0 REQUIRED)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_sources(mxc_cpu PRIVATE onednn/convolution.cc onednn/instruction_set.cc)
  target_link_libraries(mxc_cpu PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
else()
  target_sources(mxc_cpu PRIVATE onednn/absent.cc)
endif()

# These hold plain loops that rely on the compiler's vectoriser.
set_source_files_properties(
  elementwise/functions.cc movement/resize.cc narrow/byte_words.cc reduction/reduce.cc
  support/strided_reader.cc window/gemm_convolution.cc
  PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
