"""A ResNet in timm's naming, written as ONNX or TFLite, in float or int8, with the same tensor names in all four."""

from dataclasses import dataclass, replace

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from tests.models import onnx as onnx_models
from tests.models import tflite
from tests.models.onnx import node, value
from tests.models.tflite import table


@dataclass
class Layer:
    kind: str  # conv, pool, add, mean or dense
    name: str
    inputs: list
    weights: np.ndarray = None
    bias: np.ndarray = None
    stride: int = 1
    relu: bool = False


def layers_of(state):
    """From a state dict. Batch normalisation is folded into the convolutions, as PyTorch's exporter does."""
    layers = []

    def add(*fields, **named):
        layers.append(Layer(*fields, **named))
        return layers[-1].name

    def conv(name, norm, source, stride, relu):
        gain = state[f"{norm}.weight"] / np.sqrt(state[f"{norm}.running_var"] + 1e-5)
        bias = state[f"{norm}.bias"] - gain * state[f"{norm}.running_mean"]
        return add("conv", name, [source], state[f"{name}.weight"] * gain[:, None, None, None], bias, stride, relu)

    last = add("pool", "maxpool", [conv("conv1", "bn1", "image", 2, True)], stride=2)
    for block in sorted({key.rsplit(".", 2)[0] for key in state if key.endswith(".conv1.weight")}):
        depth = 3 if f"{block}.conv3.weight" in state else 2
        stride = 2 if block.endswith(".0") and block != "layer1.0" else 1
        shortcut = last
        for i in range(1, depth + 1):
            last = conv(f"{block}.conv{i}", f"{block}.bn{i}", last, stride if i == depth - 1 else 1, i < depth)
        if f"{block}.downsample.0.weight" in state:
            shortcut = conv(f"{block}.downsample.0", f"{block}.downsample.1", shortcut, stride, False)
        last = add("add", block, [last, shortcut], relu=True)
    add("dense", "fc", [add("mean", "avgpool", [last])], state["fc.weight"], state["fc.bias"])
    return layers


def small(width=16, blocks=2):
    """The layers of a narrow ResNet with seeded weights."""
    random = np.random.default_rng(0)
    state = {"fc.weight": random.normal(0, width**-0.5, (10, width)), "fc.bias": random.normal(0, 0.1, 10)}
    convs = [("conv1", "bn1", 3)]
    convs += [(f"layer1.{b}.conv{i}", f"layer1.{b}.bn{i}", width) for b in range(blocks) for i in (1, 2)]
    for name, norm, channels in convs:
        state[f"{name}.weight"] = random.normal(0, (2 / 9 / channels) ** 0.5, (width, channels, 3, 3))
        state[f"{norm}.bias"], state[f"{norm}.running_mean"] = random.normal(0, 0.1, (2, width))
        state[f"{norm}.weight"] = state[f"{norm}.running_var"] = np.ones(width)
    return layers_of({key: array.astype(np.float32) for key, array in state.items()})


def picture(seed, size):
    """NCHW noise with a photograph's 1/f spectrum, normalised as an ImageNet input is."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(size), np.fft.fftfreq(size))) + 1 / size
    pixels = np.fft.ifft2(np.fft.fft2(np.random.default_rng(seed).normal(size=(1, 3, size, size))) / frequency).real
    return ((pixels - pixels.mean()) / pixels.std()).clip(-2.1, 2.6).astype(np.float32)


def with_changed_weights(layers, name, seed, share=0.05):
    """Flips the sign of a share of one layer's weights."""

    def changed(weights):
        return np.where(np.random.default_rng(seed).random(weights.shape) < share, -weights, weights)

    return [replace(layer, weights=changed(layer.weights)) if layer.name == name else layer for layer in layers]


def to_onnx(path, layers, size):
    nodes, constants = [], {}
    for layer in layers:
        name, inputs = layer.name, list(layer.inputs)
        output = f"{name}.linear" if layer.relu else name
        if layer.weights is not None:
            constants |= {f"{name}.weight": layer.weights, f"{name}.bias": layer.bias}
            inputs += [f"{name}.weight", f"{name}.bias"]
        if layer.kind in ("conv", "pool"):
            side = layer.weights.shape[-1] if layer.kind == "conv" else 3
            window = {"kernel_shape": [side] * 2, "pads": [side // 2] * 4, "strides": [layer.stride] * 2}
            nodes.append(node("Conv" if layer.kind == "conv" else "MaxPool", inputs, [output], name, **window))
        elif layer.kind == "mean":
            nodes.append(node("GlobalAveragePool", inputs, [f"{name}.map"], name))
            nodes.append(node("Flatten", [f"{name}.map"], [output], f"{name}.flatten"))
        elif layer.kind == "dense":
            nodes.append(node("Gemm", inputs, [output], name, transB=1))
        else:
            nodes.append(node("Add", inputs, [output], name))
        if layer.relu:
            nodes.append(node("Relu", [output], [name], f"{name}.relu"))
    image, scores = value("image", np.float32, [1, 3, size, size]), value("fc", np.float32, [1, len(layers[-1].bias)])
    return onnx_models.build(path, nodes, [image], [scores], constants)


def activations(model, image):
    """Every tensor that an ONNX model computes, by ONNX Runtime's Python API."""
    exposed = onnx.load(model)
    names = [name for each in exposed.graph.node for name in each.output]
    exposed.graph.ClearField("output")
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    arrays = onnxruntime.InferenceSession(exposed.SerializeToString()).run(None, {"image": image})
    return dict(zip(names, arrays, strict=True))


def quantize_onnx(path, source, images, **options):
    """By ONNX Runtime's own quantiser."""

    class Images(quantization.CalibrationDataReader):
        feeds = ({"image": image} for image in images)

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(source, path, Images(), per_channel=True, **options)
    return path


def with_wrong_scale(path, source, initializer, factor):
    """Multiplies one of an ONNX model's scales, such as "conv1.weight_scale"."""
    model = onnx.load(source)
    (scale,) = (each for each in model.graph.initializer if each.name == initializer)
    wrong = onnx.numpy_helper.to_array(scale) * np.float32(factor)
    scale.CopyFrom(onnx.numpy_helper.from_array(np.asarray(wrong), initializer))
    onnx.save(model, path)
    return path


def calibrate(model, images):
    """Each tensor's range, for to_tflite."""
    runs = [activations(model, image) | {"image": image} for image in images]
    return {name: (min(0, *(r[name].min() for r in runs)), max(0, *(r[name].max() for r in runs))) for name in runs[0]}


def to_tflite(path, layers, size, ranges=None, wrong_scales=None):
    """In int8 if given `ranges`. `wrong_scales` multiplies the scales of tensors such as "conv1" or "conv1.weight"."""
    model, index, wrong = tflite.Model(), {}, wrong_scales or {}

    def activation(name, shape, like=None):
        if ranges is None:
            index[name] = model.tensor(name, shape)
        else:
            low, high = ranges[like or name]
            scale = (high - low) / 255
            stated = scale * wrong.get(like or name, 1)
            index[name] = model.tensor(name, shape, np.int8, scale=stated, zero_point=round(-128 - low / scale))
        return index[name]

    def parameters(layer, weights, source):
        names, arrays = (f"{layer.name}.weight", f"{layer.name}.bias"), (weights, layer.bias)
        if ranges is None:
            return [model.constant(name, array) for name, array in zip(names, arrays, strict=True)]
        # A channel of tiny weights takes a coarser scale, so that its bias fits in 32 bits.
        step = model.tensors[source].quantization.scale[0]
        scales = np.maximum(np.abs(weights).reshape(len(weights), -1).max(1) / 127, np.abs(layer.bias) / step / 2**30)
        made = []
        for name, array, scale, dtype in zip(names, arrays, (scales, scales * step), (np.int8, np.int32), strict=True):
            made.append(model.constant(name, np.round(array.T / scale).T.astype(dtype)))
            stated = {"scale": list(scale * wrong.get(names[0], 1)), "zeroPoint": [0] * len(scale)}
            model.tensors[made[-1]].quantization = table("QuantizationParameters", **stated)
        return made

    def window(layer, source, shape):
        side = layer.weights.shape[-1] if layer.kind == "conv" else 3
        options = {"strideW": layer.stride, "strideH": layer.stride}
        if layer.stride > 1 and side > 1:  # TFLite's SAME would pad one side only
            margins = model.constant(f"{layer.name}.pads", np.int32([[0, 0], *[[side // 2] * 2] * 2, [0, 0]]))
            padded = activation(f"{layer.name}.padded", [1, *[shape[1] + side - 1] * 2, shape[3]], layer.inputs[0])
            model.operator("PAD", [source, margins], [source := padded])
            options["padding"] = 1
        return source, [1, *[-(-shape[1] // layer.stride)] * 2], options

    activation("image", [1, size, size, 3])
    for layer in layers:
        name, inputs = layer.name, [index[each] for each in layer.inputs]
        shape, relu = model.tensors[inputs[0]].shape, {"fusedActivationFunction": int(layer.relu)}
        if layer.kind == "conv":
            source, sides, options = window(layer, inputs[0], shape)
            inputs = [source, *parameters(layer, layer.weights.transpose(0, 2, 3, 1), source)]
            output = activation(name, [*sides, len(layer.bias)])
            model.operator("CONV_2D", inputs, [output], table("Conv2DOptions", **options, **relu))
        elif layer.kind == "pool":
            source, sides, options = window(layer, inputs[0], shape)
            output = activation(name, [*sides, shape[3]], layer.inputs[0])
            options = table("Pool2DOptions", filterWidth=3, filterHeight=3, **options)
            model.operator("MAX_POOL_2D", [source], [output], options)
        elif layer.kind == "mean":
            inputs.append(model.constant("axes", np.int32([1, 2])))
            model.operator("MEAN", inputs, [activation(name, [1, shape[3]])], table("ReducerOptions"))
        elif layer.kind == "dense":
            inputs += parameters(layer, layer.weights, inputs[0])
            output = activation(name, [1, len(layer.bias)])
            model.operator("FULLY_CONNECTED", inputs, [output], table("FullyConnectedOptions"))
        else:
            model.operator("ADD", inputs, [activation(name, shape)], table("AddOptions", **relu))
    return model.finish([index["image"]], [index["fc"]]).save(path)
