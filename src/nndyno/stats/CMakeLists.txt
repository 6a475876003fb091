find_path(BOOST_MATH_DIR boost/math/distributions/students_t.hpp REQUIRED)
nndyno_folder(stats PUBLIC nndyno::core)
target_include_directories(nndyno_stats SYSTEM PRIVATE ${BOOST_MATH_DIR})
