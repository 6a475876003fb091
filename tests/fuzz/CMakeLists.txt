file(GLOB sources CONFIGURE_DEPENDS fuzzers/*.cpp)
add_library(fuzzers OBJECT fuzz.cpp ${sources})
target_include_directories(fuzzers PUBLIC ..)
nndyno_not_hot(fuzzers)
nndyno_unity(fuzzers fuzz.cpp ${sources})
target_compile_definitions(fuzzers PRIVATE NNDYNO_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzzers PUBLIC nndyno::nndyno PRIVATE nlohmann_json::nlohmann_json)

nndyno_host_program(test_fuzz seeded_test.cpp)
target_link_libraries(test_fuzz PRIVATE fuzzers GTest::gmock GTest::gtest_main)
add_test(NAME fuzz COMMAND test_fuzz --gtest_brief=1)
add_dependencies(tests test_fuzz)

# Only the preset `fuzz` can link this.
nndyno_host_program(libfuzzer libfuzzer.cpp)
target_link_libraries(libfuzzer PRIVATE fuzzers)
target_link_options(libfuzzer PRIVATE -fsanitize=fuzzer)

set_target_properties(test_fuzz libfuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
