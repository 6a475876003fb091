"""`eval` of a small TFLite classifier against the plain Python loop, and whether they pick the same classes."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from benchmarks._common import PROGRAM, cost_of


def python_loop(model: Path, images: list[Path]) -> tuple[list[int], float]:
    """The top class of each image, with torchvision's resize, crop and normalisation, and the seconds of the runs."""
    interpreter = Interpreter(str(model), num_threads=1)
    interpreter.allocate_tensors()
    [input_], [output] = interpreter.get_input_details(), interpreter.get_output_details()
    side, (scale, zero_point) = input_["shape"][1], input_["quantization"]
    values = (np.arange(256)[:, None] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    if scale:
        limits = np.iinfo(input_["dtype"])
        values = np.clip(np.round(values / scale + zero_point), limits.min, limits.max)
    table = values.astype(input_["dtype"]).T.ravel()
    channels = np.array([0, 256, 512], np.uint16)
    classes, running = [], 0.0
    for path in images:
        image = Image.open(path).convert("RGB")
        width, height = (round(side / 0.875) * length // min(image.size) for length in image.size)
        left, top = round((width - side) / 2), round((height - side) / 2)
        image = image.resize((width, height), Image.Resampling.BILINEAR).crop((left, top, left + side, top + side))
        interpreter.set_tensor(input_["index"], table.take(np.asarray(image) + channels)[None])
        running += seconds_of(interpreter.invoke)
        classes.append(int(interpreter.get_tensor(output["index"]).argmax()))
    return classes, running


def link_copies(folder: Path, images: list[Path], classes: list[int], copies: int) -> list[object]:
    """Returns the flags for a dataset whose truth is `classes`."""
    folder.mkdir()
    for i, image in enumerate(images * copies):
        (folder / f"{i}{image.suffix}").symlink_to(image.resolve())
    (folder / "truth.txt").write_text("".join(f"{each}\n" for each in classes * copies))
    return ["--images", folder, "--truth", folder / "truth.txt", "--label-offset", 0]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a .tflite classifier with a square NHWC input")
    parser.add_argument("--data", type=Path, help="a folder of a few hundred JPEG photographs")
    parser.add_argument("--runs", type=int, default=5, help="of each, in turns")
    args = parser.parse_args()
    if not args.model or not args.data:
        print("eval: not run; it needs --model and --data")
        return
    images = sorted(args.data.glob("*.jp*g", case_sensitive=False))
    classes, _ = python_loop(args.model, images)
    command = [PROGRAM, "eval", args.model, "--task", "classify", "--preprocess", "torchvision", "--json", "-"]
    with tempfile.TemporaryDirectory() as folder:
        small, large = (link_copies(Path(folder, str(copies)), images, classes, copies) for copies in (1, 10))
        cost_of(*command, *small)  # installs what is missing
        tenth, whole = cost_of(*command, *small), cost_of(*command, *large)
        # Watching its memory takes CPU time from it, so the timed runs are not watched.
        sides: dict[str, Callable[[], object]] = {
            "nndyno": lambda: subprocess.run([*map(str, command + large)], capture_output=True, check=True),
            "Python": lambda: python_loop(args.model, images * 10),
        }
        times: dict[str, list[float]] = {name: [] for name in sides}
        for run in range(args.runs):
            for name in sorted(sides, reverse=run % 2 == 1):
                times[name].append(seconds_of(sides[name]))

    [result] = json.loads(whole.output)["results"]
    ratios = [theirs / ours for ours, theirs in zip(times["nndyno"], times["Python"], strict=True)]
    print(f"the same top class for {result['metrics']['top_1']:.1%} of {len(images)} images")
    print(f"{10 * len(images)} images, the median and range of {args.runs} runs:")
    print(f"  nndyno {spread(times['nndyno'])} s, Python {spread(times['Python'])} s: {spread(ratios)} times as fast")
    print(f"its latency is from {result['latency']['count']} runs")
    print(f"ten times the images: {whole.seconds / tenth.seconds:.1f} times as long")
    print(f"and {whole.megabytes:.0f} MB, against {tenth.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
