"""Why one side is slower. Each planted cause takes many times as long as all the rest of its model."""

import json
import shutil

import numpy as np
import pytest

from tests.e2e.harness import fake
from tests.e2e.repository import Repository
from tests.models import onnx, sabotage, slowdowns, tflite
from tests.models.onnx import node, value

RUNS = ("--iterations", 25)


def explanation_of(nndyno, *args):
    explanation = nndyno.results("profile", *args, *RUNS)[-1]["explanation"]
    added = sum(cause["added_ns"] for cause in explanation["causes"])
    assert added + explanation["unexplained_ns"] == pytest.approx(explanation["difference_ns"])
    return explanation


def main_cause(nndyno, *args):
    cause = explanation_of(nndyno, *args)["causes"][0]
    assert cause["interval"]["low"] <= cause["added_ns"] <= cause["interval"]["high"]
    return cause


def copy(model):
    return shutil.copy(model, model.with_stem("slow"))


def test_conversions_are_named_on_the_screen_and_in_each_file(nndyno, tmp_path):
    model = onnx.dense(tmp_path / "net.onnx", width=8, batch=4096)
    slow = slowdowns.with_conversions(copy(model), "hidden_0", 40)
    done = nndyno("profile", model, slow, *RUNS, "--json", "r.json", "--markdown", "r.md", "--html", "r.html")
    assert done.stdout.startswith("slower: slow is ") and len(done.screen.splitlines()) <= 25
    for text in (done.stdout.splitlines()[0], *((tmp_path / name).read_text() for name in ("r.md", "r.html"))):
        assert "cause is conversions between types or layouts, with 80 more operators" in text
    cause = json.loads((tmp_path / "r.json").read_text())["results"][1]["explanation"]["causes"][0]
    assert (cause["kind"], set(cause["types"])) == ("conversions", {"DynamicQuantizeLinear", "DequantizeLinear"})
    assert main_cause(nndyno, slow, model)["kind"] == "fewer_conversions"


def test_weights_dequantised_on_every_run(nndyno, tmp_path):
    nodes = [node("Gather", ["table", "row"], ["y"], "lookup")]
    row, y = value("row", np.int64, [1]), value("y", np.float32, [1, 1024])
    model = onnx.build(tmp_path / "net.onnx", nodes, [row], [y], {"table": np.ones((1024, 1024), np.float32)})
    cause = main_cause(nndyno, model, slowdowns.with_stored_bytes(copy(model), "table"))
    assert (cause["kind"], cause["layers"]) == ("weights_dequantized", ["table.up"])


def test_a_layer_that_the_delegate_no_longer_takes(nndyno, tmp_path):
    model = tflite.convolution(tmp_path / "net.tflite", size=96, channels=2)
    results = nndyno.results("profile", model, slowdowns.with_computed_bias(copy(model), "y"), *RUNS)
    cause = results[1]["explanation"]["causes"][0]
    assert (cause["kind"], cause["layers"][0], cause["ran_on"]) == ("fell_back", "y", "builtin")


def test_two_targets_differ_by_their_kernels(nndyno, tmp_path):
    model = tflite.convolution(tmp_path / "net.tflite", size=32, channels=16)
    cause = main_cause(nndyno, model, "--on", "litert:xnnpack", "--on", "litert:reference")
    assert (cause["kind"], cause["types"], cause["out_of"]) == ("slow_kernel", ["CONV_2D"], 1)


def test_a_model_against_itself_or_with_too_few_runs_has_no_cause(nndyno, tmp_path):
    model = onnx.dense(tmp_path / "net.onnx", width=256, batch=16)
    assert explanation_of(nndyno, model, copy(model))["causes"] == []
    assert "No cause was looked for" in nndyno("profile", model, "slow.onnx", "--iterations", 2).stdout


def test_a_revision_is_explained_by_profile_and_by_the_gate(nndyno, tmp_path):
    model, repository = onnx.dense(tmp_path / "net.onnx"), Repository(nndyno)
    repository.commit()
    assert nndyno("profile", model, "--against", "main").stdout.startswith("unchanged, so not timed: net")
    sabotage.with_ballast(model, 256, 2)
    cause = main_cause(nndyno, model, "--against", "main")
    assert (cause["kind"], cause["types"][0]) == ("more_work", "MatMul")
    gate = nndyno("bench", model, "--against", "main", "--fail-if-slower", "3%", *RUNS, "--warmup", 2, status=1)
    assert "\ncause for net on onnxruntime: more work, by 33.6 M multiply-accumulates, in " in gate.stdout


def test_a_failure_to_profile_leaves_the_gates_verdict(nndyno, any_model):
    targets = ("--on", fake(), "--on", fake("sleep=2ms", "says=profiles_launches"))
    result = nndyno.results("bench", any_model, *targets, "--fail-if-slower", "3%", *RUNS, "--warmup", 2, status=1)[1]
    assert result["status"] == "failed" and "fault" not in result and "profile" not in result
    assert "cannot give the GPU's own time" in result["explanation"]["cannot_tell"]
