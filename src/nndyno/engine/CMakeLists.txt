nndyno_folder(engine PUBLIC nndyno::samples nndyno::device nndyno::agreement PRIVATE fmt::fmt ${PCRE2_LIBRARY})
nndyno_not_hot(nndyno_engine)
