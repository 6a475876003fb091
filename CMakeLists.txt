cmake_minimum_required(VERSION 3.28)
project(nndyno VERSION 0.1.0 LANGUAGES CXX)

option(NNDYNO_ADAPTERS "Build the adapters of the real runtimes" ON)
option(NNDYNO_TESTS "Define the test and benchmark targets" OFF)
set(NNDYNO_PLATFORM "" CACHE STRING "When cross-compiling the worker and the adapters, their platform's name")
set(NNDYNO_WHEELS "" CACHE PATH "Where pip put the wheels in tools/deps/build.pip.txt")
set(NNDYNO_LIBRARY_DIR "" CACHE PATH "Libraries that bring their own, newer libstdc++, as conda-forge's do")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON) # so that ccache serves every checkout
add_compile_options(-fno-semantic-interposition -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(--param=ggc-min-heapsize=786432) # kilobytes that the compiler may use before it collects garbage
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized) # false alarms in std::string and std::optional
endif()

include(cmake/targets.cmake)

# In the order of docs/architecture.md: a folder links only to those before it.
set(NNDYNO_DEVICE_FOLDERS core os agreement features adapter protocol worker)
foreach(folder ${NNDYNO_DEVICE_FOLDERS})
  add_subdirectory(src/nndyno/${folder})
endforeach()
if(NNDYNO_ADAPTERS)
  add_subdirectory(src/nndyno/runtimes)
endif()
if(NNDYNO_PLATFORM)
  return()
endif()

enable_language(C)
find_package(fmt REQUIRED)
foreach(folder store device stats metrics formats result tokenizer samples engine tasks limits measure report)
  add_subdirectory(src/nndyno/${folder})
endforeach()
add_subdirectory(src/nndyno)
add_subdirectory(src/nndyno/cli)
include(cmake/install.cmake)

if(NNDYNO_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
  add_subdirectory(tools/schema EXCLUDE_FROM_ALL)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
endif()
