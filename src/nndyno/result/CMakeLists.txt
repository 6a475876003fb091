find_package(nlohmann_json REQUIRED GLOBAL)
nndyno_folder(result PUBLIC nndyno::formats nndyno::stats nndyno::metrics PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
nndyno_not_hot(nndyno_result)
