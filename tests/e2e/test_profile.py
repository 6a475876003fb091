import json

import numpy as np
import pytest

from tests.e2e.harness import ROOT, busy_cores, fake, warning_codes
from tests.models import onnx, tflite
from tests.models.onnx import node, value


def test_no_trace_is_left_behind(nndyno, any_model, tmp_path):
    (tmp_path / "scratch").mkdir()
    nndyno.env["TMPDIR"] = str(tmp_path / "scratch")
    nndyno("profile", any_model, "--iterations", 3)
    assert not list((tmp_path / "scratch").iterdir())


def test_the_heavy_operator_comes_first(nndyno, tmp_path):
    nodes = [node("Abs", ["x"], ["h"], "light"), node("MatMul", ["h", "w"], ["y"], "heavy")]
    x, y = (value(name, np.float32, [256, 1024]) for name in "xy")
    model = onnx.build(tmp_path / "net.onnx", nodes, [x], [y], {"w": np.ones((1024, 1024), np.float32)})
    args = "profile", model, "--on", "onnxruntime", "--on", "openvino", "--iterations", 7, "--trace", "trace.json"
    profiles = [result["profile"] for result in nndyno.results(*args)]
    for profile in profiles:
        assert profile["runs"] == 7
        assert max(profile["operators"], key=lambda cost: cost["share"])["mean_ns"] == profile["types"][0]["mean_ns"]
        assert profile["types"][0]["type"] in ("MatMul", "FullyConnected")
        parts = sum(cost["mean_ns"] for cost in profile["operators"])
        assert parts + profile["unaccounted_ns"] == pytest.approx(profile["mean_ns"])
    assert [(cost["name"], cost["calls"]) for cost in profiles[0]["operators"]] == [("light", 1), ("heavy", 1)]
    assert profiles[0]["unaccounted_ns"] > 0  # its events lie inside our clock's reads

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == [
        "net on onnxruntime:cpu",
        "net on openvino:cpu",
    ]
    run, light, heavy = (event for event in events if event["ph"] == "X" and event["pid"] == 1)
    assert light["ts"] + light["dur"] <= heavy["ts"] < heavy["ts"] + heavy["dur"] <= run["dur"] + 2


def test_it_says_where_each_operator_ran(nndyno, tmp_path):
    models = tflite.dense(tmp_path / "net.tflite", then="ZEROS_LIKE"), ROOT / "tests/models/pte/partial_xnnpack.pte"
    for result, left_behind in zip(nndyno.results("profile", *models), ("ZEROS_LIKE", "cumsum"), strict=True):
        *delegated, last = result["profile"]["operators"]
        assert {cost["ran_on"] for cost in delegated} == {"xnnpack"}
        assert left_behind in last["type"] and last["ran_on"] != "xnnpack" and last["calls"] == 1
    text = nndyno("profile", models[0], "--iterations", 1, "--details").stdout
    assert "(no operator)" in text and "Profiling changed" in text


def test_an_operator_between_two_delegated_parts_is_counted(nndyno, tmp_path):
    model = tflite.Model()
    tensors = [model.tensor(name, [4]) for name in "wxyz"]
    for i, kind in enumerate(["ABS", "ZEROS_LIKE", "ABS"]):
        model.operator(kind, [tensors[i]], [tensors[i + 1]])
    (result,) = nndyno.results("profile", model.finish([0], [3]).save(tmp_path / "net.tflite"))
    assert [cost["ran_on"] for cost in result["profile"]["operators"]] == ["xnnpack", "builtin", "xnnpack"]


def test_a_pause_moves_the_mean_and_not_the_median(nndyno, tmp_path):
    """The fake adapter's one operator takes 1 ms by its own account, and 1 s in the first run of all and the 20th."""
    model = onnx.identity(tmp_path / "net.onnx", np.float32, [1, 4])
    args = "profile", model, "--on", fake("profile=20"), "--iterations", 50
    profile = nndyno.results(*args)[0]["profile"]
    for cost in (*profile["operators"], *profile["types"]):
        assert (cost["mean_ns"], cost["median_ns"]) == pytest.approx(((49e6 + 1e9) / 50, 1e6))
        assert cost["median_share"] == pytest.approx(1e6 / profile["typical_ns"])
    assert "medians of 50 runs" in nndyno(*args, "--details").stdout


def test_a_busy_machine_is_noticed_however_small_the_model(nndyno, any_model):
    with busy_cores():
        assert "busy_machine" in warning_codes(nndyno.document("profile", any_model))
