nndyno_folder(os PUBLIC nndyno::core ${CMAKE_DL_LIBS} -pthread)
set_source_files_properties(abort_message.cpp PROPERTIES HEADER_FILE_ONLY ON) # it is the worker's own
nndyno_not_hot(nndyno_os)
