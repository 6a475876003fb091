"""Benchmarks, checks, stresses and debugs models on real runtimes. Each of the program's commands is a function.

>>> run = nndyno.bench("net.onnx", on=["onnxruntime", "openvino"], inputs=[{"x": array}])
>>> run.results[0].latency.median_ns
"""

import importlib as _importlib
import typing as _typing

from nndyno import results as results
from nndyno.commands import *  # noqa: F403
from nndyno.errors import BadInput as BadInput
from nndyno.errors import Error as Error
from nndyno.run import Run as Run
from nndyno.run import load as load

if _typing.TYPE_CHECKING:
    from nndyno.export_check import Check as Check
    from nndyno.export_check import check as check
else:  # these need NumPy, which takes longer to import than most commands take to run
    __all__ = [*(name for name in globals() if not name.startswith("_")), "Check", "check"]

    def __getattr__(name: str) -> object:
        if name not in ("Check", "check"):
            raise AttributeError(f"module 'nndyno' has no attribute {name!r}")
        return getattr(_importlib.import_module("nndyno.export_check"), name)

    def __dir__() -> list[str]:
        return __all__
