find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.6.1 REQUIRED)
find_package(WebP REQUIRED)
find_package(hwy REQUIRED)
find_package(simdjson REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(SNDFILE_LIBRARY sndfile REQUIRED) # it has no CMake package
nndyno_folder(samples PUBLIC nndyno::result nndyno::tokenizer nndyno::protocol PRIVATE OpenSSL::Crypto fmt::fmt JPEG::JPEG PNG::PNG TIFF::TIFF
  WebP::webpdemux hwy::hwy simdjson::simdjson yaml-cpp::yaml-cpp ZLIB::ZLIB nlohmann_json::nlohmann_json
  ${SNDFILE_LIBRARY})

# Unoptimised and under the sanitizers, GCC does not see that an intrinsic's argument is a constant.
set_source_files_properties(image/convolve.cpp PROPERTIES COMPILE_OPTIONS -O2)
