file(GLOB sources CONFIGURE_DEPENDS fuzzers/*.cpp)
add_library(fuzzers OBJECT fuzz.cpp ${sources})
target_include_directories(fuzzers PUBLIC ..)
nndyno_not_hot(fuzzers)
target_compile_definitions(fuzzers PRIVATE NNDYNO_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
target_compile_definitions(fuzzers PUBLIC NNDYNO_FAKE_ADAPTER="$<TARGET_FILE:adapter_fake>")
target_link_libraries(fuzzers PUBLIC nndyno::cli PRIVATE nlohmann_json::nlohmann_json)
# By their files: the library has all that they need, and their targets would bring a second copy.
target_link_libraries(fuzzers PUBLIC $<TARGET_FILE:nndyno_worker> $<TARGET_FILE:nndyno_adapter>)

nndyno_host_program(test_fuzz seeded_test.cpp findings_test.cpp)
nndyno_not_hot(test_fuzz)
target_link_libraries(test_fuzz PRIVATE fuzzers GTest::gmock GTest::gtest_main)
add_test(NAME fuzz COMMAND test_fuzz --gtest_brief=1)
add_dependencies(tests test_fuzz)

# Only the preset `fuzz` can link this.
nndyno_host_program(libfuzzer libfuzzer.cpp)
target_link_libraries(libfuzzer PRIVATE fuzzers)
target_link_options(libfuzzer PRIVATE -fsanitize=fuzzer)

add_dependencies(test_fuzz adapter_fake nndyno_worker)
add_dependencies(libfuzzer adapter_fake nndyno_worker)
set_target_properties(test_fuzz libfuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
