nndyno_folder(os PUBLIC nndyno::core ${CMAKE_DL_LIBS} -pthread)
nndyno_not_hot(nndyno_os)
