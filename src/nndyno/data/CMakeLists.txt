find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(hwy REQUIRED)
find_package(simdjson REQUIRED)
nndyno_folder(data PUBLIC nndyno::core PRIVATE nndyno::store fmt::fmt JPEG::JPEG PNG::PNG hwy::hwy simdjson::simdjson)

# Unoptimised and under the sanitizers, GCC does not see that an intrinsic's argument is a constant.
set_source_files_properties(image/convolve.cpp PROPERTIES COMPILE_OPTIONS -O2)
