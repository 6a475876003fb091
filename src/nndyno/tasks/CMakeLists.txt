find_package(ZLIB REQUIRED GLOBAL)
nndyno_folder(tasks PUBLIC nndyno::engine nndyno::agreement PRIVATE fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
nndyno_not_hot(nndyno_tasks)
set_source_files_properties(detect/heads.cpp segment/class_map.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
