find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(flatbuffers REQUIRED NAMES flatbuffers Flatbuffers FlatBuffers)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED) # Debian's has no package file
endif()

set(schemas ${CMAKE_CURRENT_BINARY_DIR}/schemas)
set(onnx_proto ${NNDYNO_WHEELS}/onnx/onnx-ml.proto)
set(flatbuffer_schemas
  ${CMAKE_CURRENT_SOURCE_DIR}/tflite/tflite.fbs
  ${CMAKE_CURRENT_SOURCE_DIR}/ort/ort.fbs
  ${NNDYNO_WHEELS}/executorch/schema/program.fbs
  ${NNDYNO_WHEELS}/executorch/schema/scalar_type.fbs
  ${NNDYNO_WHEELS}/executorch/backends/xnnpack/serialization/runtime_schema.fbs)
set(generated onnx-ml.pb.cc onnx-ml.pb.h
  tflite_generated.h ort_generated.h program_generated.h scalar_type_generated.h runtime_schema_generated.h)
list(TRANSFORM generated PREPEND ${schemas}/)
file(MAKE_DIRECTORY ${schemas})
add_custom_command(OUTPUT ${generated} DEPENDS ${onnx_proto} ${flatbuffer_schemas}
  COMMAND protobuf::protoc --cpp_out=lite:${schemas} -I ${NNDYNO_WHEELS}/onnx ${onnx_proto}
  COMMAND flatbuffers::flatc --cpp --scoped-enums --no-warnings -o ${schemas} ${flatbuffer_schemas})
add_custom_target(generated_schemas DEPENDS ${generated})
add_dependencies(generated generated_schemas)

# The formats' generated classes. Weights never pass through them, so they need no optimising.
add_library(nndyno_schemas STATIC ${schemas}/onnx-ml.pb.cc)
add_dependencies(nndyno_schemas generated_schemas)
target_compile_options(nndyno_schemas PRIVATE -O0 -w)
target_include_directories(nndyno_schemas SYSTEM PUBLIC ${schemas})
target_link_libraries(nndyno_schemas PUBLIC protobuf::libprotobuf-lite flatbuffers::flatbuffers)

nndyno_folder(formats PUBLIC nndyno::store PRIVATE nndyno_schemas fmt::fmt pugixml::pugixml)
nndyno_not_hot(nndyno_formats)
