nndyno_folder(engine PUBLIC nndyno::samples nndyno::device nndyno::agreement PRIVATE fmt::fmt)
nndyno_not_hot(nndyno_engine)
