# conda-forge's compiler and its glibc 2.28, which `./dev cross` fetches; or else the distribution's.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
find_program(CMAKE_CXX_COMPILER NAMES aarch64-conda-linux-gnu-g++ aarch64-linux-gnu-g++ REQUIRED
  HINTS $ENV{NNDYNO_DEPS}/linux-aarch64/bin)
