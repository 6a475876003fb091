find_package(simdjson REQUIRED)
find_package(utf8proc REQUIRED)
find_library(ONIG_LIBRARY onig REQUIRED) # it has no CMake package
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
nndyno_folder(tokenizer PUBLIC nndyno::store PRIVATE fmt::fmt simdjson::simdjson utf8proc::utf8proc ${ONIG_LIBRARY}
  ${PCRE2_LIBRARY})
