nndyno_folder(data PUBLIC nndyno::core PRIVATE nndyno::store fmt::fmt)
