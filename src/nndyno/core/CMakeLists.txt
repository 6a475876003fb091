nndyno_folder(core)
set_source_files_properties(tensor.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>) # for vectors
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS NNDYNO_VERSION="${PROJECT_VERSION}")
