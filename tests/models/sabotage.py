"""Kinds of damage that can be done to any ONNX model, by adding nodes after its first output."""

import numpy as np
import onnx as proto
from onnx import numpy_helper

from tests.models.onnx import node


def edit(path, nodes, place=0, **constants):
    """The nodes take `sound`, the output as it was, and give `changed`. Their other names are their own."""
    model = proto.load(path)
    graph = model.graph
    output = graph.output[place].name
    prefix = f"edit_{len(graph.node)}_"
    for each in graph.node:
        for names in (each.input, each.output):
            names[:] = [prefix + "sound" if name == output else name for name in names]
    for each in nodes:
        for names in (each.input, each.output):
            names[:] = [output if name == "changed" else prefix + name for name in names]
    graph.node.extend(nodes)
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), prefix + name) for name, value in constants.items()
    )
    proto.save(model, path)


def with_ballast(path, size, products):
    """The same answer, after `products` of a matrix of that size, which no optimiser can leave out."""
    nodes = [
        node("ReduceMean", ["sound"], ["mean"], keepdims=0),
        node("Mul", ["mean", "zero"], ["nothing"]),
        node("Expand", ["nothing", "size"], ["work_0"]),
        *(node("MatMul", [f"work_{i}", "work_0"], [f"work_{i + 1}"]) for i in range(products)),
        node("ReduceMax", [f"work_{products}"], ["most"], keepdims=0),
        node("Add", ["sound", "most"], ["changed"]),
    ]
    edit(path, nodes, zero=np.float32(0), size=np.int64([size, size]))


def slower(path):
    """Four billion operations more."""
    with_ballast(path, 256, 128)


def larger(path):
    """144 MB more."""
    with_ballast(path, 6000, 0)


def nan(path):
    edit(path, [node("Mul", ["sound", "factor"], ["changed"])], factor=np.float32("nan"))


def constant(path):
    edit(path, [node("Mul", ["sound", "factor"], ["changed"])], factor=np.float32(0))


def other_shape(path):
    edit(path, [node("Concat", ["sound", "sound"], ["changed"], axis=-1)])
    model = proto.load(path)
    model.graph.output[0].type.tensor_type.shape.dim[-1].dim_value *= 2
    proto.save(model, path)


def negated_from(path, start):
    """Along axis 1, counting from 1."""
    nodes = [
        node("Equal", ["sound", "sound"], ["all"]),
        node("Cast", ["all"], ["ones"], to=proto.TensorProto.FLOAT),
        node("CumSum", ["ones", "axis"], ["places"]),
        node("GreaterOrEqual", ["places", "start"], ["late"]),
        node("Neg", ["sound"], ["negated"]),
        node("Where", ["late", "negated", "sound"], ["changed"]),
    ]
    edit(path, nodes, axis=np.int64(1), start=np.float32(start))


def wrong_label(path):
    """In the last output, which holds integers."""
    edit(path, [node("Add", ["sound", "one"], ["changed"])], place=-1, one=np.int64(1))
