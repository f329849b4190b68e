# cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/mxc/is && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(mxc_cpp_example LANGUAGES CXX)

find_package(mxc REQUIRED)
find_package(Threads REQUIRED)

add_executable(serve serve.cc)
target_compile_features(serve PRIVATE cxx_std_17)
target_link_libraries(serve PRIVATE mxc::mxc Threads::Threads)
