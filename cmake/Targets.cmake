# mxc_library(NAME SOURCES files... [PUBLIC libraries...] [PRIVATE libraries...])
# The static library of one folder. Headers are included by their path from the project's root.
function(mxc_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# mxc_test(NAME SOURCES files... LIBRARIES libraries... [FILTER pattern])
# A GoogleTest program in test/bin, each of whose tests, if it matches, is a CTest test.
function(mxc_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FILTER "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} mxc_test_support GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE MXC_TEST_DATA="${PROJECT_SOURCE_DIR}/test/data")
  # Test code is not worth the optimiser's time.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST TEST_FILTER ${arg_FILTER})
endfunction()
