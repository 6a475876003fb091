# libnndyno: every host folder below cli. The program is its first user.
add_library(nndyno_library SHARED)
add_library(nndyno::nndyno ALIAS nndyno_library)
# The optimised folders come first, so that theirs is the copy of a template that is kept.
foreach(folder core agreement features stats metrics tokenizer samples protocol os store device formats result engine tasks limits measure report)
  target_sources(nndyno_library PRIVATE $<TARGET_OBJECTS:nndyno_${folder}>)
  target_link_libraries(nndyno_library PRIVATE nndyno::${folder})
endforeach()
set_target_properties(nndyno_library PROPERTIES
  OUTPUT_NAME nndyno EXPORT_NAME nndyno LIBRARY_OUTPUT_DIRECTORY ${NNDYNO_DEVICE_DIR}/host)
target_link_libraries(nndyno_library PUBLIC nndyno_headers)
target_link_directories(nndyno_library PRIVATE ${NNDYNO_LIBRARY_DIR})

# Only our own names are exported: the caller may have its own copy of ONNX's classes.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: *nndyno*; local: *; };\n")
target_link_options(nndyno_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
# Looking symbols up is most of the program's start.
target_link_options(nndyno_library PRIVATE LINKER:-Bsymbolic-functions LINKER:--as-needed)
