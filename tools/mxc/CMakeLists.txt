add_executable(mxc bench.cc check_rules.cc compile.cc explain.cc inspect.cc main.cc passes.cc run.cc suggest.cc verify.cc)
target_link_libraries(mxc PRIVATE mxc_cli mxc_page)
