"""A GPU in software: Mesa's lavapipe, which `./dev test --system` fetches."""

import os
from pathlib import Path

import onnxruntime_ep_webgpu

PLUGIN = Path(onnxruntime_ep_webgpu.get_library_path())


def variables():
    (driver,) = Path(os.environ["NNDYNO_DEPS"]).glob("vulkan/share/vulkan/icd.d/lvp_icd*.json")
    return {"VK_ICD_FILENAMES": str(driver)}


class OnGpu(str):
    """A runtime's name, for a test that is to use that runtime's GPU."""

    @property
    def accelerator(self):
        return "gpu" if self == "litert" else "webgpu"

    @property
    def options(self):
        return {} if self == "litert" else {"plugin": PLUGIN}
