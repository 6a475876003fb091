"""What is particular to one runtime. Runtimes ignore options in silence, so each must be seen to take effect."""

import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.e2e.c_interface import AdapterError, Runtime, isolated, location_of
from tests.models import onnx, tflite
from tests.models.cases import PTE, exported_cases


def profiled_types(compiled, *inputs):
    compiled.infer(*inputs)
    return [time.type for time in compiled.call("take_profile")]


@isolated
def test_litert_kernels_differ(tmp_path):
    litert, path = Runtime("litert"), tflite.unary(tmp_path / "logistic.tflite", "LOGISTIC", shape=(1, 999))
    x = np.random.default_rng(0).normal(size=(1, 999)).astype(np.float32)
    builtin, reference = (litert.compile(path, kernels, profile=True) for kernels in ("builtin", "reference"))
    assert profiled_types(builtin, x) == profiled_types(reference, x) == ["LOGISTIC"]
    # Only the built-in kernel approximates.
    assert 0 < np.abs(builtin.infer(x)[0] - reference.infer(x)[0]).max() < 1e-4


@isolated
def test_litert_names_what_xnnpack_left(tmp_path):
    litert = Runtime("litert")
    part = litert.compile(tflite.dense(tmp_path / "part.tflite", then="ZEROS_LIKE")).in_force()
    assert (part.accelerator, part.delegation, part.counts) == ("xnnpack", "partial", (2, 3))
    assert part.left_behind == ["ZEROS_LIKE"]
    none = litert.compile(tflite.unary(tmp_path / "none.tflite", "ZEROS_LIKE")).in_force()
    assert (none.accelerator, none.delegation, none.counts) == ("builtin", "none", (0, 1))


@isolated
def test_litert_signatures_and_quantisation(tmp_path):
    litert, path = Runtime("litert"), tflite.signatures(tmp_path / "two.tflite")
    right, left = np.float32([1, 2]), np.float32([5, 5])
    assert_array_equal(litert.compile(path).infer(right, left), [[6, 7]])
    subtract = litert.compile(path, options={"signature": "subtract"})
    names = [(tensor.name, tensor.alias) for tensor in subtract.call("list_inputs")]
    assert names == [("right", "subtract_right:0"), ("left", "subtract_left:0")]
    assert_array_equal(subtract.infer(right, left), [[4, 3]])
    assert subtract.in_force().counts == (1, 1)
    with pytest.raises(AdapterError, match="did you mean 'subtract'"):
        litert.compile(path, options={"signature": "subtrac"})

    quantised = litert.compile(tflite.add(tmp_path / "int8.tflite", dtype=np.int8, scale=0.5, zero_point=-3))
    assert quantised.call("list_outputs")[0].scales == [(0.5, -3)]


@isolated
def test_litert_returns_data_dependent_outputs_of_dynamic_inputs(tmp_path):
    built = tflite.Model()
    x, rows = built.tensor("x", (-1,)), built.tensor("rows", (-1, 1), np.int64)
    flat = built.tensor("flat", (-1,), np.int64)
    built.operator("WHERE", [x], [rows])
    built.operator("RESHAPE", [rows, built.constant("shape", np.int32([-1]))], [flat])
    compiled = Runtime("litert").compile(built.finish({"x": x}, {"flat": flat}, "find").save(tmp_path / "m.tflite"))
    for values in ([0, 1, 0, 1], [1] * 9):
        assert_array_equal(compiled.infer(np.float32(values))[0], np.flatnonzero(values))


@isolated
def test_litert_never_runs_an_absent_npu_on_the_cpu(tmp_path):
    plugin = tmp_path / "libLiteRtDispatch_Broken.so"
    plugin.write_bytes(b"no library")
    with pytest.raises(AdapterError, match="npu accelerator is absent.*'unsupported'"):
        Runtime("litert").compile(tflite.add(tmp_path / "add.tflite"), options={"plugin": plugin})


@isolated
def test_litert_takes_vendors_options_only_for_an_npu(tmp_path):
    path, runtime = tflite.add(tmp_path / "add.tflite"), Runtime("litert")
    with pytest.raises(AdapterError, match="for the npu accelerator, not xnnpack.*'bad_input'"):
        runtime.compile(path, options={"vendor.qualcomm.htp_performance_mode": 2})
    with pytest.raises(AdapterError, match="vendor.VENDOR.OPTION.*'bad_input'"):
        runtime.compile(path, options={"plugin": tmp_path, "vendor.htp_performance_mode": 2})


@isolated
def test_onnxruntime_optimization_and_session_keys(tmp_path):
    nodes = [onnx.node("Gemm", ["x", "w"], ["product"]), onnx.node("Relu", ["product"], ["y"])]
    x, y = (onnx.value(name, np.float32, [1, 2]) for name in "xy")
    path = onnx.build(tmp_path / "fusable.onnx", nodes, [x], [y], {"w": np.eye(2, dtype=np.float32)})
    runtime = Runtime("onnxruntime")
    for options, types in [
        ({}, ["FusedGemm"]),
        ({"optimization": "none"}, ["Gemm", "Relu"]),
        ({"optimization.disable_specified_optimizers": "GemmActivationFusion"}, ["Gemm", "Relu"]),
    ]:
        assert profiled_types(runtime.compile(path, options=options, profile=True), np.float32([[1, 2]])) == types
    for options, reason in [
        ({"session.disable_prepackin": 1}, "did you mean 'session.disable_prepacking'"),
        ({"optimization": "al"}, "did you mean 'all'"),
        ({"provider.device_id": 0}, "cpu provider has no option"),
        ({"custom_ops": path}, "Failed to load library"),
    ]:
        with pytest.raises(AdapterError, match=reason):
            runtime.compile(path, options=options)


@pytest.mark.parametrize(
    ("runtime", "options", "bits"),
    [
        ("onnxruntime", {}, 2),
        ("onnxruntime", {"denormals": "false"}, 0),
        ("openvino", {"property.CPU_DENORMALS_OPTIMIZATION": "NO"}, 2),
        ("openvino", {"property.cpu_denormals_optimization": "YES"}, 0),
    ],
)
@isolated
def test_denormals_are_flushed_on_request(runtime, options, bits, tmp_path):
    smallest = np.ones((1, 4), np.uint32).view(np.float32)
    compiled = Runtime(runtime).compile(onnx.add(tmp_path / "add.onnx"), options=options)
    assert_array_equal(compiled.infer(smallest, smallest)[0].view(np.uint32), bits)


@pytest.mark.parametrize("arena", [True, False])
@isolated
def test_onnxruntime_arena_keeps_memory(arena, tmp_path):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    nodes = [onnx.node("Expand", ["x", "size"], ["large"]), onnx.node("ReduceMax", ["large"], ["y"])]
    x, y = (onnx.value(name, np.float32, [1]) for name in "xy")
    path = onnx.build(tmp_path / "large.onnx", nodes, [x], [y], {"size": np.int64([2**24])})
    compiled = Runtime("onnxruntime").compile(path, options={"arena": arena})
    before = resident()
    compiled.infer(np.float32([1]))
    assert (resident() - before > 2**25) == arena


@isolated
def test_onnxruntime_threads_sleep_unless_they_spin(tmp_path):
    runtime, path = Runtime("onnxruntime"), onnx.dense(tmp_path / "dense.onnx", width=256, batch=64)

    def sleeps(spinning):
        compiled = runtime.compile(path, options={"spinning": spinning}, threads=2)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        compiled.infer(np.ones((64, 256), np.float32), runs=300)
        return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before

    assert sleeps(False) > 2 * sleeps(True)


@pytest.mark.parametrize("mapped", [True, False])
@isolated
def test_files_of_weights_are_mapped_on_request(mapped, tmp_path):
    import openvino

    openvino.save_model(openvino.Core().read_model(onnx.dense(tmp_path / "dense.onnx")), tmp_path / "dense.xml", False)
    for runtime, path, suffix in [
        ("openvino", tmp_path / "dense.xml", ".bin"),
        ("executorch", PTE / "external.pte", ".ptd"),
    ]:
        Runtime(runtime).compile(path, mapped=mapped)
        assert (str(path.with_suffix(suffix)) in Path("/proc/self/maps").read_text()) == mapped


@isolated
def test_onnxruntime_reports_a_provider_that_took_nothing(tmp_path):
    in_force = Runtime("onnxruntime").compile(onnx.add(tmp_path / "add.onnx"), "AzureExecutionProvider").in_force()
    assert (in_force.accelerator, in_force.delegation, in_force.left_behind) == ("cpu", "none", ["Add"])


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
@isolated
def test_external_data_is_found_beside_the_model(runtime, tmp_path):
    opened, x = Runtime(runtime), np.ones((1, 64), np.float32)
    expected = opened.compile(onnx.dense(tmp_path / "whole.onnx")).infer(x)
    path = onnx.dense(tmp_path / "split.onnx", external_data=True)
    assert path.stat().st_size < 1000
    for mapped in (True, False):
        assert_array_equal(opened.compile(path, mapped=mapped).infer(x), expected)


@isolated
def test_openvino_reads_tflite_by_any_name_and_checks_properties(tmp_path):
    runtime, row = Runtime("openvino"), np.ones((1, 4), np.float32)
    compiled = runtime.compile(tflite.add(tmp_path / "add.bin"), kind="tflite")
    assert_array_equal(compiled.infer(row, row), [2 * row])
    path = onnx.add(tmp_path / "add.onnx")
    assert runtime.compile(path, "auto").in_force().settings["property.EXECUTION_DEVICES"] == "CPU"
    with pytest.raises(AdapterError, match="did you mean 'NUM_STREAMS'"):
        runtime.compile(path, options={"property.num_stream": 2})
    with pytest.raises(AdapterError, match="Cannot load library"):
        runtime.compile(path, options={"custom_ops": path})


@isolated
def test_openvino_keeps_an_operator_whose_mean_falls_below_a_microsecond(tmp_path):
    """OpenVINO then calls it "not run". Only the first run, with its cold caches, takes longer."""
    x, y = (onnx.value(name, np.float32, [1]) for name in "xy")
    path = onnx.build(tmp_path / "net.onnx", [onnx.node("Abs", ["x"], ["y"])], [x], [y])
    compiled = Runtime("openvino").compile(path, profile=True)
    compiled.infer(np.float32([1]))
    compiled.infer(np.float32([1]), runs=2000)
    assert [time.run for time in compiled.call("take_profile")] == list(range(2001))


@isolated
def test_executorch_gives_what_its_python_api_gave():
    runtime = Runtime("executorch")
    for case, (inputs, expected) in exported_cases().items():
        name, method = case.split(":")
        outputs = runtime.compile(PTE / f"{name}.pte", options={"method": method}).infer(*inputs)
        for output, wanted in zip(outputs, expected, strict=True):
            # Another CPU gets other kernels than the one that recorded them.
            np.testing.assert_allclose(output, wanted, atol=1e-6, err_msg=case, strict=True)


@isolated
def test_executorch_delegation_and_bounds():
    runtime = Runtime("executorch")
    for name, asked, expected in [
        ("dense_xnnpack", "", ("xnnpack", "full", [])),
        ("partial_xnnpack", "xnnpack", ("xnnpack", "partial", ["aten::cumsum.out"])),
        ("add", "", ("portable", "none", ["aten::add.out"])),
        ("add", "xnnpack", ("portable", "none", ["aten::add.out"])),
        ("dense_xnnpack", "portable", ("xnnpack", "none", ["XnnpackBackend"])),
    ]:
        in_force = runtime.compile(PTE / f"{name}.pte", asked).in_force()
        assert (in_force.accelerator, in_force.delegation, in_force.left_behind) == expected
    assert runtime.compile(PTE / "add.pte").in_force().run_consumes_inputs
    assert not runtime.compile(PTE / "unplanned.pte").in_force().run_consumes_inputs

    bounded = runtime.compile(PTE / "bounded.pte")
    assert [(tensor.shape, tensor.bounded) for tensor in bounded.call("list_inputs")] == [([8, 2], True)]
    with pytest.raises(AdapterError, match="at most 8x2, not 9x2"):
        bounded.infer(np.ones((9, 2), np.float32))


@isolated
def test_executorch_names_what_is_missing(tmp_path):
    runtime = Runtime("executorch")
    foreign = tmp_path / "foreign.pte"
    foreign.write_bytes((PTE / "dense_xnnpack.pte").read_bytes().replace(b"XnnpackBackend", b"MysteryBackend"))
    with pytest.raises(AdapterError, match="needs the Mystery backend.* it has: .*Xnnpack.*'unsupported', 32"):
        runtime.compile(foreign)
    with pytest.raises(AdapterError, match="did you mean 'subtract'"):
        runtime.compile(PTE / "methods.pte", options={"method": "subtrac"})

    alone = Path(shutil.copy(PTE / "external.pte", tmp_path))
    with pytest.raises(AdapterError, match="give weights=FILE"):
        runtime.compile(alone)
    inputs, outputs = exported_cases()["external:forward"]
    compiled = runtime.compile(alone, options={"weights": PTE / "external.ptd"})
    np.testing.assert_allclose(compiled.infer(*inputs), outputs, atol=1e-6)


@isolated
def test_executorch_refuses_another_release(tmp_path):
    (tmp_path / "executorch-0.9.0.dist-info").mkdir()
    (tmp_path / "executorch").mkdir()
    (tmp_path / "executorch/lib").symlink_to(location_of("executorch") / "lib")
    with pytest.raises(AdapterError, match="fits only executorch 1.*not 0.9.0"):
        Runtime("executorch", tmp_path / "executorch")


@pytest.mark.parametrize("threads", [1, 3])
@isolated
def test_executorch_sizes_its_pool(threads):
    before = len(list(Path("/proc/self/task").iterdir()))
    compiled = Runtime("executorch").compile(PTE / "dense_xnnpack.pte", threads=threads)
    assert compiled.in_force().settings["threads"] == str(threads)
    assert len(list(Path("/proc/self/task").iterdir())) - before == threads - 1


@isolated
def test_executorch_shows_results_between_instructions():
    (x,), (y,) = exported_cases()["partial_xnnpack:forward"]
    compiled = Runtime("executorch").compile(PTE / "partial_xnnpack.pte", observe=True)
    compiled.infer(-x)
    compiled.infer(x)
    linear, total = compiled.call("read_intermediates")
    assert (linear.alias, total.alias) == ("XnnpackBackend", "aten::cumsum.out")
    np.testing.assert_allclose(linear.array.cumsum(1), y, atol=1e-6)
    np.testing.assert_allclose(total.array, y, atol=1e-6)
