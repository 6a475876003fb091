"""The real runtimes through the whole program: host, worker and adapter."""

import numpy as np
import pytest

from tests.e2e.c_interface import isolated
from tests.e2e.harness import ONCE, Nndyno
from tests.models import onnx, tflite
from tests.models.cases import PTE, exported_cases, python_outputs


def bench_once(nndyno, path, targets, inputs):
    """Returns the results, and each one's outputs."""
    flags = [flag for target in targets for flag in ("--on", target)]
    for name, array in inputs.items():
        np.save(nndyno.folder / f"{name}.npy", array)
        flags += ["--input", f"{name}={name}.npy"]
    results = nndyno.results("bench", path, *flags, *ONCE, "--save-outputs", "outputs")
    folders = [nndyno.folder / "outputs" / str(index) for index in range(len(results))]
    return results, [[np.load(file) for file in sorted(folder.glob("*.npy"))] for folder in folders]


@pytest.mark.parametrize(
    ("runtime", "build", "name"),
    [
        ("litert", tflite.dense, "dense.tflite"),
        ("onnxruntime", onnx.dense, "dense.onnx"),
        ("openvino", onnx.dense, "dense.onnx"),
        ("openvino", tflite.dense, "dense.tflite"),
    ],
)
@isolated
def test_outputs_equal_the_python_apis(runtime, build, name, tmp_path):
    path = build(tmp_path / name, layers=3, batch=5)
    x = np.random.default_rng(1).normal(size=(5, 64)).astype(np.float32)
    (result,), ((y,),) = bench_once(Nndyno(tmp_path), path, [f"{runtime},threads=1,fp32"], {"x": x})
    np.testing.assert_array_equal(y, python_outputs(runtime, path, [x])[0], strict=True)
    assert (result["in_force"]["delegation"], result["in_force"]["precision"]) == ("full", "float32")


@pytest.mark.parametrize("case", ["dense_xnnpack:forward", "external:forward", "methods:subtract", "scalars:forward"])
def test_executorch_outputs_equal_its_python_apis(nndyno, case):
    name, method = case.split(":")
    inputs, expected = exported_cases()[case]
    named = {f"input_{index}": array for index, array in enumerate(inputs)}
    _, (outputs,) = bench_once(nndyno, PTE / f"{name}.pte", [f"executorch,method={method}"], named)
    for output, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(output, wanted, atol=1e-6, strict=True)


def test_two_releases_of_onnxruntime_run_side_by_side(nndyno, tmp_path):
    row = np.float32([[1, 2, 3, 4]])
    path = onnx.add(tmp_path / "add.onnx")
    results, outputs = bench_once(nndyno, path, ["onnxruntime@1.19.2", "onnxruntime@1.32.0"], {"a": row, "b": row})
    assert [result["runtime"]["version"] for result in results] == ["1.19.2", "1.32.0"]
    np.testing.assert_array_equal(outputs, [[2 * row]] * 2)


@pytest.mark.parametrize("target", ["onnxruntime@1.19.2:azure", "executorch:xnnpack", "litert:xnnpack"])
def test_a_named_accelerator_that_takes_nothing_is_an_error(nndyno, target, tmp_path):
    path = {
        "onnxruntime@1.19.2:azure": onnx.add(tmp_path / "add.onnx"),
        "executorch:xnnpack": PTE / "add.pte",
        "litert:xnnpack": tflite.accumulator(tmp_path / "rnn.tflite"),
    }[target]
    (result,) = nndyno.results("bench", path, "--on", target, *ONCE, status=None)
    assert result["status"] == "unsupported"
    assert "took no part of the model" in str(result)
