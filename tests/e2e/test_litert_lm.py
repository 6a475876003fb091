"""The litert adapter on LiteRT-LM's library, which is what a phone gets. This is its Linux build."""

import shutil

import numpy as np
import pytest

from tests.devices import gpu
from tests.devices.tflite import makers_library
from tests.e2e.harness import ONCE
from tests.models import llama, tflite
from tests.models.cases import python_outputs

X = np.random.default_rng(0).normal(size=(1, 64)).astype("f4")


@pytest.fixture
def lm():
    return f"litert@{makers_library().parents[1]}"


def bench_on_x(nndyno, path, target):
    np.save(nndyno.folder / "x.npy", X)
    shutil.rmtree(nndyno.folder / "out", ignore_errors=True)
    (result,) = nndyno.results("bench", path, "--on", target, "--input", "x.npy", "--save-outputs", "out", *ONCE)
    expected = python_outputs("litert", path, [X])[0]
    np.testing.assert_allclose(np.load(nndyno.folder / "out/0/0.npy"), expected, atol=1e-4)
    return result


def delegation_of(result):
    return [result["in_force"].get(key) for key in ("delegation", "delegated_operators", "operators", "left_behind")]


@pytest.mark.parametrize("accelerator", ["xnnpack", "builtin", "reference"])
def test_it_computes_what_python_does_on_the_kernels_that_were_asked_for(nndyno, lm, tmp_path, accelerator):
    path = tflite.dense(tmp_path / "net.tflite")
    result = bench_on_x(nndyno, path, f"{lm}:{accelerator}")
    assert (result["runtime"]["version"], delegation_of(result)) == ("lm-0.18.1", ["full", 2, 2, []])
    (profiled,) = nndyno.results("profile", path, "--on", f"{lm}:{accelerator}", "--iterations", 3)
    assert {each["ran_on"] for each in profiled["profile"]["operators"]} == {accelerator}


def test_the_profiler_tells_what_was_delegated(nndyno, tmp_path):
    target = f"litert@{makers_library()}"
    partial = bench_on_x(nndyno, tflite.dense(tmp_path / "net.tflite", then="ZEROS_LIKE"), target)
    assert delegation_of(partial) == ["partial", 2, 3, ["ZEROS_LIKE"]]
    (none,) = nndyno.results("bench", tflite.unary(tmp_path / "none.tflite", "ZEROS_LIKE"), "--on", target, *ONCE)
    assert (none["in_force"]["delegation"], none["in_force"]["accelerator"]) == ("none", "builtin")


def test_delegation_is_unknown_where_the_model_cannot_run_on_zeros(nndyno, lm, tmp_path):
    model = tflite.Model()
    a, b, quotient = (model.tensor(name, (4,), np.int32) for name in ("a", "b", "quotient"))
    model.operator("FLOOR_DIV", [a, b], [quotient])
    path = model.finish([a, b], [quotient]).save(tmp_path / "divide.tflite")
    (result,) = nndyno.results("bench", path, "--on", lm, "--fill", "b=3", *ONCE)
    assert delegation_of(result) == ["unknown", None, None, []]
    assert nndyno.results("support", path, "--on", lm)[0]["support"] == "unknown"


@pytest.mark.parametrize("model", ["plain.tflite", "masked.tflite"])
def test_a_language_model_gives_the_tokens_and_the_perplexity_of_transformers(nndyno, lm, model):
    llama.lay_out(nndyno)
    worded, scored = llama.EXPECTED["worded"], llama.EXPECTED["scored"]
    flags = ("--prompt", worded["words"], "--tokenizer", "onnx", "--new-tokens", 12, *ONCE)
    assert nndyno.results("generate", model, "--on", lm, *flags)[0]["generation"]["tokens"] == worded["tokens"]
    np.save(nndyno.folder / "ids.npy", np.array(scored["ids"]))
    (result,) = nndyno.results(
        "eval", model, "--on", lm, "--task", "lm", "--input", "ids.npy", "--window", scored["window"]
    )
    assert result["metrics"]["perplexity"] == pytest.approx(scored["perplexity"], rel=1e-4)


def test_a_folder_with_both_libraries_gives_litert_its_own(nndyno, tmp_path):
    own = nndyno("runtimes", "install", "litert").stdout.split(" is in ")[1].strip()
    for folder, name, library in [
        ("a", "liblitert-lm.so", makers_library()),
        ("b", "libLiteRt.so", f"{own}/ai_edge_litert/libLiteRt.so"),
    ]:
        (tmp_path / "both" / folder).mkdir(parents=True)
        (tmp_path / "both" / folder / name).symlink_to(library)
    result = bench_on_x(nndyno, tflite.dense(tmp_path / "net.tflite"), "litert@./both")
    assert result["runtime"]["version"].startswith("abi-1.")


@pytest.mark.system
def test_its_gpu_accelerator_is_inside_it(nndyno, lm, tmp_path):
    nndyno.env |= gpu.variables()
    result = bench_on_x(nndyno, tflite.dense(tmp_path / "net.tflite"), f"{lm}:gpu,fp32")
    assert delegation_of(result) == ["full", 2, 2, []] and result["in_force"]["accelerator"] == "gpu"
    assert result["in_force"]["settings"]["hardware"].startswith("llvmpipe")
    result = bench_on_x(nndyno, tflite.dense(tmp_path / "partial.tflite", then="ZEROS_LIKE"), f"{lm}:gpu,fp32")
    assert delegation_of(result) == ["unknown", None, None, []]
    (refused,) = nndyno.results("profile", "net.tflite", "--on", f"{lm}:gpu", "--iterations", 3, status=3)
    assert refused["status"] == "unsupported" and refused["reason"].endswith("has no profiler; profile on the CPU")
    (refused,) = nndyno.results(
        "bench", tflite.unary(tmp_path / "none.tflite", "ZEROS_LIKE"), "--on", f"{lm}:gpu", status=3
    )
    assert refused["status"] == "unsupported" and "took no part" in refused["reason"]


@pytest.mark.system
def test_a_language_model_generates_on_its_gpu(nndyno, lm):
    nndyno.env |= gpu.variables()
    llama.lay_out(nndyno)
    worded = llama.EXPECTED["worded"]
    flags = ("--prompt", worded["words"], "--tokenizer", "onnx", "--new-tokens", 12, *ONCE)
    (result,) = nndyno.results("generate", "masked.tflite", "--on", f"{lm}:gpu,fp32", *flags)
    assert result["generation"]["tokens"] == worded["tokens"]


def test_without_a_gpu_it_does_not_fall_back_to_the_cpu(nndyno, lm, tmp_path):
    nndyno.env["VK_ICD_FILENAMES"] = str(tmp_path / "none.json")
    (result,) = nndyno.results("bench", tflite.dense(tmp_path / "net.tflite"), "--on", f"{lm}:gpu", status=3)
    assert result["status"] == "unsupported" and not result.get("latency")


def test_the_classic_api_says_where_its_gpu_comes_from(nndyno, tmp_path):
    (result,) = nndyno.results("bench", tflite.dense(tmp_path / "net.tflite"), "--on", "tflite:gpu", status=3)
    assert "litert:gpu" in result["reason"] and "litert-gpu.aar" in result["reason"]
