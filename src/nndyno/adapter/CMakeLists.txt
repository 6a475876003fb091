nndyno_folder(adapter PUBLIC nndyno::core)
target_link_options(nndyno_adapter INTERFACE LINKER:--exclude-libs,ALL) # a runtime must not bind to our copies
