# Each is built with its adapter's headers.
foreach(runtime litert onnxruntime openvino executorch)
  add_executable(bare_${runtime} ${runtime}.cpp)
  target_include_directories(bare_${runtime} SYSTEM PRIVATE $<TARGET_PROPERTY:adapter_${runtime},INCLUDE_DIRECTORIES>)
  target_link_libraries(bare_${runtime} PRIVATE nndyno::runtimes)
  add_dependencies(benchmarks bare_${runtime})
endforeach()
target_sources(bare_litert PRIVATE ${PROJECT_SOURCE_DIR}/src/nndyno/runtimes/litert/api.cpp)

find_package(executorch CONFIG REQUIRED HINTS ${NNDYNO_WHEELS}/executorch/share/cmake)
target_link_libraries(bare_executorch PRIVATE executorch::runtime)
