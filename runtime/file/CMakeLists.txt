# xxHash installs no CMake package.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

mxc_library(mxc_file
  SOURCES output_file.cc plugins.cc reader.cc temporary_name.cc writer.cc
  PUBLIC mxc_ir
  PRIVATE ${XXHASH_LIBRARY})
target_include_directories(mxc_file SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
