nndyno_folder(measure
  PUBLIC nndyno::result nndyno::device nndyno::graph nndyno::data
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
