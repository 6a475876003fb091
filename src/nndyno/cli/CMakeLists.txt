find_package(CLI11 REQUIRED)
nndyno_folder(cli PUBLIC nndyno::nndyno PRIVATE CLI11::CLI11 fmt::fmt)
target_compile_options(nndyno_cli PRIVATE -O0) # nothing here is hot, and CLI11 is slow to optimise

nndyno_host_program(nndyno main.cpp)
target_link_libraries(nndyno PRIVATE nndyno::cli)
add_dependencies(nndyno nndyno-worker)
