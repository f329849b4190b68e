# What find_package(mxc) gives: mxc::plugin, the headers for plug-ins, which link nothing; and
# mxc::mxc, where the runtime is installed.
if(NOT TARGET mxc::plugin)
  get_filename_component(mxc_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(mxc::plugin INTERFACE IMPORTED)
  set_target_properties(mxc::plugin PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${mxc_INCLUDE_DIR}")
  if(CMAKE_CXX_COMPILER_LOADED)
    set_target_properties(mxc::plugin PROPERTIES INTERFACE_COMPILE_FEATURES cxx_std_17)
  endif()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/mxcRuntime.cmake" OPTIONAL)
