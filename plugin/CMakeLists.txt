# What a plug-in links: only the public headers.
add_library(mxc_plugin INTERFACE)
add_library(mxc::plugin ALIAS mxc_plugin)
target_include_directories(mxc_plugin INTERFACE ${PROJECT_SOURCE_DIR}/api/include)

# The other side: it loads plug-ins, and answers their calls.
mxc_library(mxc_plugin_host
  SOURCES
    backend.cc
    building_call.cc
    call.cc
    call_text.cc
    description.cc
    host_table.cc
    kernel_call.cc
    loader.cc
    op_calls.cc
    pass_call.cc
  PUBLIC mxc_plugin mxc_runtime
  PRIVATE mxc_cpu mxc_cuda ${CMAKE_DL_LIBS})
