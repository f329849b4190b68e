# cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/mxc/is && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(mxc_c_example LANGUAGES C)

find_package(mxc REQUIRED)

add_executable(run_model run_model.c)
target_compile_features(run_model PRIVATE c_std_99)
target_link_libraries(run_model PRIVATE mxc::mxc)
