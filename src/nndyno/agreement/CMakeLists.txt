nndyno_folder(agreement PUBLIC nndyno::core)
