nndyno_folder(protocol PUBLIC nndyno::core)
