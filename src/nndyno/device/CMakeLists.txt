nndyno_folder(device PUBLIC nndyno::protocol nndyno::store PRIVATE fmt::fmt)
