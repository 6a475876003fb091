"""The adapter for TensorFlow Lite's classic C API, on its makers' library, with stand-ins for a phone's delegates."""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.devices.tflite import GPU_LIBRARY, LIBRARY, makers_library, provide_to_stand_ins
from tests.e2e.c_interface import AdapterError, Runtime, isolated
from tests.e2e.harness import ONCE
from tests.models import tflite
from tests.models.cases import python_outputs

CLASSIC = f"tflite@{LIBRARY}"
ROW = np.float32([[1, 2, 3, 4]])


def classic():
    return Runtime("tflite", makers_library().parents[1])


@pytest.fixture
def stand_ins(nndyno, tmp_path):
    nndyno.env["LD_LIBRARY_PATH"] = str(provide_to_stand_ins(tmp_path))


@pytest.fixture
def net(tmp_path):
    return tflite.dense(tmp_path / "net.tflite")


@pytest.fixture
def phone(nndyno, stand_ins, tmp_path):
    """Gives the device an NNAPI. Returns a function that reads what the last delegate was asked for."""
    (tmp_path / "libneuralnetworks.so").symlink_to(LIBRARY)
    log = tmp_path / "delegates.log"
    nndyno.env["DELEGATE_LOG"] = str(log)
    return lambda: dict(pair.split("=", 1) for pair in log.read_text().splitlines()[-1].split())


@pytest.mark.parametrize("accelerator", ["cpu", "xnnpack"])
@isolated
def test_computes_what_python_does(accelerator, tmp_path):
    path = tflite.convolution(tmp_path / "net.tflite")
    image = np.random.default_rng(0).normal(size=(1, 16, 16, 8)).astype(np.float32)
    compiled = classic().compile(path, accelerator)
    assert_allclose(compiled.infer(image, runs=2), python_outputs("litert", path, [image]), atol=1e-5)
    in_force = compiled.in_force()
    assert (in_force.accelerator, in_force.delegation, in_force.counts) == (accelerator, "full", (1, 1))


@isolated
def test_names_what_a_delegate_left(tmp_path):
    in_force = classic().compile(tflite.dense(tmp_path / "net.tflite", then="ZEROS_LIKE"), "xnnpack").in_force()
    assert (in_force.delegation, in_force.counts, in_force.left_behind) == ("partial", (2, 3), ["ZEROS_LIKE"])


@isolated
def test_carries_shapes_types_strings_and_state(tmp_path):
    def compiled(builder, *arguments, **options):
        return classic().compile(builder(tmp_path / f"{builder.__name__}.tflite", *arguments, **options), "cpu")

    dynamic = compiled(tflite.add, (-1, 4))
    assert dynamic.call("list_inputs")[0].shape == [-1, 4]
    for rows in (ROW, np.tile(ROW, (3, 1)), ROW):
        assert_array_equal(dynamic.infer(rows, rows), [2 * rows])
    with pytest.raises(AdapterError, match="not 1x5"):
        dynamic.infer(*[np.ones((1, 5), np.float32)] * 2)
    assert compiled(tflite.nonzero).infer(np.float32([0, 1, 0, 0, 1, 0]))[0].tolist() == [[1], [4]]
    strings = [b"one", b"", b"long" * 5000]
    assert compiled(tflite.identity, str, [3]).infer(np.array(strings, object))[0].tolist() == strings

    quantized = classic().compile(tflite.add(tmp_path / "q.tflite", dtype=np.int8, scale=0.5, zero_point=3))
    assert [(each.dtype, each.scales) for each in quantized.call("list_outputs")] == [("int8", [(0.5, 3)])]
    named = [(each.name, each.alias) for each in compiled(tflite.signatures).call("list_inputs")]
    assert named == [("left", "add_left:0"), ("right", "add_right:0")]

    total = compiled(tflite.accumulator)
    assert_array_equal(total.infer(ROW, runs=3), [3 * ROW])
    total.call("reset")
    assert_array_equal(total.infer(ROW), [ROW])


@pytest.mark.parametrize("accelerator", ["cpu", "xnnpack"])
@isolated
def test_threads_take_effect(accelerator, tmp_path):
    path = tflite.convolution(tmp_path / "net.tflite", size=64, channels=32)
    opened, started = classic(), []
    for threads in (1, 2):
        before = len(os.listdir("/proc/self/task"))
        compiled = opened.compile(path, accelerator, threads=threads)
        compiled.infer(np.ones((1, 64, 64, 32), np.float32))
        started.append(len(os.listdir("/proc/self/task")) - before)
    assert started[0] == 0 < started[1]


def test_agrees_with_litert_in_bench(nndyno, net):
    results = nndyno.results("bench", net, "--on", "litert", "--on", "tflite", "--on", "tflite:cpu", *ONCE)
    assert [(each["status"], each["in_force"]["accelerator"]) for each in results[1:]] == [
        ("ok", "xnnpack"),
        ("ok", "cpu"),
    ]


def test_cpu_is_refused_when_the_build_delegates_unasked(nndyno, stand_ins, net):
    nndyno.env["CLASSIC_EAGER"] = "1"
    assert "of its own accord" in nndyno("bench", net, "--on", f"{CLASSIC}:cpu", *ONCE, status=3).stdout


def test_the_makers_android_wheel_is_installed_apart(nndyno):
    folder = nndyno("runtimes", "install", "tflite", "--platform", "android-aarch64").stdout.split(" is in ")[1]
    library = (Path(folder.strip()) / "litert_lm/liblitert-lm.so").read_bytes()
    assert library[18] == 183 and b"liblog.so\0" in library  # ELF's number for AArch64, and Android's log
    assert b"TfLiteInterpreterInvoke\0" in library
    listed = [each for each in nndyno.document("runtimes", "list")["runtimes"] if each.get("folder") == folder.strip()]
    assert [(each["architecture"], each["default"]) for each in listed] == [("android-aarch64", False)]
    assert folder in nndyno("runtimes", "install", "litert", "--platform", "android-aarch64").stdout
    assert "give its makers' .aar" in nndyno.refusal(
        "runtimes", "install", "onnxruntime", "--platform", "android-aarch64"
    )


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("tflite:gpu", "has no gpu accelerator"),
        (f"{CLASSIC}:cpu,preference=single", "for the gpu or nnapi accelerator, not cpu"),
        (f"{CLASSIC}:external", "delegate=PATH"),
        (f"{CLASSIC},delegate=absent.so", "absent.so"),
        (f"{CLASSIC}:nnapi", "has no nnapi accelerator"),
        (f"{CLASSIC},delegate={LIBRARY},delegate.refuse=no licence", "no licence"),
    ],
)
def test_refusals_name_their_cause(nndyno, stand_ins, net, target, message):
    done = nndyno("bench", net, "--on", target, *ONCE, status=None)
    assert done.returncode in (2, 3)
    assert message in done.stdout + done.stderr


def test_lists_nnapis_accelerators(nndyno, phone):
    (result,) = nndyno.results("accelerators", "--on", CLASSIC)
    listed = {each["name"]: each["description"] for each in result["offers"]["accelerators"]}
    assert list(listed) == ["xnnpack", "cpu", "gpu", "nnapi", "nnapi/acme-DSP", "nnapi/nnapi-reference"]
    assert listed["nnapi/acme-DSP"] == "a dedicated accelerator, driver 1.3"


@pytest.mark.parametrize(
    ("target", "asked"),
    [
        (":nnapi", {"name": "none", "disallow_cpu": "1", "fp16": "0", "cache": "none", "supported": "0"}),
        (":nnapi,allow_reference", {"name": "none", "disallow_cpu": "0"}),
        (":nnapi/nnapi-reference", {"name": "nnapi-reference", "disallow_cpu": "0"}),
        (
            ":nnapi/acme-DSP,fp16=true,preference=sustained,partitions=7",
            {"name": "acme-DSP", "fp16": "1", "preference": "2", "partitions": "7"},
        ),
        (f":nnapi/own,support_library={LIBRARY}", {"name": "own", "supported": "1"}),
        (":gpu", {"fp16": "0", "priority": "1", "flags": "1"}),
        (
            ":gpu,fp16=true,backend=opengl,preference=sustained",
            {"fp16": "1", "priority": "2", "flags": "5", "preference": "1"},
        ),
        (f",delegate={LIBRARY},delegate.mode=burst", {"mode": "burst"}),
    ],
)
def test_options_reach_the_delegate(nndyno, phone, net, target, asked):
    (result,) = nndyno.results("bench", net, "--on", CLASSIC + target, *ONCE)
    assert result["in_force"]["delegation"] == "full"
    assert asked.items() <= phone().items()


@pytest.mark.parametrize(("accelerator", "asked"), [("gpu", {"flags": "9"}), ("nnapi", {"token": "model"})])
def test_the_cache_folder_reaches_the_delegate(nndyno, phone, net, tmp_path, accelerator, asked):
    nndyno("bench", net, "--on", f"{CLASSIC}:{accelerator}", "--compile-cache", *ONCE, status=None)
    lines = (tmp_path / "delegates.log").read_text().splitlines()
    requests = [dict(pair.split("=", 1) for pair in line.split()) for line in lines]
    assert any(each["cache"].startswith("/") and asked.items() <= each.items() for each in requests)


def test_an_nnapi_that_cannot_forbid_its_reference_needs_leave(nndyno, stand_ins, net, tmp_path):
    (tmp_path / "libneuralnetworks.so").symlink_to(GPU_LIBRARY)  # like Android 9's, it cannot list devices
    run = ("bench", net, "--on", f"{CLASSIC}:nnapi", "--on", f"{CLASSIC}:nnapi,allow_reference", *ONCE)
    refused, allowed = nndyno.results(*run, status=3)
    assert refused["status"] == "unsupported" and "before Android 10" in refused["reason"]
    assert (allowed["status"], allowed["in_force"]["settings"]["allow_reference"]) == ("ok", "true")


def test_opengl_runs_only_on_the_thread_that_compiled(nndyno, stand_ins, net):
    opengl = ("--on", f"tflite@{GPU_LIBRARY}:gpu,backend=opengl")
    nndyno("bench", net, *opengl, *ONCE)
    nndyno("stress", net, *opengl, "--scenario", "infer", "--scenario", "compile", "--duration", "50ms")
    (result,) = nndyno.results("bench", net, *opengl, "--concurrency", 2, "--iterations", 4, status=3)
    assert result["status"] == "unsupported" and "use backend=opencl" in result["reason"]


def test_an_accelerator_that_takes_nothing_is_no_result(nndyno, phone, tmp_path):
    path = tflite.unary(tmp_path / "zeros.tflite", "ZEROS_LIKE")
    (result,) = nndyno.results("bench", path, "--on", f"{CLASSIC}:nnapi", *ONCE, status=3)
    assert result["status"] == "unsupported"
    assert result.get("latency") is None
