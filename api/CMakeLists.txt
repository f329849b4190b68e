find_package(dlpack REQUIRED)

# lib/libmxc.so. Its SOVERSION changes only if a program that was built earlier would break.
add_library(mxc_shared SHARED
  description.cc
  dlpack.cc
  model.cc
  session.cc
  status.cc
  tensor.cc
  version.cc)
add_library(mxc::mxc ALIAS mxc_shared)
target_include_directories(mxc_shared PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(mxc_shared PRIVATE mxc_cpu mxc_cuda mxc_file mxc_plugin_host dlpack::dlpack)
set_source_files_properties(version.cc
  PROPERTIES COMPILE_DEFINITIONS MXC_VERSION="${PROJECT_VERSION}")

# It is never unloaded: its threads, and the deleters of tensors that it gave out, run its code.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(mxc_shared PRIVATE
  LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(mxc_shared PROPERTIES
  OUTPUT_NAME mxc
  EXPORT_NAME mxc
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports})
