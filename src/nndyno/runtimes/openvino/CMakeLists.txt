if(ANDROID) # its makers have no build that an adapter could load
  return()
endif()

find_path(NNDYNO_OPENVINO_HEADERS openvino/c/openvino.h REQUIRED HINTS ${NNDYNO_WHEELS}/openvino/include)
nndyno_runtime(openvino)
target_include_directories(adapter_openvino SYSTEM PRIVATE ${NNDYNO_OPENVINO_HEADERS})
