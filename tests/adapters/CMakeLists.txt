nndyno_adapter(fake fake.cpp)
set_target_properties(adapter_fake PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
nndyno_self_contained(adapter_fake)
add_dependencies(test_adapters adapter_fake)

nndyno_adapter(talker talker.cpp)
set_target_properties(adapter_talker PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
nndyno_self_contained(adapter_talker)
nndyno_not_hot(adapter_talker)
add_dependencies(test_adapters adapter_talker)

add_library(mkl_rt SHARED blas.c)
set_target_properties(mkl_rt PROPERTIES SOVERSION 3 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/blas UNITY_BUILD OFF)
add_dependencies(test_adapters mkl_rt)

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

add_library(mute_system MODULE mute_system.c)
set_target_properties(mute_system PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests UNITY_BUILD OFF)
add_dependencies(test_adapters mute_system)

foreach(name bionic virtual_time)
  add_library(${name} MODULE ${name}.c)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests UNITY_BUILD OFF)
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  add_dependencies(test_adapters ${name})
endforeach()

add_library(nvidia-ml SHARED nvml.c)
set_target_properties(nvidia-ml PROPERTIES
  SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nvml UNITY_BUILD OFF C_VISIBILITY_PRESET default)
add_dependencies(test_adapters nvidia-ml)

# Named as in the makers' two archives. Both need libclassic.so, which the tests link to the makers' library.
if(NNDYNO_ADAPTERS)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(classic SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  add_library(tensorflowlite_jni MODULE phone_nnapi.cpp)
  add_library(tensorflowlite_gpu_jni MODULE phone_gpu.cpp)
  foreach(library tensorflowlite_jni tensorflowlite_gpu_jni)
    target_link_libraries(${library} PRIVATE nndyno_headers classic)
    target_link_options(${library} PRIVATE LINKER:--no-as-needed)
    target_compile_options(${library} PRIVATE -O0)
    set_target_properties(${library} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/phone SKIP_BUILD_RPATH ON)
    add_dependencies(test_adapters ${library})
  endforeach()
endif()
