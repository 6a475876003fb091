nndyno_folder(core)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS NNDYNO_VERSION="${PROJECT_VERSION}")
