"""What runtimes do unless they are told not to."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import pytest
from onnx import TensorProto, helper, numpy_helper, save

from tests.e2e.c_interface import Runtime, isolated
from tests.e2e.harness import ONCE
from tests.models import onnx, quantized, tflite
from tests.models.cases import PTE
from tests.models.onnx import node, value


@pytest.mark.parametrize("runtime", ["litert", "executorch", "onnxruntime", "openvino"])
def test_a_run_writes_nothing_outside_our_cache(nndyno, tmp_path, runtime):
    others = {"litert": tflite.dense(tmp_path / "net.tflite"), "executorch": PTE / "dense_xnnpack.pte"}
    model = others.get(runtime, onnx.dense(tmp_path / "net.onnx"))
    cache = os.environ.get("NNDYNO_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nndyno"
    nndyno("runtimes", "install", runtime)
    nndyno.folder = tmp_path / "empty"
    nndyno.folder.mkdir()
    # Nothing else is passed on: ONNX Runtime also keeps quiet where variables tell it that it runs in CI.
    nndyno.env = {"NNDYNO_HOME": str(cache), "HOME": str(nndyno.folder), "TMPDIR": str(nndyno.folder)}
    nndyno("bench", model, "--on", runtime, *ONCE)
    nndyno("stress", model, "--on", runtime, "--in-process", "--duration", "50ms")
    assert not list(nndyno.folder.rglob("*"))


SIDE = 128
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.integers(-8, 8, (SIDE, SIDE))
SCALES = RANDOM.uniform(0.01, 0.02, (SIDE // 32, SIDE)).astype(np.float32)
X = RANDOM.normal(size=(4, SIDE)).astype(np.float32)


def product(path, accuracy_level=None):
    """x times 4-bit weights: in standard operators, or in a MatMulNBits of that level."""
    if accuracy_level is None:
        nodes = [node("DequantizeLinear", ["w", "s"], ["d"], axis=0, block_size=32), node("MatMul", ["x", "d"], ["y"])]
        weights = helper.make_tensor("w", TensorProto.INT4, WEIGHTS.shape, WEIGHTS.ravel().tolist())
        scales = SCALES
    else:
        sizes = {"K": SIDE, "N": SIDE, "bits": 4, "block_size": 32, "accuracy_level": accuracy_level}
        nodes = [node("MatMulNBits", ["x", "w", "s"], ["y"], domain="com.microsoft", **sizes)]
        nibbles = (WEIGHTS.T + 8).astype(np.uint8)
        weights = numpy_helper.from_array((nibbles[:, ::2] | nibbles[:, 1::2] << 4).reshape(SIDE, -1, 16), "w")
        scales = SCALES.T
    x, y = (value(name, np.float32, X.shape) for name in "xy")
    graph = helper.make_graph(nodes, "product", [x], [y], [weights, numpy_helper.from_array(scales, "s")])
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path


@isolated
def test_with_fp32_activations_beside_integer_weights_stay_floats(tmp_path):
    def error(runtime, path, **options):
        (y,) = runtime.compile(path, options=options).infer(X)
        return np.abs(y - X @ (WEIGHTS * np.repeat(SCALES, 32, axis=0))).max()

    onnxruntime, openvino = Runtime("onnxruntime"), Runtime("openvino")
    plain, asks = product(tmp_path / "plain.onnx"), product(tmp_path / "asks.onnx", 4)
    assert max(error(onnxruntime, plain), error(openvino, plain), error(openvino, asks)) < 1e-4
    assert error(onnxruntime, plain, **{"session.qdq_matmulnbits_accuracy_level": 4}) > 1e-3
    assert error(onnxruntime, asks) > 1e-3
    # Only a CPU with VNNI would show these in its outputs.
    settings = openvino.compile(plain).in_force().settings
    assert (settings["property.DYNAMIC_QUANTIZATION_GROUP_SIZE"], settings["property.KV_CACHE_PRECISION"]) == (
        "0",
        "f32",
    )


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
@pytest.mark.parametrize("kind", ["floats", "fused", "asks"])
def test_a_bare_target_gives_the_bits_of_a_default_session(nndyno, tmp_path, runtime, kind):
    path = tmp_path / "net.onnx"
    onnx.dense(path, SIDE, batch=len(X)) if kind == "floats" else product(path, 4 if kind == "asks" else None)
    np.save(tmp_path / "x.npy", X)
    (result,) = nndyno.results("bench", path, "--on", runtime, "--input", "x.npy", "--save-outputs", "out", *ONCE)
    if runtime == "openvino":
        compiled = openvino.Core().compile_model(path, "CPU")
        expected = compiled(X)[0]
        floats = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}
        own = floats[compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()]
    else:
        (expected,), own = onnxruntime.InferenceSession(path).run(None, {"x": X}), "float32"
    np.testing.assert_array_equal(np.load(tmp_path / "out/0/0.npy"), expected)
    in_force = result["in_force"]
    assert in_force["precision"] == (own if kind == "floats" else "int8")
    assert in_force["settings"].get("float_precision", in_force["precision"]) == own


def test_the_precision_is_true_for_quantised_files(nndyno, tmp_path):
    def precisions(model, *targets):
        results = nndyno.results("bench", model, *(word for each in targets for word in ("--on", each)), *ONCE)
        return [each["in_force"]["precision"] for each in results]

    exact = ("onnxruntime,fp32", "openvino,fp32")
    lowering = (
        "onnxruntime,fp32,session.qdq_matmulnbits_accuracy_level=4",
        "openvino,fp32,property.DYNAMIC_QUANTIZATION_GROUP_SIZE=32",
    )
    plain, asks = product(tmp_path / "plain.onnx"), product(tmp_path / "asks.onnx", 4)
    assert precisions(plain, *exact, *lowering) == ["float32", "float32", "int8", "int8"]
    assert precisions(plain, "onnxruntime,optimization=basic") == ["float32"]
    floats = onnx.dense(tmp_path / "floats.onnx")
    assert precisions(floats, *lowering) == ["float32", "float32"]
    assert precisions(asks, *exact) == ["int8", "float32"]
    assert precisions(onnx.as_ort(asks, tmp_path / "asks.ort"), "onnxruntime") == ["int8"]
    assert precisions(product(tmp_path / "exact.onnx", 0), "onnxruntime") == ["float32"]
    quantized.quantize("dynamic", floats, tmp_path / "dynamic.onnx", [])
    assert precisions("dynamic.onnx", "onnxruntime", *exact) == ["int8"] * 3


@isolated
def test_an_output_that_changes_shape_costs_no_second_run(tmp_path):
    nodes = [
        node("RandomNormalLike", ["x"], ["noise"], seed=1.0),
        node("Relu", ["noise"], ["some"]),
        node("NonZero", ["some"], ["y"]),
    ]
    path = onnx.build(tmp_path / "net.onnx", nodes, [value("x", np.float32, [999])], [value("y", np.int64, [1, "n"])])
    compiled = Runtime("onnxruntime").compile(path, profile=True)
    compiled.infer(np.zeros(999, np.float32))
    sizes = set()
    for _ in range(5):
        compiled.call("run")
        sizes.add(tuple(compiled.call("read_outputs")[0].shape))
    assert len(sizes) > 1
    assert [time.type for time in compiled.call("take_profile")].count("RandomNormalLike") == 6


def test_the_option_that_the_denormal_warning_names_flushes_them(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [1, 4]) for name in "xy")
    onnx.build(tmp_path / "tiny.onnx", [onnx.node("Mul", ["x", "w"], ["y"])], [x], [y], {"w": np.float32([1e-40] * 4)})
    for folder, target in {"kept": "onnxruntime", "flushed": "onnxruntime,session.set_denormal_as_zero=1"}.items():
        nndyno("bench", "tiny.onnx", "--on", target, "--fill", 1, "--save-outputs", folder, *ONCE)
    assert np.load(tmp_path / "kept/0/0.npy").all() and not np.load(tmp_path / "flushed/0/0.npy").any()


def test_openvino_leaves_a_dynamic_model_dynamic_unless_asked(nndyno, tmp_path):
    model = onnx.dense(tmp_path / "net.onnx", batch="batch")
    results = nndyno.results("bench", model, "--on", "openvino", "--on", "openvino,reshape", "--dim", "batch=2", *ONCE)
    assert [each["samples"]["fixed_shapes"] for each in results] == [False, True]


def test_onnxruntime_takes_the_inputs_sizes_when_asked(nndyno, tmp_path):
    """With its size known, the runtime folds the Shape operator away."""
    x, y = onnx.value("x", np.float32, ["batch", 4]), onnx.value("y", np.float32, ["batch", 4])
    nodes = [onnx.node("Shape", ["x"], ["shape"]), onnx.node("Cast", ["shape"], ["sizes"], to=1)]
    nodes += [onnx.node("ReduceSum", ["sizes"], ["sum"]), onnx.node("Add", ["x", "sum"], ["y"])]
    model = onnx.build(tmp_path / "net.onnx", nodes, [x], [y], {})
    targets = ("--on", "onnxruntime", "--on", "onnxruntime,reshape", "--dim", "batch=3")
    left, fixed = nndyno.results("bench", model, *targets, "--fill", 1, "--save-outputs", "out", *ONCE)
    assert [each["samples"]["fixed_shapes"] for each in (left, fixed)] == [False, True]
    assert np.load(tmp_path / "out/1/0.npy").tolist() == [[8] * 4] * 3
    scope = {"path": str(model)}
    exec(fixed["in_force"]["code"], scope)
    assert scope["session"].get_inputs()[0].shape == [3, 4]
    profiles = [nndyno("profile", model, "--on", on, "--dim", "batch=3").stdout for on in targets[1:4:2]]
    assert ["ReduceSum" in each for each in profiles] == [True, False]
    nndyno("stress", model, *targets[2:], "--duration", "100ms")


def test_tensorrt_without_its_library_names_the_release_to_install(nndyno, tmp_path, any_model):
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
    (tmp_path / "build").mkdir()
    shutil.copy(library, tmp_path / "build")
    (tmp_path / "build/libonnxruntime_providers_tensorrt.so").write_bytes(b"\0libnvinfer.so.97\0")
    (result,) = nndyno.results("bench", any_model, "--on", f"onnxruntime@build/{library.name}:tensorrt", status=3)
    assert result["status"] == "unsupported" and "'tensorrt==97.*'" in result["reason"]
