"""Benchmarks, checks, stresses and debugs models on real runtimes. Each of the program's commands is a function.

>>> run = nndyno.bench("net.onnx", on=["onnxruntime", "openvino"], inputs=[{"x": array}])
>>> run.results[0].latency.median_ns
"""

from nndyno import results as results
from nndyno.commands import *  # noqa: F403
from nndyno.errors import BadInput as BadInput
from nndyno.errors import Error as Error
from nndyno.export_check import Check as Check
from nndyno.export_check import check as check
from nndyno.run import Run as Run
from nndyno.run import load as load
