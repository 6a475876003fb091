nndyno_folder(adapter PUBLIC nndyno::core)
