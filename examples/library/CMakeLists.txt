cmake_minimum_required(VERSION 3.20)
project(fastest LANGUAGES CXX)

find_package(nndyno 0.1 REQUIRED)
add_executable(fastest fastest.cpp)
target_link_libraries(fastest PRIVATE nndyno::nndyno)
