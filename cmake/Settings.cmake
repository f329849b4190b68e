# Language, warnings and output folders for every target.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields at their defaults on purpose.
set(mxc_cxx_options -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(MXC_WARNINGS_AS_ERRORS)
  list(APPEND mxc_cxx_options -Werror)
endif()
if(MXC_SANITIZE)
  list(APPEND mxc_cxx_options -fsanitize=address,undefined -fno-sanitize-recover=all
       -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${mxc_cxx_options}>")
