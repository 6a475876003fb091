nndyno_adapter(fake fake.cpp)
set_target_properties(adapter_fake PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
nndyno_self_contained(adapter_fake)
add_dependencies(test_adapters adapter_fake)

nndyno_adapter(example ${PROJECT_SOURCE_DIR}/examples/adapter/doubler.cpp)
set_target_properties(adapter_example PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
nndyno_self_contained(adapter_example)
nndyno_not_hot(adapter_example)
add_dependencies(test_adapters adapter_example)

# In C, against the header as it was released, and once more with structs that end earlier still.
foreach(name released shorter)
  add_library(adapter_${name} MODULE released.c)
  target_include_directories(adapter_${name} SYSTEM PRIVATE ../fixtures/release-0.1)
  set_target_properties(adapter_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME adapter-${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests UNITY_BUILD OFF)
  add_dependencies(test_adapters adapter_${name})
endforeach()
target_compile_definitions(adapter_shorter PRIVATE SHORTER)

if(NNDYNO_ADAPTERS)
  set(module ${NNDYNO_WHEELS}/tflite_runtime/_pywrap_tensorflow_interpreter_wrapper.so)
  set(no_python ${CMAKE_CURRENT_BINARY_DIR}/no_python.ld)
  add_custom_command(OUTPUT ${no_python} VERBATIM
    COMMAND ${CMAKE_NM} -Du ${module} | sed -nE "s/.* U (_?Py.*)/\\1 = no_python;/p" > ${no_python})
  add_library(tensorflowlite_c MODULE classic_tflite.cpp phone_delegates.cpp ${no_python})
  target_link_libraries(tensorflowlite_c PRIVATE nndyno::runtimes -Wl,${module},${no_python}) # CMake would make -l of it
  target_compile_options(tensorflowlite_c PRIVATE -O0)
  set_target_properties(tensorflowlite_c PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/classic BUILD_RPATH ${NNDYNO_WHEELS}/tflite_runtime)
  add_dependencies(test_adapters tensorflowlite_c)
endif()
