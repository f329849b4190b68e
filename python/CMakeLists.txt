# The Python package's extension. cmake/Install.cmake puts the package together.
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

set_target_properties(mxc_python PROPERTIES OUTPUT_NAME _native)
