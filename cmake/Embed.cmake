# mxc_embed(TARGET NAMESPACE::FUNCTION files...)
# Compiles text files into TARGET. It defines this function, which the code that calls it declares:
#   std::span<const std::pair<std::string_view, std::string_view>> FUNCTION();
# Each pair is a file's name, without its folder, and its text, in the order given.
function(mxc_embed target function)
  string(REPLACE "::" "_" stem ${function})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cc)
  set(files)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND files ${file})
  endforeach()
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -Dfunction=${function} "-Dfiles=${files}" -Dsource=${source}
      -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding the files of ${function}" VERBATIM)
  target_sources(${target} PRIVATE ${source})
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()

# Run as a script, this file writes the source.
if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  string(REGEX MATCH "^(.*)::([^:]+)$" matched ${function})
  set(namespace ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_2})
  set(entries)
  foreach(file IN LISTS files)
    file(READ ${file} text)
    cmake_path(GET file FILENAME file_name)
    string(APPEND entries "      {\"${file_name}\"sv, R\"mxc_embedded(${text})mxc_embedded\"sv},\n")
  endforeach()
  file(WRITE ${source} "// Written by cmake/Embed.cmake.
#include <span>
#include <string_view>
#include <utility>

namespace ${namespace} {

std::span<const std::pair<std::string_view, std::string_view>> ${name}() {
  using namespace std::string_view_literals;
  static constexpr std::pair<std::string_view, std::string_view> kFiles[] = {
${entries}  };
  return kFiles;
}

}  // namespace ${namespace}
")
endif()
