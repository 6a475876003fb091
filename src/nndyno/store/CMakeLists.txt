find_package(CURL REQUIRED)
find_package(libzip REQUIRED)
find_package(OpenSSL REQUIRED)
nndyno_folder(store PUBLIC nndyno::core PRIVATE fmt::fmt CURL::libcurl libzip::zip OpenSSL::Crypto ${CMAKE_DL_LIBS})
