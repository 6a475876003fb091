find_package(nlohmann_json REQUIRED GLOBAL)
find_package(simdjson REQUIRED GLOBAL)
nndyno_folder(result PUBLIC nndyno::formats nndyno::stats nndyno::metrics PRIVATE fmt::fmt nlohmann_json::nlohmann_json
  simdjson::simdjson)
nndyno_not_hot(nndyno_result)
set_source_files_properties(document_text.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
