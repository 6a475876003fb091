"""ONNX Runtime's .ort format, as its own converter writes it."""

import json

import numpy as np
import onnxruntime
import pytest

from tests.e2e.harness import ONCE
from tests.models import onnx
from tests.models.cases import python_outputs


@pytest.fixture
def model(tmp_path):
    (tmp_path / "app").mkdir()
    return onnx.as_ort(onnx.dense(tmp_path / "net.onnx", batch="batch"), tmp_path / "app/net.ort")


def test_inspect_shows_what_the_runtime_sees(nndyno, model):
    (result,) = nndyno.results("inspect", "app")
    summary, session = result["summary"], onnxruntime.InferenceSession(model)
    for side, theirs in (("inputs", session.get_inputs()), ("outputs", session.get_outputs())):
        (ours,) = summary["signatures"][0][side]
        assert [(ours["name"], [ours["dim_names"][0], ours["shape"][1]])] == [
            (each.name, each.shape) for each in theirs
        ]
        assert ours["dtype"] == "float32"
    assert (summary["format"], summary["operators"]) == ("ort", {"MatMul": 2, "Relu": 2})
    assert summary["weights"] == {"float32": 2 * 64 * 64}
    model.write_bytes(model.read_bytes()[:20_000])
    done = nndyno("inspect", model, status=2)
    assert "truncated or damaged ONNX Runtime model" in done.stdout + done.stderr


def test_it_runs_whatever_its_name(nndyno, model, tmp_path):
    x = np.random.default_rng(0).normal(size=(3, 64)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", python_outputs("onnxruntime", tmp_path / "net.onnx", [x])[0])
    test = {"name": "a", "modelFile": "misnamed.onnx", "inputOutputs": [{"input": "x.npy", "output": "y.npy"}]}
    (tmp_path / "suite.json").write_text(json.dumps({"models": [test]}))
    (tmp_path / "misnamed.onnx").write_bytes(model.read_bytes())
    targets = ("--on", "onnxruntime", "--on", "onnxruntime,mmap=false")
    results = nndyno.results("suite", "suite.json", *targets, "--complete-input-set")
    assert [(each["status"], len(each["output_checks"])) for each in results] == [("ok", 1)] * 2


def test_every_command_takes_it_or_says_why_not(nndyno, model):
    (result,) = nndyno.results("bench", "app", *ONCE, "--compile-cache")
    assert result["target"] == "onnxruntime:cpu" and "already optimised" in result["cache"]["unavailable"]
    (result,) = nndyno.results("profile", model, "--iterations", 2)
    assert result["profile"]["operators"]
    nndyno("support", model, "--on", "onnxruntime:cpu")
    nndyno("stress", model, "--duration", "100ms")
    nndyno("suite", "app", "--record")
    for args in (("dump", model, "-o", "layers"), ("diff", "net.onnx", model)):
        done = nndyno(*args, status=2)
        assert "name the .onnx that it was made from" in done.stdout + done.stderr
    done = nndyno("bench", model, "--on", "openvino", status=2)
    assert "use --on onnxruntime" in done.stdout + done.stderr
