nndyno_folder(agreement PUBLIC nndyno::core)
target_compile_options(nndyno_agreement PRIVATE $<$<CONFIG:Release>:-O3>) # for vectors
