"""What adapter.h promises, asked of every adapter through the C interface."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.devices.gpu import OnGpu
from tests.e2e.c_interface import AdapterError, Runtime, isolated
from tests.models import onnx, tflite
from tests.models.cases import PTE, RUNTIMES, model

GPUS = [pytest.param(OnGpu(name), marks=pytest.mark.system, id=f"{name}-gpu") for name in ("litert", "onnxruntime")]
every_runtime = pytest.mark.parametrize("runtime", [*RUNTIMES, *GPUS])
generated_models = pytest.mark.parametrize("runtime", ["litert", "onnxruntime", "openvino", *GPUS])
ROW = np.float32([[1, 2, 3, 4]])


def on_litert_gpu(runtime):
    """It takes fewer models than a CPU does, and must say so."""
    return isinstance(runtime, OnGpu) and runtime == "litert"


def assert_declined(runtime, path):
    with pytest.raises(AdapterError, match="took no part of the model.*'unsupported'"):
        Runtime(runtime).compile(path)


def dense_input(compiled):
    return np.random.default_rng(0).normal(size=compiled.call("list_inputs")[0].shape).astype(np.float32)


@every_runtime
@isolated
def test_describes_and_runs_a_sum(runtime, tmp_path):
    for mapped in (True, False):
        compiled = Runtime(runtime).compile(model(runtime, "add", tmp_path), mapped=mapped)
        tensors = compiled.call("list_inputs") + compiled.call("list_outputs")
        assert [(tensor.dtype, tensor.shape) for tensor in tensors] == [("float32", [1, 4])] * 3
        assert_array_equal(compiled.infer(ROW, 10 * ROW), [11 * ROW])
        assert_array_equal(compiled.infer(ROW, ROW), [2 * ROW])
        assert compiled.in_force().precision == "float32"


@every_runtime
@isolated
def test_refuses_wrong_inputs_and_goes_on(runtime, tmp_path):
    compiled = Runtime(runtime).compile(model(runtime, "add", tmp_path))
    for inputs, reason in [
        ([ROW], "takes 2 inputs"),
        ([ROW, ROW.astype(np.int32)], "float32 1x4, not int32 1x4"),
        ([ROW, np.ones((1, 5), np.float32)], "."),
    ]:
        with pytest.raises(AdapterError, match=reason):
            compiled.infer(*inputs)
    assert_array_equal(compiled.infer(ROW, ROW), [2 * ROW])


@generated_models
@isolated
def test_carries_every_dtype_and_scalars(runtime, tmp_path):
    opened = Runtime(runtime)
    dtypes = [
        "bool",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "float16",
        "float32",
        "float64",
    ]
    for array in [*(np.arange(6).reshape(2, 3).astype(dtype) for dtype in dtypes), np.array(7, np.int32)]:
        path = model(runtime, "identity", tmp_path, array.dtype, array.shape)
        if on_litert_gpu(runtime) and array.itemsize == 8:
            assert_declined(runtime, path)
        else:
            assert_array_equal(opened.compile(path).infer(array, runs=2)[0], array, strict=True)


@generated_models
@isolated
def test_carries_strings_of_any_length(runtime, tmp_path):
    path = model(runtime, "identity", tmp_path, str, [3])
    if on_litert_gpu(runtime):
        return assert_declined(runtime, path)
    compiled = Runtime(runtime).compile(path)
    for strings in ([b"one", b"", "två".encode()], [b"long" * 5000, b"a", b"b"]):
        assert compiled.infer(np.array(strings, object), runs=2)[0].tolist() == strings


@generated_models
@isolated
def test_shapes_may_change_between_runs(runtime, tmp_path):
    compiled = Runtime(runtime).compile(model(runtime, "add", tmp_path, [-1 if runtime == "litert" else "rows", 4]))
    assert compiled.call("list_inputs")[0].shape == [-1, 4]
    for rows in (2, 300, 1):
        array = np.arange(rows * 4, dtype=np.float32).reshape(rows, 4)
        assert_array_equal(compiled.infer(array, array, runs=2)[0], 2 * array, strict=True)


@every_runtime
@isolated
def test_an_outputs_shape_may_depend_on_the_data(runtime, tmp_path):
    path = model(runtime, "nonzero", tmp_path)
    if on_litert_gpu(runtime):
        return assert_declined(runtime, path)
    compiled = Runtime(runtime).compile(path)
    for values in ([0, 2, 0, 3, 4, 0], [0] * 6, [1] * 6):
        assert compiled.infer(np.float32(values))[0].ravel().tolist() == np.flatnonzero(values).tolist()


@every_runtime
@isolated
def test_tells_a_slip_from_an_absent_accelerator(runtime, tmp_path):
    present, absent = {"litert": ("builtin", "npu"), "executorch": ("portable", "coreml")}.get(runtime, ("cpu", "npu"))
    opened, path = Runtime(runtime), model(runtime, "add", tmp_path)
    in_force = opened.compile(path, present.upper()).in_force()
    assert (in_force.accelerator, in_force.delegation) == (present, "full")
    with pytest.raises(AdapterError, match=f"did you mean '{present}'.*bad_input"):
        opened.compile(path, present + "x")
    with pytest.raises(AdapterError, match="accelerator.*unsupported"):
        opened.compile(path, "qnn" if runtime == "onnxruntime" else absent)


@every_runtime
@isolated
def test_names_an_unsupported_operator(runtime, tmp_path):
    if runtime == "executorch":
        path = tmp_path / "unknown.pte"
        path.write_bytes((PTE / "add.pte").read_bytes().replace(b"aten::add", b"::Mystery"))
    elif runtime == "litert":
        path = tflite.unary(tmp_path / "unknown.tflite", "Mystery")
    else:
        path = onnx.unknown_operator(tmp_path / "unknown.onnx")
    with pytest.raises(AdapterError, match="Mystery.*'unsupported'"):
        Runtime(runtime).compile(path)


@every_runtime
@isolated
def test_a_truncated_file_is_bad_input(runtime, tmp_path):
    whole = model(runtime, "dense", tmp_path)
    path = tmp_path / f"cut{whole.suffix}"
    path.write_bytes(whole.read_bytes()[:900])
    with pytest.raises(AdapterError, match="'bad_input'"):
        Runtime(runtime).compile(path)


def cpu_time_by_thread():
    return {task.name: int((task / "schedstat").read_text().split()[0]) for task in Path("/proc/self/task").iterdir()}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("target", ["litert:xnnpack", "litert:builtin", "onnxruntime:cpu", "openvino:cpu"])
@isolated
def test_as_many_threads_work_as_were_asked_for(target, threads, tmp_path):
    runtime, accelerator = target.split(":")
    path = (
        tflite.convolution(tmp_path / "m.tflite", 64, 64)
        if runtime == "litert"
        else onnx.dense(tmp_path / "m.onnx", 512, batch=256)
    )
    compiled = Runtime(runtime).compile(path, accelerator, threads=threads)
    array = dense_input(compiled)
    compiled.infer(array)
    for _ in range(100):  # on a busy machine, one thread of a pool may take all the work for a while
        before = cpu_time_by_thread()
        compiled.infer(array, runs=20)
        spent = [time - before.get(thread, 0) for thread, time in cpu_time_by_thread().items()]
        if (working := sum(time > sum(spent) / 10 for time in spent)) >= threads:
            break
    assert working == threads, spent
    assert compiled.in_force().settings["threads"] == str(threads)


@every_runtime
@isolated
def test_reports_the_precision_that_the_outputs_show(runtime, tmp_path):
    opened, path = Runtime(runtime), model(runtime, "dense", tmp_path)
    full, half = opened.compile(path), opened.compile(path, fp16=True)
    array = dense_input(full)
    rounded = not np.array_equal(full.infer(array), half.infer(array))
    assert half.in_force().precision in (("float16", "bfloat16") if rounded else ("float32",))
    own = opened.compile(path, fp32=False)
    assert (own.in_force().precision == "float32") == np.array_equal(full.infer(array), own.infer(array))


@generated_models
@isolated
def test_a_cached_model_gives_the_same_outputs(runtime, tmp_path):
    opened, path, cache = Runtime(runtime), model(runtime, "dense", tmp_path), tmp_path / "cache"
    cache.mkdir()
    plain, saving = opened.compile(path), opened.compile(path, cache=cache)
    array = dense_input(plain)
    assert_array_equal(saving.infer(array), plain.infer(array))
    saved = {file: file.stat().st_mtime_ns for file in cache.iterdir()}
    assert sum(file.stat().st_size for file in saved) >= 2 * 64 * 64 * 4  # the weights

    cached = opened.compile(path, cache=cache)
    assert_array_equal(cached.infer(array), plain.infer(array))
    assert {file: file.stat().st_mtime_ns for file in cache.iterdir()} == saved
    if on_litert_gpu(runtime):  # it neither maps its cache, nor can be asked
        assert [file.name for file in saved] == ["model_mldrift_program_cache.bin"]
    elif runtime == "litert":  # it maps the cache, and cannot be asked
        assert str(cache) in Path("/proc/self/maps").read_text()
    else:
        assert {("cache", "loaded"), ("property.LOADED_FROM_CACHE", "YES")} & set(cached.in_force().settings.items())


def openvino_accumulator(path):
    import openvino
    from openvino import opset13 as ops

    x = ops.parameter([1, 4], np.float32, name="x")
    state = ops.read_value(ops.constant(np.zeros((1, 4), np.float32)), "state", np.float32, [1, 4])
    total = ops.add(state, x)
    openvino.save_model(openvino.Model([ops.result(total)], [ops.assign(total, "state")], [x]), path, False)
    return path


@pytest.mark.parametrize("runtime", ["litert", "openvino", "executorch"])
@isolated
def test_state_is_carried_until_reset(runtime, tmp_path):
    path = (
        openvino_accumulator(tmp_path / "a.xml") if runtime == "openvino" else model(runtime, "accumulator", tmp_path)
    )
    compiled = Runtime(runtime).compile(path)
    for _ in range(2):
        assert_array_equal(compiled.infer(ROW), [ROW])
        compiled.in_force()  # which may run a copy of the model
        assert_array_equal(compiled.infer(2 * ROW), [3 * ROW])
        compiled.call("reset")


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino", GPUS[1]])
@isolated
def test_shared_handles_keep_their_own_tensors(runtime, tmp_path):
    compiled = Runtime(runtime).compile(model(runtime, "add", tmp_path))

    def work(handle, scale):
        for _ in range(50):
            assert_array_equal(handle.infer(scale * ROW, ROW), [(scale + 1) * ROW])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [compiled, compiled.share(), compiled.share()], [1, 2, 3]))


@pytest.mark.parametrize(
    ("runtime", "multiplies", "ran_on"),
    [
        ("litert", "Fully Connected", "xnnpack"),
        ("onnxruntime", "MatMul", "cpu"),
        ("openvino", "FullyConnected", "cpu"),
        ("executorch", "aten::addmm", "portable"),
    ],
)
@isolated
def test_times_each_operator_in_each_run(runtime, multiplies, ran_on, tmp_path):
    compiled = Runtime(runtime).compile(model(runtime, "dense", tmp_path, width=512, batch=16), profile=True)
    compiled.infer(dense_input(compiled), runs=3)
    products = [time for time in compiled.call("take_profile") if time.type.startswith(multiplies)]
    assert [time.run for time in products] == [0, 0, 1, 1, 2, 2]
    assert len({time.name for time in products}) == 2
    assert all(time.ran_on == ran_on and time.duration_ns > 0 for time in products)
