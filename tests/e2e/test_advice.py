"""A message means what it says, and doing as it says works."""

import json
import re

import numpy as np
import pytest

from tests.e2e.harness import ONCE, fake, warning_codes
from tests.e2e.test_suite import PASS, X, write_suite
from tests.models import onnx

sanitize = pytest.mark.sanitize


@pytest.mark.parametrize("command", [("bench", *ONCE), ("suite", PASS), ("stress", "--duration", "10ms")])
def test_the_unset_dimensions_are_named_once_and_can_be_set(nndyno, tmp_path, command):
    inputs = [onnx.value(f"past_key_values.{i}.key", np.float32, ["batch", 2, "past"]) for i in range(60)]
    total = onnx.node("Sum", [each.name for each in inputs], ["y"])
    onnx.build(tmp_path / "net.onnx", [total], inputs, [onnx.value("y", np.float32, None)])
    run = (command[0], "net.onnx", *command[1:])
    (warning,) = [each for each in nndyno.results(*run)[0]["warnings"] if each["code"] == "default_shape"]
    assert warning["message"] == "dynamic dimensions were left at 1; set past with --dim NAME=SIZE"
    (result,) = nndyno.results(*run, "--dim", "batch=2", "--dim", "past=5")
    assert result["inputs"][0]["shape"] == [2, 2, 5] and "default_shape" not in warning_codes(result)


def test_a_suite_is_recorded_at_the_dimensions_that_are_given(nndyno, tmp_path):
    onnx.dense(tmp_path / "net.onnx", batch="batch")
    nndyno("suite", "net.onnx", "--record", "--dim", "batch=7", PASS)
    assert nndyno.results("suite", "recorded", PASS)[0]["inputs"][0]["shape"] == [7, 64]


def test_the_atol_that_would_pass_does_for_every_input_and_output(nndyno, tmp_path):
    x, y, z = (onnx.value(name, np.float32, [1, 4]) for name in "xyz")
    onnx.build(tmp_path / "net.onnx", [onnx.node("Identity", ["x"], [name]) for name in "yz"], [x], [y, z])
    # The last is off by the most, but passes by the default rtol, which an atol takes away.
    files = {"x": X, "near": X + np.float32(0.1), "far": X + np.float32(2), "big": 1e4 * X, "nearly": 1e4 * X + 5}
    pairs = [("x", "near", "x"), ("x", "x", "far"), ("big", "nearly", "big")]
    sequences = [{"input": f"{given}.npy", "outputs": [f"{a}.npy", f"{b}.npy"]} for given, a, b in pairs]
    test = {"name": "net.onnx", "inputOutputs": sequences}
    (result,) = nndyno.results("suite", write_suite(tmp_path, test, **files), PASS, status=1)
    (atol,) = map(float, re.findall(r"an atol of (\S+) would pass", result["reason"]))
    assert 5 <= atol < 5.1
    nndyno("suite", write_suite(tmp_path, test | {"atol": atol}), PASS)


@sanitize
def test_a_record_says_what_it_recorded(nndyno, any_model, tmp_path):
    onnx.identity(tmp_path / "bad.onnx", "float32", [1, 4])
    run = ("--on", fake("fault=error", "only=bad"), PASS, "--record")
    said = nndyno("suite", "bad.onnx", *run, status=3).stderr
    assert "nothing was written" in said and not (tmp_path / "recorded/suite.json").exists()
    assert "recorded 1 of 2 tests, and left out bad" in nndyno("suite", "bad.onnx", "net.onnx", *run, status=3).stderr
    assert [each["name"] for each in json.loads((tmp_path / "recorded/suite.json").read_text())["models"]] == ["net"]


def test_outputs_that_are_all_nan_are_not_recorded(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [1, 4]) for name in "xy")
    onnx.build(tmp_path / "net.onnx", [onnx.node("Neg", ["x"], ["m"]), onnx.node("Sqrt", ["m"], ["y"])], [x], [y])
    (result,) = nndyno.results("suite", "net.onnx", "--record", PASS, status=1)
    assert "all NaN" in result["reason"] and "--fill" in result["reason"]
    assert not (tmp_path / "recorded/suite.json").exists()
    nndyno("suite", "net.onnx", "--record", PASS, "--fill=-4..-1")


@sanitize
def test_the_timeout_is_for_one_call_and_not_for_many(nndyno, any_model, tmp_path):
    slow = ("--on", fake("sleep=60ms"), "--timeout", "1s")
    test = {"name": "net.onnx", "inputOutputs": [{"input": "x.npy", "output": "x.npy"}] * 32}
    suite = write_suite(tmp_path, test, x=X)
    nndyno("suite", suite, *slow, PASS)
    nndyno("stress", any_model, "--on", fake("sleep=100ms"), "--timeout", "1s", "--duration", "10ms")
    nndyno("bench", any_model, "--on", fake("compile_time=200ms"), "--timeout", "1s", "--concurrency", 8, *ONCE)
    (result,) = nndyno.results(
        "suite", suite, "--on", fake("sleep=60ms", "fault=hang", "at=25"), *slow[2:], PASS, status=3
    )
    assert (result["status"], result["fault"]["iteration"]) == ("hung", 25)
