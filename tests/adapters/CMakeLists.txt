nndyno_adapter(fake fake.cpp)
set_target_properties(adapter_fake PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
nndyno_self_contained(adapter_fake)
add_dependencies(test_adapters adapter_fake)
