add_custom_target(benchmarks)
if(NNDYNO_ADAPTERS)
  add_subdirectory(bare)
endif()
