nndyno_folder(core)
# Lets a loop add up its sums in vectors. It brings no OpenMP runtime.
target_compile_options(nndyno_core PUBLIC $<BUILD_INTERFACE:-fopenmp-simd>)
set_source_files_properties(tensor.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>) # for vectors
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS NNDYNO_VERSION="${PROJECT_VERSION}")
