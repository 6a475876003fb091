cmake_minimum_required(VERSION 3.20)
project(doubler LANGUAGES CXX)

find_package(nndyno 0.1 REQUIRED)
add_library(doubler MODULE doubler.cpp)
target_link_libraries(doubler PRIVATE nndyno::adapter)
set_target_properties(doubler PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(doubler PRIVATE -static-libstdc++) # the device's may be older
