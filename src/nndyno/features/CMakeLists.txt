find_package(Eigen3 REQUIRED NO_MODULE)
nndyno_folder(features PUBLIC nndyno::core PRIVATE Eigen3::Eigen)
# Otherwise each product of complex numbers is checked for NaN.
target_compile_options(nndyno_features PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
