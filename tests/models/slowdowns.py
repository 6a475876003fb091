"""Ways to slow one layer of a model. Each edits the file at `path`, and returns it."""

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import numpy_helper
from onnxruntime import quantization

from tests.models import tflite
from tests.models.onnx import node


def inserted(path, tensor, nodes_from, **constants):
    """Puts nodes_from(source, target) between a tensor and all that read it."""
    model = onnx.load(path)
    nodes = list(model.graph.node)
    (at,) = (i for i, each in enumerate(nodes) if tensor in each.output)
    for each in nodes:
        each.input[:] = [f"{tensor}.after" if name == tensor else name for name in each.input]
    nodes[at + 1 : at + 1] = nodes_from(tensor, f"{tensor}.after")
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
    onnx.save(model, path)
    return path


def with_conversions(path, tensor, times):
    """The tensor goes to 8 bits and back, so many times."""

    def trips(source, target):
        ends = [source, *(f"trip_{i}" for i in range(1, times)), target]
        for i in range(times):
            parts = [f"{name}_{i}" for name in ("bytes", "step", "zero")]
            yield node("DynamicQuantizeLinear", [ends[i]], parts, f"{tensor}.down_{i}")
            yield node("DequantizeLinear", parts, [ends[i + 1]], f"{tensor}.up_{i}")

    return inserted(path, tensor, trips)


def with_stored_bytes(path, weights):
    """The weights are stored in 8 bits, and the operator that reads them stays in float."""
    model = onnx.load(path)
    (stored,) = (each for each in model.graph.initializer if each.name == weights)
    array = numpy_helper.to_array(stored)
    step = np.float32(np.abs(array).max() / 127)
    stored.CopyFrom(numpy_helper.from_array(np.round(array / step).astype(np.int8), "bytes"))
    model.graph.initializer.append(numpy_helper.from_array(np.asarray(step), "step"))
    model.graph.node.insert(0, node("DequantizeLinear", ["bytes", "step"], [weights], f"{weights}.up"))
    onnx.save(model, path)
    return path


def with_conv_integer(path, layer):
    quantization.quantize_dynamic(path, path, nodes_to_quantize=[layer])
    return path


def with_exposed(path, tensor):
    """The tensor is an output too, so nothing can be fused across it."""
    model = onnx.load(path)
    model.graph.output.append(onnx.helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, None))
    onnx.save(model, path)
    return path


def with_computed_bias(path, output):
    """The TFLite convolution with that output gets its bias from an operator, so XNNPACK does not take it."""
    model = tflite.Model()
    model.model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    (graph,) = model.model.subgraphs
    model.tensors, model.codes = graph.tensors, [None] * len(model.model.operatorCodes)
    (convolution,) = (each for each in graph.operators if graph.tensors[each.outputs[0]].name == output.encode())
    image, weights, bias = convolution.inputs
    computed = model.tensor(f"{output}.zeros", list(graph.tensors[bias].shape))
    model.operator("ZEROS_LIKE", [bias], [computed])
    convolution.inputs = [image, weights, computed]
    graph.operators.insert(graph.operators.index(convolution), model.operators[0])
    return model.save(path)
