"""How often profile names a planted slowdown first, with its place, and whether it names one where there is none."""

import argparse
import logging
import random
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime.quantization import QuantType

from benchmarks._common import nndyno
from benchmarks._resnet import hub_file, pretrained
from tests.models import resnet, slowdowns

KINDS = ("more_work", "slow_kernel", "left_in_float", "weights_dequantized", "conversions", "fell_back", "lost_fusion")
SIZE = 224


class Planter:
    def __init__(self, folder: Path) -> None:
        self.folder, self.layers = folder, pretrained("resnet18.a1_in1k")
        self.convolutions = [layer for layer in self.layers if layer.kind == "conv" and layer.weights.shape[-1] == 3]
        self.onnx = resnet.to_onnx(folder / "float.onnx", self.layers, SIZE)
        self.tflite = resnet.to_tflite(folder / "float.tflite", self.layers, SIZE)
        self.int8 = self.quantized("int8.onnx", [])
        self.minilm = Path(shutil.copy(hub_file("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "minilm.onnx"))

    def quantized(self, name: str, exclude: list[str]) -> Any:
        options = {"activation_type": QuantType.QUInt8, "nodes_to_exclude": exclude}
        return resnet.quantize_onnx(self.folder / name, self.onnx, [resnet.picture(1, SIZE)], **options)

    def copy(self, model: Path) -> Path:
        return Path(shutil.copy(model, self.folder / f"slow{model.suffix}"))

    def with_one_more(self, after: Any) -> list[Any]:
        """A convolution that passes its input on."""
        weights = np.zeros((len(after.bias), len(after.bias), 3, 3), np.float32)
        weights[:, :, 1, 1] = np.eye(len(after.bias))
        extra = resnet.Layer("conv", f"{after.name}.again", [after.name], weights, 0 * after.bias)
        layers = []
        for layer in self.layers:
            layers.append(replace(layer, inputs=[extra.name if name == after.name else name for name in layer.inputs]))
            layers += [extra] if layer is after else []
        return layers

    def plant(self, kind: str, seed: int) -> tuple[Path, Path, str]:
        """The sound model, the slow one, and how the name of the slow layer begins."""
        chance = random.Random(seed)
        # Conversions take long where the tensors are large, and dequantising where the weights are.
        places = {"conversions": self.convolutions[:8], "weights_dequantized": self.convolutions[-3:]}
        # ONNX Runtime quantises a float convolution between quantised neighbours itself, so its Add is left out too.
        places["left_in_float"] = self.convolutions[1::2]
        layer = chance.choice(places.get(kind, self.convolutions))
        if kind == "more_work":
            sound, write = chance.choice([(self.onnx, resnet.to_onnx), (self.tflite, resnet.to_tflite)])
            return sound, write(self.folder / f"slow{sound.suffix}", self.with_one_more(layer), SIZE), layer.name
        if kind == "slow_kernel":
            return self.onnx, slowdowns.with_conv_integer(self.copy(self.onnx), layer.name), layer.name
        if kind == "left_in_float":
            return self.int8, self.quantized("slow.onnx", [layer.name, layer.name.removesuffix(".conv2")]), layer.name
        if kind == "weights_dequantized":
            return self.onnx, slowdowns.with_stored_bytes(self.copy(self.onnx), f"{layer.name}.weight"), layer.name
        if kind == "conversions":
            return self.onnx, slowdowns.with_conversions(self.copy(self.onnx), layer.name, 16), layer.name
        if kind == "fell_back":
            return self.tflite, slowdowns.with_computed_bias(self.copy(self.tflite), layer.name), layer.name
        block = f"/encoder/layer.{chance.randrange(6)}/intermediate"
        exposed = f"{block}/intermediate_act_fn/Erf_output_0"
        return self.minilm, slowdowns.with_exposed(self.copy(self.minilm), exposed), block


def profiled(first: Path, second: Path, runs: int) -> tuple[float, list[Any]]:
    """The ratio of their times, and the causes."""
    sizes = ("--dim", "sequence_length=128") if first.stem == "minilm" else ()
    result = nndyno("profile", first, second, *sizes, "--iterations", runs)["results"][1]
    if "explanation" not in result:
        raise RuntimeError(result["reason"])
    return result["comparison"]["ratio"], result["explanation"]["causes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()
    logging.getLogger().setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        planter = Planter(Path(folder))
        retrained = resnet.with_changed_weights(planter.layers, "conv1", 0)
        for title, first, second in (
            ("itself", planter.onnx, planter.copy(planter.onnx)),
            ("other weights", planter.onnx, resnet.to_onnx(Path(folder) / "other.onnx", retrained, SIZE)),
            ("other weights", planter.tflite, resnet.to_tflite(Path(folder) / "other.tflite", retrained, SIZE)),
        ):
            named = [cause["kind"] for cause in profiled(first, second, args.runs)[1]]
            print(f"{first.name} against {title}: named {named or 'none'}", flush=True)
        found = 0
        for seed in range(args.first_seed, args.first_seed + args.places):
            kind = KINDS[seed % len(KINDS)]
            sound, slow, place = planter.plant(kind, seed)
            ratio, causes = profiled(sound, slow, args.runs)
            named = [(cause["kind"], cause["layers"][0]) for cause in causes]
            right = bool(named) and named[0][0] == kind and named[0][1].startswith(place)
            found += right
            print(f"  seed {seed}: {kind} at {place}, {ratio - 1:+.1%}: {'found' if right else named}", flush=True)
        print(f"named first, with its place, in {found} of {args.places}")


if __name__ == "__main__":
    main()
