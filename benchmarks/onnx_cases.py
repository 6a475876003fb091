"""Runs ONNX's own test cases as a suite, and holds each verdict against that of the runtime's Python API.

The cases are those of Debian's libonnx-testdata.
"""

import argparse
import multiprocessing
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from benchmarks._common import nndyno

# The defaults in docs/suite.md: atol as a share of the largest value, and rtol.
ROUNDING = {"float64": (1e-6, 1e-5), "float32": (1e-5, 1e-3), "float16": (5e-3, 1e-2)}


def read_value(file: Path, declared: onnx.ValueInfoProto) -> Any:
    kind = declared.type.WhichOneof("value")
    if kind == "sequence_type":
        return numpy_helper.to_list(onnx.SequenceProto.FromString(file.read_bytes()))
    if kind == "optional_type":
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(file.read_bytes()))
    return numpy_helper.to_array(onnx.TensorProto.FromString(file.read_bytes()))


def agrees(actual: Any, expected: Any) -> bool:
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(agrees, actual, expected))
    if actual is None or expected is None or actual.shape != expected.shape:
        return actual is expected
    if expected.dtype.name not in ROUNDING:
        return bool(np.array_equal(actual, expected))
    atol, rtol = ROUNDING[expected.dtype.name]
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    return bool(np.allclose(actual.astype(float), expected.astype(float), rtol, atol * float(largest), equal_nan=True))


@cache
def openvino_core() -> Any:
    import openvino

    return openvino.Core()


def run_in_python(runtime: str, model: Path, inputs: dict[str, Any]) -> list[Any]:
    if runtime == "onnxruntime":
        import onnxruntime

        onnxruntime.set_default_logger_severity(4)
        return list(onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, inputs))
    compiled = openvino_core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    values = list(inputs.values())
    fed = [
        next((inputs[name] for name in port.get_names() if name in inputs), values[i])
        for i, port in enumerate(compiled.inputs)
    ]
    request = compiled.create_infer_request()
    request.infer(fed)
    return [
        tensor.str_data if tensor.element_type.get_type_name() == "string" else tensor.data.copy()
        for tensor in request.output_tensors
    ]


def python_verdict(runtime: str, model: Path, run: Callable[..., list[Any]] = run_in_python) -> str:
    graph = onnx.load(model).graph
    constants = {each.name for each in graph.initializer}
    declared = [each for each in graph.input if each.name not in constants]
    try:
        for data in sorted(model.parent.glob("test_data_set_*")):
            inputs = {each.name: read_value(data / f"input_{i}.pb", each) for i, each in enumerate(declared)}
            expected = [read_value(data / f"output_{i}.pb", each) for i, each in enumerate(graph.output)]
            if not agrees(run(runtime, model, inputs), expected):
                return "wrong"
    except Exception:
        return "refused"
    return "passed"


def python_verdicts(runtime: str, models: list[Path]) -> list[str]:
    """In a child, which is replaced when a case crashes it."""
    verdicts: list[str] = []
    while len(verdicts) < len(models):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            try:
                for model in models[len(verdicts) :]:
                    verdicts.append(child.submit(python_verdict, runtime, model).result())
            except BrokenProcessPool:
                verdicts.append("crashed")
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/libonnx-testdata/data"))
    parser.add_argument("--runtime", action="append", choices=["onnxruntime", "openvino"])
    arguments = parser.parse_args()
    words = {"ok": "passed", "wrong_output": "wrong", "failed": "refused", "unsupported": "refused"}
    for runtime in arguments.runtime or ["onnxruntime", "openvino"]:
        start = time.monotonic()
        results = nndyno("suite", arguments.data, "--on", runtime)["results"]
        middle = time.monotonic()
        theirs = python_verdicts(runtime, [Path(each["model"]["source"]) for each in results])
        ours = [words.get(each["status"], each["status"]) for each in results]
        print(f"{runtime}: nndyno {middle - start:.1f} s {dict(Counter(ours))}")
        print(f"{runtime}: Python {time.monotonic() - middle:.1f} s {dict(Counter(theirs))}")
        for result, our, their in zip(results, ours, theirs, strict=True):
            if our != their:
                print(f"  {result['name']}: nndyno {our}, Python {their}: {result.get('reason', '')[-160:]}")


if __name__ == "__main__":
    main()
