# The Python package. The build folder's python/ can be put on the PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(dlpack REQUIRED CONFIG)
# nanobind is installed as a Python package, perhaps of another interpreter than this one.
set(nanobind_places ${Python_SITELIB}/nanobind/cmake)
foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
  file(GLOB found ${prefix}/lib/python3*/site-packages/nanobind/cmake)
  list(APPEND nanobind_places ${found})
endforeach()
find_package(nanobind 2.10 REQUIRED CONFIG PATHS ${nanobind_places})

# nanobind's own sources are not held to our warnings.
get_directory_property(our_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
nanobind_add_module(mxc_python STABLE_ABI NB_DOMAIN mxc NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP
  native/errors.cc
  native/gil.cc
  native/inputs.cc
  native/keywords.cc
  native/model.cc
  native/module.cc
  native/outputs.cc)
target_compile_options(mxc_python PRIVATE ${our_options})
target_link_libraries(mxc_python PRIVATE mxc_compiler mxc_onnx mxc_passes dlpack::dlpack)
target_link_options(mxc_python PRIVATE LINKER:--exclude-libs,ALL)

set(package ${CMAKE_CURRENT_BINARY_DIR}/mxc)
set_target_properties(mxc_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

# The rest of the package is links, laid out as in the wheel.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/mxc mxc/*)
list(REMOVE_ITEM sources __pycache__)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/mxc/${source} ${package}/${source} SYMBOLIC)
endforeach()
foreach(folder bin lib)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${folder} ${package}/${folder} SYMBOLIC)
endforeach()
