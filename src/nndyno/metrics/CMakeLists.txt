nndyno_folder(metrics PUBLIC nndyno::core PRIVATE fmt::fmt)
