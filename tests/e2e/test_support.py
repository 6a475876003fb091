"""The support matrix, the list of accelerators, and the compile cache."""

import pytest

from tests.e2e.harness import ONCE, ROOT, fake
from tests.models import onnx, tflite


def test_the_matrix_on_real_runtimes(nndyno, tmp_path):
    tflite.dense(tmp_path / "whole.tflite")
    tflite.dense(tmp_path / "part.tflite", then="ZEROS_LIKE")
    onnx.unknown_operator(tmp_path / "mystery.onnx")
    results = nndyno.results("support", ".", "--on", "litert:xnnpack", "--on", "litert:builtin", "--on", "onnxruntime")
    answers = {(each["name"], each["test"]["target"]): each for each in results if "support" in each}
    assert {key: each["support"] for key, each in answers.items()} == {
        ("mystery", "onnxruntime"): "unsupported",
        ("part", "litert:xnnpack"): "partial",
        ("part", "litert:builtin"): "full",
        ("whole", "litert:xnnpack"): "full",
        ("whole", "litert:builtin"): "full",
    }
    assert answers["part", "litert:xnnpack"]["in_force"]["left_behind"] == ["ZEROS_LIKE"]
    assert "Mystery" in answers["mystery", "onnxruntime"]["reason"]
    assert "partial 2/3" in nndyno("support", "part.tflite").stdout


def test_all_is_every_accelerator_of_each_runtime_that_reads_the_model(nndyno, tmp_path):
    offers = {
        each["name"]: [choice["name"] for choice in each["offers"]["accelerators"]]
        for each in nndyno.results("accelerators")
    }
    assert offers["litert"][:3] == ["xnnpack", "builtin", "reference"]
    results = nndyno.results("support", onnx.add(tmp_path / "add.onnx"), "--on", "all", status=None)
    assert [each["test"]["target"] for each in results] == [
        f"{runtime}:{name}" for runtime in ("onnxruntime", "openvino") for name in offers[runtime]
    ]


@pytest.mark.sanitize
def test_a_failing_driver_is_not_an_unsupported_model(nndyno, any_model):
    targets = [
        fake("fault=error", "in=compile"),
        fake("fault=abort", "in=load"),
        fake("delegation=none", accelerator="npu"),
    ]
    results = nndyno.results("support", any_model, *(word for target in targets for word in ("--on", target)), status=3)
    assert [each["support"] for each in results] == ["driver_failed", "crashed", "unsupported"]


def test_each_runtimes_real_cache(nndyno, tmp_path):
    models = (onnx.dense(tmp_path / "a.onnx"), tflite.dense(tmp_path / "b.tflite"), ROOT / "tests/models/pte/add.pte")
    results = nndyno.results("bench", *models, *ONCE, "--compile-cache")
    results += nndyno.results("bench", models[0], "--on", "openvino", *ONCE, "--compile-cache")
    caches = {each["runtime"]["name"]: each["cache"] for each in results}
    none = caches.pop("executorch")
    assert (none["unavailable"], none["cached_ns"]) == ("executorch has no compile cache", [])
    for cache in caches.values():
        assert cache["size_bytes"] >= 2 * 64 * 64 * 4, "it holds the weights"
        assert cache["same_outputs"]
        assert len(cache["without_ns"]) == len(cache["saving_ns"]) == len(cache["cached_ns"]) >= 3


@pytest.mark.sanitize
def test_a_cache_that_changes_the_outputs_fails(nndyno, any_model):
    (result,) = nndyno.results("bench", any_model, "--on", fake("stale=0.01"), *ONCE, "--compile-cache", status=1)
    assert result["reason"].startswith("compiled from the cache, output 'y' is off")
