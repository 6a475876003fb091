"""How often diff ranks a planted fault first in ResNet-18, and whether it names one where there is none."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from benchmarks._common import nndyno
from benchmarks._resnet import pretrained
from tests.models import faults

TARGETS = {".onnx": ("onnxruntime", "openvino,fp32"), ".tflite": ("litert:builtin", "litert:xnnpack")}


def compared(planter: Any, *args: object) -> Any:
    result = nndyno("diff", *args, "--input", planter.input)["results"][1]
    if "diff" not in result:
        raise RuntimeError(result["reason"])
    return result


def count_found(planter: Any, places: int, quantized: bool) -> int:
    found = 0
    for seed in range(places):
        model, layer, kind = planter.plant(seed, quantized)
        culprit = compared(planter, planter.float, model)["culprit"]
        if culprit and faults.layer_of(culprit["tensor"]) == layer:
            found += 1
        else:
            print(f"  seed {seed}: missed the {kind} of {layer}; named {culprit and culprit['tensor']}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=int, default=20)
    parser.add_argument("--size", type=int, default=224, help="the image's side")
    parser.add_argument("--format", choices=list(TARGETS), action="append")
    args = parser.parse_args()
    layers = pretrained("resnet18.a1_in1k")
    for suffix in args.format or TARGETS:
        with tempfile.TemporaryDirectory() as folder:
            planter = faults.Planter(Path(folder), layers, args.size, suffix)
            first, second = TARGETS[suffix]
            sound = {
                f"{first} against {second}": (planter.float, "--on", first, "--on", second),
                "float against int8": (planter.float, planter.int8),
            }
            for title, pair in sound.items():
                result = compared(planter, *pair)
                worst = max(layer.get("own", layer["total"])["relative"] for layer in result["diff"]["layers"])
                named = result["culprit"] and result["culprit"]["node"]
                print(f"{suffix}, no fault, {title}: named {named}; the largest own error is {worst:.2g}", flush=True)
            for quantized, kind in ((False, "float"), (True, "int8")):
                found = count_found(planter, args.places, quantized)
                print(f"{suffix}, float against faulty {kind}: ranked first in {found} of {args.places}", flush=True)


if __name__ == "__main__":
    main()
