add_subdirectory(common)

# nndyno_runtime(NAME): the adapter whose sources are in the folder NAME.
function(nndyno_runtime name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  nndyno_adapter(${name} ${sources})
  target_link_libraries(adapter_${name} PRIVATE nndyno::runtimes)
  target_link_options(adapter_${name} PRIVATE LINKER:-z,nodelete) # runtimes keep pointers to our callbacks
  nndyno_self_contained(adapter_${name})
  install(TARGETS adapter_${name} DESTINATION ${NNDYNO_DEVICE_DESTINATION})
endfunction()

find_package(nlohmann_json REQUIRED)
find_path(NNDYNO_ONNXRUNTIME_HEADERS onnxruntime_c_api.h REQUIRED PATH_SUFFIXES onnxruntime onnxruntime/core/session)
file(READ ${NNDYNO_ONNXRUNTIME_HEADERS}/onnxruntime_session_options_config_keys.h keys)
string(REGEX MATCHALL "\"(session|optimization|mlas|ep)\\.[a-z0-9_.]+\"" keys "${keys}")
list(REMOVE_DUPLICATES keys)
list(JOIN keys "," keys)
nndyno_runtime(onnxruntime)
set_source_files_properties(onnxruntime/options.cpp PROPERTIES COMPILE_DEFINITIONS "NNDYNO_SESSION_KEYS=${keys}")
target_include_directories(adapter_onnxruntime SYSTEM PRIVATE ${NNDYNO_ONNXRUNTIME_HEADERS})
target_link_libraries(adapter_onnxruntime PRIVATE nlohmann_json::nlohmann_json)

nndyno_runtime(litert)
nndyno_runtime(tflite)

if(ANDROID) # the other two have no build by their makers that an adapter could load
  return()
endif()

find_path(NNDYNO_OPENVINO_HEADERS openvino/c/openvino.h REQUIRED HINTS ${NNDYNO_WHEELS}/openvino/include)
nndyno_runtime(openvino)
target_include_directories(adapter_openvino SYSTEM PRIVATE ${NNDYNO_OPENVINO_HEADERS})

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
