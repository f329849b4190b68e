mxc_test(passes_test
  SOURCES driver_test.cc padding_test.cc precision_test.cc random_graph.cc random_graph_test.cc
  LIBRARIES mxc_cpu mxc_passes)
