"""Float models with the ways in which ONNX Runtime quantises them, and their errors by its Python API."""

import logging

import numpy as np
import onnx as onnx_package
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat

from tests.models import onnx, text
from tests.models.onnx import node, value

WIDTH = 32


def transformer(path, external_data=False):
    """Embeddings, two residual blocks and a Gemm, named as TorchScript does. Some weights have an outlier."""
    random = np.random.default_rng(0)
    nodes, constants = [], {}

    def add(module, kind, *inputs, **attributes):
        name = f"/{module}/{kind}"
        nodes.append(node(kind, inputs, [f"{name}_output_0"], name, **attributes))
        return f"{name}_output_0"

    def weights(name, shape, outlier=0):
        constants[name] = random.normal(0, WIDTH**-0.5, shape).astype(np.float32)
        constants[name].flat[0] += outlier
        return name

    last = add("embed", "Gather", weights("embed.weight", (len(text.VOCABULARY), WIDTH), 2), "input_ids")
    for i, outliers in enumerate([(0, 6), (4, 0)]):
        block = f"blocks/blocks.{i}"
        hidden = add(f"{block}/up", "MatMul", last, weights(f"up{i}", (WIDTH, WIDTH), outliers[0]))
        hidden = add(f"{block}/act", "Tanh", hidden)
        hidden = add(f"{block}/down", "MatMul", hidden, weights(f"down{i}", (WIDTH, WIDTH), outliers[1]))
        last = add(block, "Add", last, hidden)
    last = add("pool", "ReduceMean", last, axes=[1], keepdims=0)
    head = [last, weights("head.weight", (16, WIDTH), 5), weights("head.bias", (16,))]
    nodes.append(node("Gemm", head, ["logits"], "/head/Gemm", transB=1))
    logits = value("logits", np.float32, ["batch", 16])
    return onnx.build(path, nodes, text.inputs(), [logits], constants, external_data=external_data)


def quantize(style, source, path, feeds, exclude=(), **options):
    """`style` is dynamic, QDQ or QOperator."""

    class Feeds(quantization.CalibrationDataReader):
        left = iter(feeds)

        def get_next(self):
            return next(self.left, None)

    logging.getLogger().setLevel(logging.ERROR)
    options["nodes_to_exclude"] = list(exclude)
    if style == "dynamic":
        quantization.quantize_dynamic(source, path, **options)
    else:
        quantization.quantize_static(source, path, Feeds(), quant_format=QuantFormat[style], **options)
    return path


def outputs(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return [session.run(None, feed) for feed in feeds]


def error(expected, model, feeds):
    """The mean over the samples of the worst output's relative error."""
    errors = [
        max(np.linalg.norm(b - a) / np.linalg.norm(a) for a, b in zip(theirs, ours, strict=True))
        for theirs, ours in zip(expected, outputs(model, feeds), strict=True)
    ]
    return float(np.mean(errors))


def edited(source, path, edit):
    """A copy in which edit(node) has changed each node."""
    model = onnx_package.load(source)
    for each in model.graph.node:
        edit(each)
    onnx_package.save(model, path)
    return path
