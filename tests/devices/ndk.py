"""A stand-in for the Android NDK. It compiles nothing, and what it links is this machine's program of that name."""

from tests.devices.ssh import program
from tests.e2e.harness import BUILD

TOOLCHAIN = """
set(CMAKE_SYSTEM_NAME Linux)
set(ANDROID TRUE)
get_property(testing GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT testing)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_LIST_DIR}/launcher ${ANDROID_ABI})
  set(CMAKE_CXX_LINKER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
"""
LAUNCHER = """
abi=$1
while [ "$1" != -o ]; do shift; done
case $2 in
  *.o) {compile} ;;
  *) cp '{built}'/"${{2##*/}}" "$2" && echo "{release} $abi ${{2##*/}}" >>'{log}' ;;
esac
"""


def stand_in_ndk(folder, log, release="27.2.12479018", works=True):
    """`log` gets a line for each file that it links."""
    compile = ': >"$2"' if works else "echo the planted compiler error; exit 1"
    built = BUILD / "lib/nndyno"
    program(folder / "build/cmake/launcher", LAUNCHER.format(compile=compile, built=built, release=release, log=log))
    (folder / "build/cmake/android.toolchain.cmake").write_text(TOOLCHAIN)
    (folder / "source.properties").write_text(f"Pkg.Desc = Android NDK\nPkg.Revision = {release}\n")
    return folder
