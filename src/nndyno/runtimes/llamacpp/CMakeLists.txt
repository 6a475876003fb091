# nndyno carries this adapter as source, and builds it against the user's llama.cpp (store/own_build.cpp).
# This target is only so that clang-tidy knows how to read it.
if(NNDYNO_TESTS)
  add_library(llamacpp_source OBJECT EXCLUDE_FROM_ALL adapter.cpp)
  target_link_libraries(llamacpp_source PRIVATE nndyno_headers)
  target_include_directories(llamacpp_source SYSTEM PRIVATE $ENV{NNDYNO_DEPS}/llama/include)
  set_target_properties(llamacpp_source PROPERTIES UNITY_BUILD OFF)
endif()
