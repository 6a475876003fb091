# nndyno_runtime(NAME): the adapter whose sources are in the current folder.
function(nndyno_runtime name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  nndyno_adapter(${name} ${sources})
  target_link_libraries(adapter_${name} PRIVATE nndyno::runtimes)
  target_link_options(adapter_${name} PRIVATE LINKER:-z,nodelete) # runtimes keep pointers to our callbacks
  nndyno_self_contained(adapter_${name})
  install(TARGETS adapter_${name} DESTINATION ${NNDYNO_DEVICE_DESTINATION})
endfunction()

file(GLOB runtimes CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(file ${runtimes})
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
