nndyno_folder(runtimes PUBLIC nndyno::adapter nndyno::os ${CMAKE_DL_LIBS})
find_path(NNDYNO_FLATBUFFERS_HEADERS flatbuffers/flatbuffers.h REQUIRED)
target_include_directories(nndyno_runtimes SYSTEM PUBLIC ${NNDYNO_FLATBUFFERS_HEADERS})
