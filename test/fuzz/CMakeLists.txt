find_package(libzip 1.10 REQUIRED)
find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED)

mxc_library(mxc_fuzz_harness
  SOURCES
    ../support/temporary_directory.cc
    harness.cc
    mutate/archives.cc
    mutate/chance.cc
    mutate/mxc.cc
    mutate/onnx.cc
    mutate/text.cc
    mutate/zip.cc
  PUBLIC mxc_ir libzip::zip
  PRIVATE ${XXHASH_LIBRARY})
target_include_directories(mxc_fuzz_harness SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

mxc_library(mxc_fuzz_seeds
  SOURCES
    ../onnx/models.cc
    ../onnx/written.cc
    formats/mxc.cc
    formats/mxir.cc
    formats/mxrules.cc
    formats/npz.cc
    formats/onnx.cc
    formats/pt2.cc
    seeds.cc
  PUBLIC mxc_compiler mxc_fuzz_harness mxc_test_support
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
target_compile_definitions(mxc_fuzz_seeds PUBLIC MXC_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
target_compile_options(mxc_fuzz_seeds PRIVATE -O0)

mxc_test(mutation_test
  SOURCES mutation_test.cc trial.cc
  LIBRARIES mxc_fuzz_seeds)
target_compile_definitions(mutation_test PRIVATE $<$<BOOL:${MXC_SANITIZE}>:MXC_SANITIZE>)

# What follows is for ./dev fuzz.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
add_executable(write_seeds EXCLUDE_FROM_ALL write_seeds.cc)
target_link_libraries(write_seeds PRIVATE mxc_fuzz_seeds)

if(NOT MXC_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_compile_options(mxc_fuzz_harness PRIVATE -O0)
  # It gives the linter a compile command.
  add_library(mxc_fuzzer_entry OBJECT EXCLUDE_FROM_ALL fuzzer.cc)
  target_compile_definitions(mxc_fuzzer_entry PRIVATE MXC_FUZZED_FORMAT=kMxir)
  target_link_libraries(mxc_fuzzer_entry PRIVATE mxc_fuzz_harness)
  return()
endif()
# The fuzzers are to follow the parsers' branches, not their own.
target_compile_options(mxc_fuzz_harness PRIVATE -fno-sanitize=fuzzer-no-link)

# mxc_fuzzer(NAME FORMAT libraries...)
function(mxc_fuzzer name format)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL formats/${name}.cc fuzzer.cc)
  target_compile_definitions(fuzz_${name} PRIVATE MXC_FUZZED_FORMAT=${format})
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} mxc_fuzz_harness)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=mmap,--wrap=munmap)
endfunction()

mxc_fuzzer(mxc kMxc mxc_file)
mxc_fuzzer(mxir kMxir)
mxc_fuzzer(mxrules kMxrules mxc_passes)
mxc_fuzzer(npz kNpz mxc_file)
mxc_fuzzer(onnx kOnnx mxc_onnx)
mxc_fuzzer(pt2 kPt2 mxc_torch)
# The rest of compiler/ would bring every kernel with it.
target_sources(fuzz_npz PRIVATE ../../compiler/data/npy.cc ../../compiler/data/npz.cc)
