nndyno_folder(measure PUBLIC nndyno::engine nndyno::tasks nndyno::limits PRIVATE fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
nndyno_not_hot(nndyno_measure)
