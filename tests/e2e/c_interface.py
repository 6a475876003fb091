"""Drives an adapter through adapter.h, for the calls that no command makes.

The runtime is loaded into the caller's process, so a test that does this is `@isolated`.
"""

import ctypes as c
import functools
import importlib.util
import mmap
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.devices import gpu
from tests.e2e.harness import BUILD

PACKAGES = {
    "litert": "ai_edge_litert",
    "onnxruntime": "onnxruntime",
    "openvino": "openvino",
    "executorch": "executorch",
}
DTYPES = [
    "other",
    "float32",
    "float16",
    "bfloat16",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "bool",
    "object",
]
DTYPES += ["complex64", "complex128"]
text, size, i32, i64, pointer = c.c_char_p, c.c_size_t, c.c_int32, c.c_int64, c.c_void_p


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Pair = struct(key=text, value=text)
Tensor = struct(
    struct_size=size, name=text, alias=text, dtype=i32, rank=i32, dims=c.POINTER(i64), dim_names=pointer, bounded=i32,
    axis=i32, scale_count=size, scales=c.POINTER(c.c_float), zero_points=c.POINTER(i64), data=text, data_size=size,
)  # fmt: skip
Load = struct(
    struct_size=size, path=text, bytes=pointer, size=size, format=text, accelerator=text, threads=i32, fp16=i32,
    mmap=i32, options=c.POINTER(Pair), option_count=size, fp32=i32,
)  # fmt: skip
Compile = struct(struct_size=size, inputs=pointer, input_count=size, cache_dir=text, profile=i32, observe=i32)
InForce = struct(
    struct_size=size, accelerator=text, precision=text, delegation=i32, consumes=i32, operators=i64, delegated=i64,
    left=c.POINTER(text), left_count=size, settings=c.POINTER(Pair), setting_count=size,
)  # fmt: skip
Time = struct(struct_size=size, name=text, type=text, ran_on=text, run=i64, start_ns=i64, duration_ns=i64)
OnError = c.CFUNCTYPE(None, pointer, text, c.POINTER(i64))
OnInForce, OnTensor, OnTime = (c.CFUNCTYPE(None, pointer, c.POINTER(kind)) for kind in (InForce, Tensor, Time))
Sink = struct(
    struct_size=size, context=pointer, error=OnError, description=pointer, in_force=OnInForce, tensor=OnTensor,
    time=OnTime,
)  # fmt: skip
CALLS = "open close describe load compile unload in_force list_inputs list_outputs write_inputs run read_outputs"
CALLS += " reset share take_profile read_intermediates"
Table = struct(struct_size=size, version=c.c_uint32, **dict.fromkeys(CALLS.split(), c.CFUNCTYPE(i32)))


class AdapterError(Exception):
    """Its arguments are the message, the kind and the runtime's code."""


def call_undecorated(test, arguments):
    test.__wrapped__(**arguments)


def isolated(test):
    """Runs a test in a process of its own."""

    @functools.wraps(test)
    def wrapper(**arguments):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["pytest", "numpy", "onnx", "ai_edge_litert.schema_py_generated"])
        with ProcessPoolExecutor(1, context) as pool:
            pool.submit(call_undecorated, wrapper, arguments).result()

    return wrapper


def location_of(runtime):
    return Path(importlib.util.find_spec(PACKAGES[runtime]).submodule_search_locations[0])


def unpack_strings(data):
    while data:
        end = 4 + int.from_bytes(data[:4], "little")
        yield data[4:end]
        data = data[end:]


def from_tensor(tensor):
    dtype, shape = DTYPES[tensor.dtype], tensor.dims[: max(tensor.rank, 0)]
    scales = [(tensor.scales[i], tensor.zero_points[i]) for i in range(tensor.scale_count)]
    data = c.string_at(pointer.from_buffer(tensor, Tensor.data.offset).value or 0, tensor.data_size)
    array = None
    if dtype != "other" and (data or 0 in shape):
        array = (
            np.array([*unpack_strings(data)], object) if dtype == "object" else np.frombuffer(data, dtype)
        ).reshape(shape)
    names = {"name": tensor.name.decode(), "alias": tensor.alias.decode()}
    return SimpleNamespace(**names, dtype=dtype, shape=shape, bounded=tensor.bounded, scales=scales, array=array)


def to_tensor(array):
    strings = array.dtype == object
    data = b"".join(len(each).to_bytes(4, "little") + each for each in array.flat) if strings else array.tobytes()
    dims, dtype = (i64 * array.ndim)(*array.shape), DTYPES.index(array.dtype.name)
    return Tensor(c.sizeof(Tensor), b"", b"", dtype, array.ndim, dims, data=data, data_size=len(data))


def from_in_force(given):
    return SimpleNamespace(
        accelerator=given.accelerator.decode(),
        precision=given.precision.decode(),
        delegation=["unknown", "none", "partial", "full"][given.delegation],
        counts=(given.delegated, given.operators),
        run_consumes_inputs=given.consumes,
        left_behind=[each.decode() for each in given.left[: given.left_count]],
        settings={pair.key.decode(): pair.value.decode() for pair in given.settings[: given.setting_count]},
    )


def from_time(time):
    names = {field: getattr(time, field).decode() for field in ("name", "type", "ran_on")}
    return SimpleNamespace(**names, run=time.run, start_ns=time.start_ns, duration_ns=time.duration_ns)


class Handle:
    def __init__(self, table, handle):
        self.table, self.handle = table, handle

    def call(self, name, *arguments):
        """Returns what the adapter sent to the sink."""
        sent = []
        sink = Sink(
            c.sizeof(Sink),
            error=OnError(lambda _, message, code: sent.append((message.decode(), code[0] if code else None))),
            in_force=OnInForce(lambda _, given: sent.append(from_in_force(given[0]))),
            tensor=OnTensor(lambda _, given: sent.append(from_tensor(given[0]))),
            time=OnTime(lambda _, given: sent.append(from_time(given[0]))),
        )
        if status := getattr(self.table, name)(self.handle, *arguments, c.byref(sink)):
            raise AdapterError(sent[-1][0], ["bad_input", "unsupported", "failed"][status - 1], sent[-1][1])
        return sent


class Model(Handle):
    def in_force(self):
        return self.call("in_force")[0]

    def infer(self, *arrays, runs=1):
        tensors = [c.pointer(to_tensor(np.asarray(array))) for array in arrays]
        self.call("write_inputs", (c.POINTER(Tensor) * len(tensors))(*tensors), size(len(tensors)))
        for _ in range(runs):
            self.call("run")
        return [output.array for output in self.call("read_outputs")]

    def share(self):
        other = pointer()
        self.call("share", c.byref(other))
        return Model(self.table, other)


class Runtime(Handle):
    def __init__(self, name, location=None):
        location = location or location_of(name)
        self.gpu = name if isinstance(name, gpu.OnGpu) else None
        if self.gpu:
            os.environ.update(gpu.variables())
        if name == "executorch":  # stands in for the worker's LD_LIBRARY_PATH
            c.CDLL(str(location / "lib/libexecutorch_threadpool.so"))
        entry = c.CDLL(str(BUILD / f"lib/nndyno/adapter-{name}.so")).nndyno_adapter
        entry.restype = c.POINTER(Table)
        super().__init__(entry()[0], pointer())
        Handle(self.table, bytes(location)).call("open", c.byref(self.handle))

    def compile(
        self,
        path,
        accelerator="",
        options=None,
        threads=1,
        fp16=False,
        mapped=True,
        cache=None,
        kind=None,
        fp32=True,
        **record,
    ):
        """In float32, unless `fp16` is set or `fp32` is False. `record` is profile=True or observe=True."""
        if self.gpu and not accelerator:
            accelerator, options = self.gpu.accelerator, self.gpu.options | (options or {})
        with open(path, "rb") as file:
            data = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE)
        pairs = [Pair(key.encode(), str(value).encode()) for key, value in (options or {}).items()]
        kind = kind or ("openvino" if path.suffix == ".xml" else path.suffix[1:])
        load = Load(c.sizeof(Load), bytes(path), c.addressof(c.c_char.from_buffer(data)), len(data), kind.encode())
        load.accelerator, load.threads, load.fp16, load.mmap = accelerator.encode(), threads, fp16, mapped
        load.fp32 = fp32 and not fp16
        load.options, load.option_count = (Pair * len(pairs))(*pairs), len(pairs)
        model = Model(self.table, pointer())
        model.data = data
        self.call("load", c.byref(load), c.byref(model.handle))
        model.call("compile", c.byref(Compile(c.sizeof(Compile), cache_dir=cache and bytes(cache), **record)))
        return model
