"""Pairs of ResNets of which the second has one planted fault, or none."""

import random

import numpy as np

from tests.models import resnet

# The layer's weights; the scale of its weights; the scale of its output, so that it clips.
KINDS = ("weights", "weight scale", "output scale")


class Planter:
    """Writes models into `folder` in one format: `float`, `int8`, and faulty copies of either."""

    def __init__(self, folder, layers, size, suffix):
        self.folder, self.layers, self.size, self.suffix = folder, layers, size, suffix
        self.images = [resnet.picture(seed, size) for seed in range(1, 9)]
        self.source = resnet.to_onnx(folder / "source.onnx", layers, size)
        self.ranges = resnet.calibrate(self.source, self.images)
        self.float, self.int8 = self.write("float", layers, False), self.write("int8", layers, True)
        self.input = folder / f"image{suffix}.npy"
        image = resnet.picture(0, size)
        np.save(self.input, image if suffix == ".onnx" else image.transpose(0, 2, 3, 1))

    def write(self, stem, layers, quantized, wrong_scales=None):
        path = self.folder / f"{stem}{self.suffix}"
        if self.suffix == ".tflite":
            return resnet.to_tflite(path, layers, self.size, self.ranges if quantized else None, wrong_scales)
        resnet.to_onnx(path, layers, self.size)
        return resnet.quantize_onnx(path, path, self.images) if quantized else path

    def plant(self, seed, quantized):
        """Returns the faulty model, the name of the faulty layer, and the kind of fault."""
        chance = random.Random(seed)
        layer = chance.choice([layer for layer in self.layers if layer.weights is not None])
        kind = KINDS[seed % len(KINDS)] if quantized else KINDS[0]
        if kind == "weights":
            model = self.write("faulty", resnet.with_changed_weights(self.layers, layer.name, seed), quantized)
            return model, layer.name, kind
        tensor, factor = (f"{layer.name}.weight", 1.5) if kind == "weight scale" else (layer.name, 1 / 8)
        if self.suffix == ".tflite":
            return self.write("faulty", self.layers, True, {tensor: factor}), layer.name, kind
        return (
            resnet.with_wrong_scale(self.folder / "faulty.onnx", self.int8, f"{tensor}_scale", factor),
            layer.name,
            kind,
        )


def layer_of(tensor):
    """The layer that computes a tensor, before or after its ReLU."""
    return tensor.removesuffix(".linear")
