nndyno_folder(worker PUBLIC nndyno::protocol nndyno::adapter nndyno::agreement)

add_executable(nndyno-worker main.cpp ../os/abort_message.cpp)
target_link_libraries(nndyno-worker PRIVATE nndyno::worker)
set_target_properties(nndyno-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${NNDYNO_DEVICE_DIR})
target_link_options(nndyno-worker PRIVATE LINKER:--export-dynamic-symbol=android_set_abort_message)
nndyno_self_contained(nndyno-worker)
install(TARGETS nndyno-worker DESTINATION ${NNDYNO_DEVICE_DESTINATION})
