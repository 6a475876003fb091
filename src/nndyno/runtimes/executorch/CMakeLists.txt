if(ANDROID) # its makers have no build that an adapter could load
  return()
endif()

find_package(executorch CONFIG REQUIRED HINTS ${NNDYNO_WHEELS}/executorch/share/cmake)
nndyno_runtime(executorch)
target_include_directories(adapter_executorch SYSTEM PRIVATE ${EXECUTORCH_INCLUDE_DIRS})
target_compile_definitions(adapter_executorch PRIVATE
  ${EXECUTORCH_COMPILE_DEFINITIONS} NNDYNO_EXECUTORCH_VERSION="${executorch_VERSION}")
# The adapter must only name the libraries that it needs, so empty ones stand in for them on every platform.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(library executorch executorch_threadpool)
  add_library(stand_in_${library} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  set_target_properties(stand_in_${library} PROPERTIES OUTPUT_NAME ${library})
  target_link_libraries(adapter_executorch PRIVATE stand_in_${library})
endforeach()
target_link_options(adapter_executorch PRIVATE LINKER:--no-as-needed)
