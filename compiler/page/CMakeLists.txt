# `mxc inspect --html`. It is a library of its own, so that only the `mxc` program needs Graphviz.
find_package(nlohmann_json REQUIRED)

mxc_library(mxc_page
  SOURCES
    data.cc
    dot.cc
    drawing.cc
    figures.cc
    folding.cc
    html.cc
    listing.cc
    memory.cc
    page.cc
    repeats.cc
  PUBLIC mxc_compiler
  PRIVATE nlohmann_json::nlohmann_json)
mxc_embed(mxc_page mxc::page::web_files
  web/page.html web/page.css
  web/text.js web/model.js web/geometry.js web/camera.js web/graph.js web/panel.js web/table.js
  web/memory.js web/main.js)

find_path(MXC_GRAPHVIZ_INCLUDE graphviz/gvc.h)
find_library(MXC_GRAPHVIZ_GVC gvc)
find_library(MXC_GRAPHVIZ_CGRAPH cgraph)
find_library(MXC_GRAPHVIZ_DOT NAMES gvplugin_dot_layout PATH_SUFFIXES graphviz)
if(MXC_GRAPHVIZ_INCLUDE AND MXC_GRAPHVIZ_GVC AND MXC_GRAPHVIZ_CGRAPH AND MXC_GRAPHVIZ_DOT)
  # Graphviz's headers include each other without their folder, and have common names.
  set_source_files_properties(dot.cc PROPERTIES COMPILE_DEFINITIONS MXC_GRAPHVIZ
    COMPILE_OPTIONS "-isystem;${MXC_GRAPHVIZ_INCLUDE}/graphviz")
  target_link_libraries(mxc_page
    PRIVATE ${MXC_GRAPHVIZ_DOT} ${MXC_GRAPHVIZ_GVC} ${MXC_GRAPHVIZ_CGRAPH})
else()
  message(WARNING "Graphviz's libraries (gvc, cgraph and gvplugin_dot_layout) were not found, so "
                  "`mxc inspect --html` will draw graphs in plain rows")
endif()
