nndyno_folder(limits PUBLIC nndyno::tasks PRIVATE fmt::fmt)
nndyno_not_hot(nndyno_limits)
