# What `cmake --install` gives: the components runtime, tools and python. Each is whole by itself,
# and the target mxc_COMPONENT_files builds it. Programs find lib/ from their own place, so the
# folders' names are fixed.
include(CMakePackageConfigHelpers)

# Libraries from a conda environment are in no place where a user's loader would look.
find_path(environment conda-meta PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH NO_CACHE)
if(NOT EXISTS ${environment}/bin/patchelf OR NOT EXISTS ${environment}/bin/python)
  set(environment "")
endif()
set(MXC_BUNDLE_FROM "${environment}" CACHE PATH
    "The conda environment whose libraries and licences are installed along; empty for none")

# The public interfaces only grow within a major version.
write_basic_package_version_file(mxcConfigVersion.cmake COMPATIBILITY SameMajorVersion)

# install_binaries(COMPONENT ROOT FOLDER targets... [FOLDER targets...]... [COMPILED_IN packages...])
# Installs those targets that exist into bin/, lib/ or . under ROOT, with their libraries and
# licences. COMPILED_IN names the packages that they hold without loading a library. Each component
# can load plug-ins, and so gets the headers to build them with.
function(install_binaries component root)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "bin;lib;.;COMPILED_IN")
  add_custom_target(mxc_${component}_files)
  set(binaries)
  foreach(folder bin lib .)
    cmake_path(SET destination NORMALIZE ${root}/${folder})
    foreach(target IN LISTS arg_${folder})
      if(NOT TARGET ${target})
        continue()
      endif()
      add_dependencies(mxc_${component}_files ${target})
      set(export)
      if(target STREQUAL mxc_shared)
        set(export EXPORT mxc INCLUDES DESTINATION include)
      endif()
      install(TARGETS ${target} ${export}
              LIBRARY DESTINATION ${destination} COMPONENT ${component}
              RUNTIME DESTINATION ${destination} COMPONENT ${component})
      string(APPEND binaries " ${folder}/$<TARGET_FILE_NAME:${target}>")
      if(MXC_BUNDLE_FROM)
        # The bundler sets the path. To make room for that, CMake would end the built file's path
        # with an empty entry, which means the current folder.
        set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
          INSTALL_RPATH ${MXC_BUNDLE_FROM}/lib INSTALL_RPATH_USE_LINK_PATH ON)
      else()
        file(RELATIVE_PATH to_lib /${folder} /lib)
        set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${to_lib})
      endif()
    endforeach()
  endforeach()
  cmake_path(SET destination NORMALIZE ${root}/share/licenses/mxc)
  install(FILES LICENSE DESTINATION ${destination} COMPONENT ${component})
  cmake_path(SET destination NORMALIZE ${root}/include)
  install(DIRECTORY api/include/ DESTINATION ${destination} COMPONENT ${component})
  cmake_path(SET destination NORMALIZE ${root}/lib/cmake/mxc)
  install(FILES cmake/mxcConfig.cmake ${PROJECT_BINARY_DIR}/mxcConfigVersion.cmake
          DESTINATION ${destination} COMPONENT ${component})

  if(MXC_BUNDLE_FROM)
    if(TARGET mxc_cuda_device)
      list(APPEND arg_COMPILED_IN cuda-cudart-static_linux-64)
    endif()
    list(JOIN arg_COMPILED_IN "," packages)
    install(CODE "
      get_filename_component(root \"\${CMAKE_INSTALL_PREFIX}/${root}\" ABSOLUTE)
      execute_process(
        COMMAND \"${MXC_BUNDLE_FROM}/bin/python\" -B -E -m tools.package.bundle
          --compiled-in=${packages} \"\$ENV{DESTDIR}\${root}\" ${binaries}
        WORKING_DIRECTORY \"${PROJECT_SOURCE_DIR}\" COMMAND_ERROR_IS_FATAL ANY)"
      COMPONENT ${component})
  endif()
endfunction()

install_binaries(runtime . lib mxc_shared mxc_cuda_device COMPILED_IN dlpack eigen)
install(EXPORT mxc NAMESPACE mxc:: FILE mxcRuntime.cmake DESTINATION lib/cmake/mxc
        COMPONENT runtime)
configure_file(cmake/mxc.pc.in mxc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mxc.pc DESTINATION lib/pkgconfig COMPONENT runtime)

set(in_compiler cli11 eigen nlohmann_json)
install_binaries(tools . bin mxc mxc-opt lib mxc_cuda_device COMPILED_IN ${in_compiler})

if(TARGET mxc_python)
  install_binaries(python python/mxc . mxc_python bin mxc lib mxc_cuda_device
                   COMPILED_IN ${in_compiler} dlpack nanobind)
  install(DIRECTORY python/mxc DESTINATION python COMPONENT python FILES_MATCHING
          PATTERN *.py PATTERN *.pyi PATTERN py.typed PATTERN __pycache__ EXCLUDE)

  # The build folder's python/ can be put on the PYTHONPATH. It too holds an installed package:
  # without private names, our protobuf and that of conda's PyTorch would share their unique symbols.
  set(package ${PROJECT_BINARY_DIR}/python/mxc)
  file(GLOB sources CONFIGURE_DEPENDS python/mxc/*.py python/mxc/*.pyi)
  add_custom_command(OUTPUT ${package}.stamp
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}
    COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR MXC_INSTALL_FOR_BUILD=1
      ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component python
      --prefix ${PROJECT_BINARY_DIR} > ${package}.log
    COMMAND ${CMAKE_COMMAND} -E touch ${package}.stamp
    DEPENDS ${sources} mxc mxc_python $<TARGET_NAME_IF_EXISTS:mxc_cuda_device>
    COMMENT "Installing the Python package into the build folder")
  add_custom_target(mxc_python_package ALL DEPENDS ${package}.stamp)
endif()
