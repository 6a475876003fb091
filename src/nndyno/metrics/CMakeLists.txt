nndyno_folder(metrics PUBLIC nndyno::core nndyno::stats PRIVATE fmt::fmt)
