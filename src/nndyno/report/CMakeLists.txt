nndyno_folder(report PUBLIC nndyno::result PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
