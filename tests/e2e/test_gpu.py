"""The GPU paths, on a Vulkan driver that runs on the CPU."""

import os
import sys

import numpy as np
import pytest

from tests.devices import gpu
from tests.devices.ssh import Sshd
from tests.e2e.harness import ONCE, warning_codes
from tests.models import llama, onnx, tflite
from tests.models.cases import model, python_outputs

pytestmark = pytest.mark.system

WEBGPU = "onnxruntime:webgpu"
both = pytest.mark.parametrize("target", ["litert:gpu,fp32", WEBGPU])
X = np.random.default_rng(0).normal(size=(1, 64)).astype("f4")


@pytest.fixture(autouse=True)
def driver(nndyno, tmp_path):
    nndyno.env |= gpu.variables()
    np.save(tmp_path / "x.npy", X)


def runtime_of(target):
    return target.split(":")[0]


def assert_ran_on_the_gpu(result):
    in_force = result["in_force"]
    assert (in_force["delegation"], in_force["precision"]) == ("full", "float32")
    assert in_force["settings"]["hardware"].startswith("llvmpipe") and "Mesa 26.2" in in_force["settings"]["driver"]
    assert "copies_in_run" not in in_force["settings"]
    (warning,) = (each for each in result["warnings"] if each["code"] == "software_device")
    assert "software" in warning["message"]


def bench_dense(nndyno, target, *flags):
    runtime = target.split(":")[0].split("@")[0]
    path = model(runtime, "dense", nndyno.folder)
    (result,) = nndyno.results(
        "bench", path, "--on", target, "--input", "x.npy", "--save-outputs", "out", *ONCE, *flags
    )
    np.testing.assert_allclose(np.load(nndyno.folder / "out/0/0.npy"), python_outputs(runtime, path, [X])[0], atol=1e-4)
    return result


@both
def test_bench_names_the_hardware_and_gives_the_total(nndyno, target):
    result = bench_dense(nndyno, target)
    assert_ran_on_the_gpu(result)
    costs = result["costs"]
    parts = costs["write_inputs_ns"] + result["latency"]["median_ns"] + costs["read_outputs_ns"]
    assert costs["total_ns"] == pytest.approx(parts)
    screen = nndyno("bench", result["model"]["source"], "--on", target, *ONCE).stdout
    shown = target.split(",")[0]
    assert screen.startswith(f"dense on {shown} takes") and f"{shown} ran on llvmpipe" in screen


@both
def test_a_run_waits_for_the_gpu(nndyno, tmp_path, target):
    """If it did not, reading the outputs would do the waiting, and take hundreds of times as long as the run."""
    path = model(runtime_of(target), "dense", tmp_path, 512, batch=64)
    (result,) = nndyno.results("bench", path, "--on", target, "--iterations", 3, "--processes", 1, "--warmup", 1)
    assert result["latency"]["median_ns"] > result["costs"]["read_outputs_ns"]


@both
def test_suite_holds_the_gpu_to_the_cpus_outputs(nndyno, tmp_path, target):
    runtime = runtime_of(target)
    nndyno("suite", model(runtime, "dense", tmp_path), "--on", runtime, "--record", "golden")
    (result,) = nndyno.results("suite", "golden", "--on", target, "--max-iterations", 3)
    assert_ran_on_the_gpu(result)


@both
def test_stress(nndyno, tmp_path, target):
    path = model(runtime_of(target), "dense", tmp_path)
    (result,) = nndyno.results("stress", path, "--on", target, "--threads", 1, "--duration", "1s")
    assert result["status"] == "ok" and "software_device" in warning_codes(result)


@both
def test_diff_compares_each_layer_with_the_cpus(nndyno, tmp_path, target):
    runtime = runtime_of(target)
    results = nndyno.results("diff", model(runtime, "dense", tmp_path), "--on", runtime, "--on", target)
    assert "software_device" in warning_codes(results[-1]) and len(results[-1]["diff"]["layers"]) >= 2


def test_litert_profile_gives_shares_of_a_run_without_the_profiler(nndyno, tmp_path):
    path = tflite.convolution(tmp_path / "m.tflite", 32, 32)
    (result,) = nndyno.results("profile", path, "--on", "litert:gpu", "--iterations", 3)
    profile = result["profile"]
    operators_ns = sum(each["median_ns"] for each in profile["operators"])
    assert "profiler_overhead" in warning_codes(result) and {each["ran_on"] for each in profile["operators"]} == {"gpu"}
    assert profile["typical_ns"] == pytest.approx(max(operators_ns, profile["unprofiled_median_ns"]))
    assert sum(each["median_share"] for each in profile["types"]) == pytest.approx(operators_ns / profile["typical_ns"])


def test_webgpu_profile_says_that_it_cannot_time_the_gpu(nndyno, tmp_path):
    (result,) = nndyno.results("profile", onnx.dense(tmp_path / "m.onnx"), "--on", WEBGPU, "--iterations", 3, status=3)
    assert "cannot give the GPU's own time" in result["reason"] and not result.get("profile")


def test_litert_reports_the_precision_that_it_chose(nndyno, tmp_path):
    path = model("litert", "dense", tmp_path)
    (result,) = nndyno.results("bench", path, "--on", "litert:gpu", "--input", "x.npy", "--save-outputs", "out", *ONCE)
    y = np.load(tmp_path / "out/0/0.npy")
    assert result["in_force"]["precision"] == ("float16" if np.array_equal(y, y.astype(np.float16)) else "float32")


@both
def test_a_ratio_to_the_cpu_is_of_the_totals(nndyno, tmp_path, target):
    runtime = runtime_of(target)
    results = nndyno.results("bench", model(runtime, "dense", tmp_path), "--on", runtime, "--on", target, *ONCE)
    cpu, on_gpu = (each["costs"]["total_ns"] for each in results)
    assert results[1]["comparison"]["ratio"] == pytest.approx(on_gpu / cpu, rel=0.02)


@both
def test_without_a_driver_one_sentence_says_what_to_install(nndyno, tmp_path, target):
    nndyno.env["VK_ICD_FILENAMES"] = str(tmp_path / "none.json")
    (result,) = nndyno.results("bench", model(runtime_of(target), "dense", tmp_path), "--on", target, status=3)
    assert result["status"] == "unsupported" and result["reason"].endswith("mesa-vulkan-drivers")


def test_a_captured_graph_is_replayed_on_new_inputs(nndyno, tmp_path):
    captured = ("--on", f"{WEBGPU},graph_capture")
    nndyno("suite", onnx.dense(tmp_path / "m.onnx"), "--on", "onnxruntime", "--record", "golden")  # three inputs
    (result,) = nndyno.results("suite", "golden", *captured, "--max-iterations", 9)
    assert result["in_force"]["settings"]["graph_capture"] == "true"
    assert "run_with_iobinding" in compile(result["in_force"]["code"], "code", "exec").co_names
    # The runtime's own refusal shows that the option reaches it.
    (result,) = nndyno.results("bench", onnx.nonzero(tmp_path / "cpu.onnx"), *captured, *ONCE, status=None)
    assert "graph capture" in result["reason"]
    for rows in (1, 2):
        (tmp_path / "rows").mkdir(exist_ok=True)
        np.save(tmp_path / f"rows/{rows}.npy", np.ones((rows, 4), "f4"))
    add = onnx.add(tmp_path / "add.onnx", ["rows", 4])
    (result,) = nndyno.results(
        "bench", add, *captured, "--input", "rows", "--input", "rows", "--iterations", 4, status=3
    )
    assert "must keep its shape" in result["reason"]


def test_a_graph_with_open_sizes_is_captured_at_the_inputs_own(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, ["batch", 4]) for name in "xy")
    nodes = [onnx.node("Shape", ["x"], ["shape"]), onnx.node("ConstantOfShape", ["shape"], ["zeros"])]
    model = onnx.build(tmp_path / "m.onnx", [*nodes, onnx.node("Sub", ["zeros", "x"], ["y"])], [x], [y], {})
    flags = ("--dim", "batch=3", "--fill", 2, "--save-outputs", "out", *ONCE)
    (result,) = nndyno.results("bench", model, "--on", f"{WEBGPU},graph_capture", *flags)
    assert result["samples"]["fixed_shapes"] and np.load(tmp_path / "out/0/0.npy").tolist() == [[-2] * 4] * 3


def test_a_plugin_from_the_users_environment_or_path(nndyno, tmp_path):
    nndyno.env["NNDYNO_HOME"] = str(tmp_path / "empty")
    for target in (f"onnxruntime@{sys.prefix}:webgpu", f"onnxruntime@{sys.prefix}:webgpu,plugin={gpu.PLUGIN}"):
        assert_ran_on_the_gpu(bench_dense(nndyno, target, "--offline"))
    wrong = f"onnxruntime@{sys.prefix}:qnn,plugin={gpu.PLUGIN}"
    (result,) = nndyno.results("bench", "dense.onnx", "--on", wrong, status=3)
    assert "finds no hardware for a provider of that name" in result["reason"]


def test_a_plugin_is_sent_over_ssh(nndyno, tmp_path):
    (tmp_path / "sshd").mkdir()
    with Sshd(tmp_path / "sshd") as sshd:
        nndyno.env["PATH"] = f"{sshd.bin}:{os.environ['PATH']}"
        variables = [f"--env={name}={value}" for name, value in gpu.variables().items()]
        assert_ran_on_the_gpu(bench_dense(nndyno, WEBGPU, "--device", sshd.board(tmp_path / "board"), *variables))
    assert len([*(tmp_path / "board").rglob(gpu.PLUGIN.name)]) == 1


@pytest.mark.parametrize(
    ("path", "target", "cache"),
    [("onnx", WEBGPU, "in_place"), ("growing.onnx", WEBGPU, "fed_back")],
)
def test_a_language_model_keeps_its_cache_there(nndyno, path, target, cache):
    llama.lay_out(nndyno)
    expected = llama.EXPECTED["worded"]
    flags = ("--prompt", expected["words"], "--tokenizer", "onnx", "--new-tokens", 12, "--iterations", 1, "--warmup", 1)
    (result,) = nndyno.results("generate", path, "--on", target, *flags)
    assert (result["generation"]["tokens"], result["generation"]["cache"]) == (expected["tokens"], cache)
    assert "unsteady_tokens" not in warning_codes(result)
