cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES C)

find_package(mxc ${WANTED} REQUIRED)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE mxc::mxc)
