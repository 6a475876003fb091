"""The makers' Linux build of TensorFlow Lite, and stand-ins in tests/adapters/phone.h for a phone's delegates."""

import functools
import subprocess
from pathlib import Path

from tests.e2e.harness import BUILD, PROGRAM

LIBRARY = BUILD / "tests/phone/libtensorflowlite_jni.so"
GPU_LIBRARY = BUILD / "tests/phone/libtensorflowlite_gpu_jni.so"


@functools.cache
def makers_library():
    said = subprocess.check_output([PROGRAM, "runtimes", "install", "tflite"], text=True)
    return Path(said.split(" is in ")[1].strip(), "litert_lm/liblitert-lm.so")


def provide_to_stand_ins(folder):
    """They find the makers' library if the folder that this returns is in LD_LIBRARY_PATH."""
    (folder / "libclassic.so").symlink_to(makers_library())
    return folder
