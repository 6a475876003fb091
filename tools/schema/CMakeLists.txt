nndyno_host_program(generate_schema generate.cpp)
set_target_properties(generate_schema PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(generate_schema PRIVATE nndyno::nndyno nlohmann_json::nlohmann_json)
nndyno_not_hot(generate_schema)

add_dependencies(tests generate_schema)
add_test(NAME schema COMMAND sh -c "$<TARGET_FILE:generate_schema> notes.json | diff ../../docs/result.schema.json - || ! echo 'run ./dev schema'"
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

nndyno_host_program(list_flags list_flags.cpp)
set_target_properties(list_flags PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(list_flags PRIVATE nndyno::cli)
nndyno_not_hot(list_flags)
add_dependencies(generate_schema list_flags)
add_dependencies(test_adapters list_flags) # tests/e2e/test_python.py runs it
