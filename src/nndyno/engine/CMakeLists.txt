find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
nndyno_folder(engine PUBLIC nndyno::samples nndyno::device nndyno::agreement PRIVATE fmt::fmt ${PCRE2_LIBRARY})
nndyno_not_hot(nndyno_engine)
