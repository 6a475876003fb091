"""Models whose answers to an image are known, and images for them."""

import numpy as np
from PIL import Image

from tests.models import onnx, tflite

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def plain(path, colour, size=(12, 10)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


def noise(seed, width, height):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8))


def resized(image, size, resample=Image.BILINEAR):
    """Across and then down. Pillow 13 turns that order round for some tall images, which rounds differently."""
    return image.resize((size[0], image.height), resample).resize(size, resample)


def linear(path, weights, shape=(1, 4, 4, 3), dtype=np.float32, delay=0):
    """scores = the flattened input times `weights`, after `delay` large products that change nothing."""
    weights = np.asarray(weights, np.float32)
    nodes = [
        onnx.node("Cast", ["image"], ["real"], to=1),
        onnx.node("Flatten", ["real"], ["flat"]),
        onnx.node("MatMul", ["flat", "weights"], ["work_0" if delay else "scores"]),
    ]
    constants = {"weights": weights}
    if delay:
        constants |= {"rows": np.ones((200, 1), np.float32), "same": np.eye(weights.shape[1], dtype=np.float32)}
        nodes.append(onnx.node("MatMul", ["rows", "work_0"], ["work_1"]))
        nodes += [onnx.node("MatMul", [f"work_{i}", "same"], [f"work_{i + 1}"]) for i in range(1, delay + 1)]
        nodes.append(onnx.node("ReduceMax", [f"work_{delay + 1}"], ["scores"], axes=[0]))
    scores = onnx.value("scores", np.float32, [1, weights.shape[1]])
    return onnx.build(path, nodes, [onnx.value("image", dtype, shape)], [scores], constants)


def by_colour(path, classes=(0, 1, 2), count=3, **options):
    """Takes a red image for classes[0], a green one for classes[1] and a blue one for classes[2]."""
    weights = np.zeros((16, 3, count))
    weights[:, range(3), classes] = 1
    return linear(path, weights.reshape(48, count), **options)


def linear_tflite(path, weights, shape, dtype=np.float32, **quantization):
    model = tflite.Model()
    image = real = model.tensor("image", shape, dtype, **quantization)
    if quantization:
        real = model.tensor("real", shape)
        model.operator("DEQUANTIZE", [image], [real])
    scores = model.tensor("scores", (1, weights.shape[1]))
    matrix = model.constant("weights", np.ascontiguousarray(weights.T, np.float32))
    model.operator("FULLY_CONNECTED", [real, matrix, -1], [scores], tflite.table("FullyConnectedOptions"))
    model.finish([image], [scores])
    model.save(path)
    return path


def fixed(path, outputs, shape=(1, 3, 64, 64), dtype=np.float32, mask=False):
    """Gives `outputs` whatever the image."""
    constants = {f"value_{i}": np.asarray(output, np.float32) for i, output in enumerate(outputs)}
    nodes = [onnx.node("Identity", [name], [f"{name}_out"]) for name in constants]
    inputs = [onnx.value("image", dtype, shape)] + [onnx.value("pixel_mask", np.int64, [None] * 3)] * mask
    values = [onnx.value(f"{name}_out", np.float32, array.shape) for name, array in constants.items()]
    return onnx.build(path, nodes, inputs, values, constants)


def matcher(path, expected, shape):
    """Class i wins if the uint8 input is exactly expected[i], and the last class if it is none of them."""
    nodes = [
        onnx.node("Cast", ["image"], ["real"], to=1),
        onnx.node("Flatten", ["real"], ["flat"]),
        onnx.node("Sub", ["flat", "expected"], ["errors"]),
        onnx.node("ReduceL1", ["errors"], ["distances"], axes=[1], keepdims=0),
        onnx.node("Concat", ["distances", "half"], ["all"], axis=0),
        onnx.node("Neg", ["all"], ["scores"]),
    ]
    scores = onnx.value("scores", np.float32, [len(expected) + 1])
    constants = {"expected": expected, "half": np.float32([0.5])}
    return onnx.build(path, nodes, [onnx.value("image", np.uint8, shape)], [scores], constants)
