find_path(BOOST_BEAST_DIR boost/beast/core/detail/base64.hpp REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.6.1 REQUIRED)
find_package(WebP REQUIRED)
find_package(hwy REQUIRED)
find_package(simdjson REQUIRED)
nndyno_folder(data PUBLIC nndyno::core PRIVATE nndyno::store fmt::fmt JPEG::JPEG PNG::PNG TIFF::TIFF
  WebP::webpdemux hwy::hwy simdjson::simdjson)
target_include_directories(nndyno_data SYSTEM PRIVATE ${BOOST_BEAST_DIR})

# Unoptimised and under the sanitizers, GCC does not see that an intrinsic's argument is a constant.
set_source_files_properties(image/convolve.cpp PROPERTIES COMPILE_OPTIONS -O2)
