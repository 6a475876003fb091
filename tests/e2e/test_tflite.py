"""The adapter for TensorFlow Lite's classic C API, on the real interpreter of tests/adapters/classic_tflite.cpp."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.e2e.c_interface import AdapterError, Runtime, isolated
from tests.e2e.harness import BUILD, ONCE
from tests.models import tflite
from tests.models.cases import python_outputs

LIBRARY = BUILD / "tests/classic/libtensorflowlite_c.so"
CLASSIC = f"tflite@{LIBRARY}"
ROW = np.float32([[1, 2, 3, 4]])


def classic():
    return Runtime("tflite", LIBRARY.parent)


@pytest.fixture
def net(tmp_path):
    return tflite.dense(tmp_path / "net.tflite")


@pytest.fixture
def phone(nndyno, tmp_path):
    """Gives the device an NNAPI. Returns a function that reads what the last delegate was asked for."""
    (tmp_path / "libneuralnetworks.so").symlink_to(LIBRARY)
    log = tmp_path / "delegates.log"
    nndyno.env |= {"LD_LIBRARY_PATH": str(tmp_path), "DELEGATE_LOG": str(log)}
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
    in_force = classic().compile(tflite.dense(tmp_path / "net.tflite", then="SIN"), "xnnpack").in_force()
    assert (in_force.delegation, in_force.counts, in_force.left_behind) == ("partial", (2, 3), ["SIN"])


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
    results = nndyno.results("bench", net, "--on", "litert", "--on", CLASSIC, "--on", f"{CLASSIC}:cpu", *ONCE)
    assert [(each["status"], each["in_force"]["accelerator"]) for each in results[1:]] == [
        ("ok", "xnnpack"),
        ("ok", "cpu"),
    ]


def test_cpu_is_refused_when_the_build_delegates_unasked(nndyno, net):
    nndyno.env["CLASSIC_EAGER"] = "1"
    assert "of its own accord" in nndyno("bench", net, "--on", f"{CLASSIC}:cpu", *ONCE, status=3).stdout


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("tflite", "tflite@PATH"),
        (f"{CLASSIC}:cpu,preference=single", "for the gpu or nnapi accelerator, not cpu"),
        (f"{CLASSIC}:external", "delegate=PATH"),
        (f"{CLASSIC},delegate=absent.so", "absent.so"),
        (f"{CLASSIC}:nnapi", "has no nnapi accelerator"),
        (f"{CLASSIC},delegate={LIBRARY},delegate.refuse=no licence", "no licence"),
    ],
)
def test_refusals_name_their_cause(nndyno, net, target, message):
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


@isolated
def test_the_cache_folder_reaches_the_delegate(tmp_path):
    os.environ["DELEGATE_LOG"] = str(log := tmp_path / "log")
    path = tflite.dense(tmp_path / "net.tflite")
    classic().compile(path, "gpu", cache=tmp_path)
    classic().compile(path, "nnapi", {"support_library": LIBRARY}, cache=tmp_path)
    gpu, nnapi = log.read_text().splitlines()
    assert f"flags=9 preference=0 partitions=1 cache={tmp_path}" in gpu
    assert f"cache={tmp_path} token=model" in nnapi


def test_an_accelerator_that_takes_nothing_is_no_result(nndyno, phone, tmp_path):
    path = tflite.unary(tmp_path / "sine.tflite", "SIN")
    (result,) = nndyno.results("bench", path, "--on", f"{CLASSIC}:nnapi", *ONCE, status=3)
    assert result["status"] == "unsupported"
    assert result.get("latency") is None
