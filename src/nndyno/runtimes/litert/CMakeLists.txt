nndyno_runtime(litert)
