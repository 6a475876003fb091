nndyno_folder(protocol PUBLIC nndyno::os nndyno::features)
