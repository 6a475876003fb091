# The build tree is laid out like an installation, so the program finds its worker and adapters the same way in both.
set(NNDYNO_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(NNDYNO_DEVICE_DIR ${PROJECT_BINARY_DIR}/lib/nndyno)
set(NNDYNO_DEVICE_DESTINATION lib/nndyno/${NNDYNO_PLATFORM})

# Sources that must be generated before clang-tidy can read the code.
add_custom_target(generated)

# Our own code sees the private headers too.
add_library(nndyno_headers INTERFACE)
target_include_directories(nndyno_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_compile_features(nndyno_headers INTERFACE cxx_std_20)

# nndyno_folder(NAME LINK...): the current folder and those below it, as the library nndyno::NAME.
function(nndyno_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(nndyno_${name} STATIC ${sources})
  add_library(nndyno::${name} ALIAS nndyno_${name})
  target_link_libraries(nndyno_${name} PUBLIC nndyno_headers ${ARGN})
endfunction()

# Code that plans, waits and reports. -O2 would take 70% longer to compile it, and win nothing.
function(nndyno_not_hot target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endfunction()

# A program that runs on the host, where it may use any library.
function(nndyno_host_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${NNDYNO_BIN_DIR})
  if(NNDYNO_LIBRARY_DIR)
    target_link_directories(${name} PRIVATE ${NNDYNO_LIBRARY_DIR})
  endif()
endfunction()

# Code for the device carries a private libstdc++: the device's may be older, and a runtime may need another.
function(nndyno_self_contained target)
  if(NOT CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize") # the sanitizers intercept the shared one
    target_link_options(${target} PRIVATE -static-libstdc++)
  endif()
  if(NNDYNO_PLATFORM)
    target_link_options(${target} PRIVATE LINKER:--strip-debug) # most of the size of that libstdc++
  endif()
endfunction()

# nndyno_adapter(NAME SOURCE...): the target adapter_NAME, built as lib/nndyno/adapter-NAME.so.
function(nndyno_adapter name)
  add_library(adapter_${name} MODULE ${ARGN})
  target_link_libraries(adapter_${name} PRIVATE nndyno::adapter nndyno::os ${CMAKE_DL_LIBS})
  set_target_properties(adapter_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME adapter-${name} LIBRARY_OUTPUT_DIRECTORY ${NNDYNO_DEVICE_DIR} SKIP_BUILD_RPATH ON
    CXX_VISIBILITY_PRESET hidden)
endfunction()
