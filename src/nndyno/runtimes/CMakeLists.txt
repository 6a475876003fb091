add_subdirectory(common)

# nndyno_runtime(NAME): the adapter whose sources are in the folder NAME.
function(nndyno_runtime name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  nndyno_adapter(${name} ${sources})
  target_link_libraries(adapter_${name} PRIVATE nndyno::runtimes)
  target_link_options(adapter_${name} PRIVATE LINKER:-z,nodelete) # runtimes keep pointers to our callbacks
endfunction()

find_package(nlohmann_json REQUIRED)
find_path(NNDYNO_ONNXRUNTIME_HEADERS onnxruntime_c_api.h REQUIRED PATH_SUFFIXES onnxruntime onnxruntime/core/session)
file(READ ${NNDYNO_ONNXRUNTIME_HEADERS}/onnxruntime_session_options_config_keys.h keys)
string(REGEX MATCHALL "\"(session|optimization|mlas|ep)\\.[a-z0-9_.]+\"" keys "${keys}")
list(REMOVE_DUPLICATES keys)
list(JOIN keys "," keys)
nndyno_runtime(onnxruntime)
nndyno_self_contained(adapter_onnxruntime)
set_source_files_properties(onnxruntime/options.cpp PROPERTIES COMPILE_DEFINITIONS "NNDYNO_SESSION_KEYS=${keys}")
target_include_directories(adapter_onnxruntime SYSTEM PRIVATE ${NNDYNO_ONNXRUNTIME_HEADERS})
target_link_libraries(adapter_onnxruntime PRIVATE nlohmann_json::nlohmann_json)

nndyno_runtime(litert)
nndyno_self_contained(adapter_litert)

find_path(NNDYNO_OPENVINO_HEADERS openvino/c/openvino.h REQUIRED HINTS ${NNDYNO_WHEELS}/openvino/include)
nndyno_runtime(openvino)
nndyno_self_contained(adapter_openvino)
target_include_directories(adapter_openvino SYSTEM PRIVATE ${NNDYNO_OPENVINO_HEADERS})

# Linked by name: the package's imported targets would write their folder into the module.
find_package(executorch CONFIG REQUIRED HINTS ${NNDYNO_WHEELS}/executorch/share/cmake)
nndyno_runtime(executorch)
target_include_directories(adapter_executorch SYSTEM PRIVATE ${EXECUTORCH_INCLUDE_DIRS})
target_compile_definitions(adapter_executorch PRIVATE
  ${EXECUTORCH_COMPILE_DEFINITIONS} NNDYNO_EXECUTORCH_VERSION="${executorch_VERSION}")
target_link_directories(adapter_executorch PRIVATE ${EXECUTORCH_RUNTIME_LIBRARY_DIR})
target_link_libraries(adapter_executorch PRIVATE -lexecutorch -lexecutorch_threadpool)
