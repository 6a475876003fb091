find_package(hwy REQUIRED GLOBAL)
nndyno_folder(metrics PUBLIC nndyno::core nndyno::stats PRIVATE fmt::fmt hwy::hwy)
set_source_files_properties(divergence.cpp PROPERTIES COMPILE_OPTIONS -O2) # Highway includes it, so it stands alone
