"""Small ONNX models for the tests. Each builder writes `path` and returns it."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

node = helper.make_node


def value(name, dtype, shape):
    """An input or output. A dimension is a number, a name, or None."""
    dtype = np.dtype(object if dtype is str else dtype)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def build(path, nodes, inputs, outputs, constants=None, opset=17, external_data=False):
    """`constants` maps names to arrays. With `external_data` they go to PATH.data."""
    initializers = [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, path.stem, inputs, outputs, initializers)
    domains = sorted({each.domain for each in nodes} - {""})
    opsets = [helper.make_opsetid("", opset)] + [helper.make_opsetid(domain, 1) for domain in domains]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    onnx.save(model, path, save_as_external_data=external_data, location=f"{path.name}.data", size_threshold=0)
    return path


def add(path, shape=(1, 4), dtype=np.float32):
    """sum = a + b"""
    inputs = [value("a", dtype, shape), value("b", dtype, shape)]
    return build(path, [node("Add", ["a", "b"], ["sum"], "add")], inputs, [value("sum", dtype, shape)])


def identity(path, dtype, shape):
    """y = x"""
    return build(path, [node("Identity", ["x"], ["y"])], [value("x", dtype, shape)], [value("y", dtype, shape)])


def dense(path, width=64, layers=2, batch=1, seed=0, external_data=False):
    """y = `layers` of MatMul and Relu on x, with seeded weights."""
    random = np.random.default_rng(seed)
    names = ["x", *(f"hidden_{i}" for i in range(layers - 1)), "y"]
    nodes, constants = [], {}
    for i in range(layers):
        constants[f"weights_{i}"] = random.normal(0, (2 / width) ** 0.5, (width, width)).astype(np.float32)
        nodes.append(node("MatMul", [names[i], f"weights_{i}"], [f"product_{i}"], f"matmul_{i}"))
        nodes.append(node("Relu", [f"product_{i}"], [names[i + 1]], f"relu_{i}"))
    x, y = (value(name, np.float32, [batch, width]) for name in "xy")
    return build(path, nodes, [x], [y], constants, external_data=external_data)


def nonzero(path, size=6):
    """The indices of x's non-zero elements: an output whose shape depends on the data."""
    outputs = [value("indices", np.int64, [1, None])]
    return build(path, [node("NonZero", ["x"], ["indices"])], [value("x", np.float32, [size])], outputs)


def unknown_operator(path):
    """Needs the operator Mystery, which no runtime has."""
    nodes = [node("Mystery", ["x"], ["y"], domain="example")]
    return build(path, nodes, [value("x", np.float32, [4])], [value("y", np.float32, [4])])


def as_ort(model, path):
    """The same model in ONNX Runtime's own format."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    options.add_session_config_entry("session.save_model_format", "ORT")
    onnxruntime.InferenceSession(model, options)
    return path
