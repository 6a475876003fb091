find_path(BOOST_CRC_DIR boost/crc.hpp REQUIRED)
nndyno_folder(measure
  PUBLIC nndyno::result nndyno::device nndyno::graph nndyno::data
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(nndyno_measure SYSTEM PRIVATE ${BOOST_CRC_DIR})
nndyno_not_hot(nndyno_measure)
