find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(test_adapters)
add_custom_target(tests DEPENDS test_adapters)
add_subdirectory(adapters)
add_subdirectory(fuzz)

# tests/unit/NAME tests the folder src/nndyno/NAME.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  nndyno_host_program(test_${folder} ${sources})
  set_target_properties(test_${folder} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  nndyno_not_hot(test_${folder})
  target_include_directories(test_${folder} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(test_${folder} PRIVATE nndyno::${folder} GTest::gmock GTest::gtest_main rapidcheck)
  add_test(NAME ${folder} COMMAND test_${folder} --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  add_dependencies(tests test_${folder})
endforeach()
target_link_libraries(test_result PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(test_result PRIVATE NNDYNO_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

# The tests build the examples against an installation. This is only so that clang-tidy knows how to read them.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*/*.cpp)
add_library(examples OBJECT ${examples})
target_link_libraries(examples PRIVATE nndyno::core)
