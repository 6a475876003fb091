nndyno_folder(device PUBLIC nndyno::protocol nndyno::store PRIVATE fmt::fmt)
nndyno_not_hot(nndyno_device)
