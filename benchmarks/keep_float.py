"""Whether excluding the layers that `diff --max-error` proposes halves a real int8 model's error, and with how few.

Every error here is of a model that ONNX Runtime's quantiser made anew, run by ONNX Runtime's Python API.
"""

import argparse
import os
import re
import tempfile
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images
from tokenizers import Tokenizer

from benchmarks._common import nndyno
from benchmarks._resnet import pretrained
from tests.models import quantized, resnet, text

Feeds = list[dict[str, Any]]


@dataclass
class Case:
    model: Path
    style: str
    options: dict[str, Any]
    flags: list[object]  # that give diff the samples
    samples: Feeds
    unseen: Feeds
    calibration: Feeds


def from_hub(name: str) -> Path:
    file = Path(os.environ["NNDYNO_DEPS"]) / "all-MiniLM-L6-v2" / Path(name).name
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        unfinished = file.with_suffix(".part")
        urllib.request.urlretrieve(f"https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/{name}", unfinished)
        unfinished.rename(file)
    return file


def text_feeds(folder: Path, tokenizer_file: Path, given: int, count: int) -> tuple[list[object], Feeds]:
    """Sentences of Python's manual, and the flags that give nndyno the first of them."""
    prose = " ".join(" ".join(topics.values()).split())
    found = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z]*(?: [a-z,]+){7,24}\.", prose)))
    sentences = list(np.random.default_rng(0).permutation(found)[:count])
    (folder / "sentences.txt").write_text("\n".join(sentences[:given]))
    tokenizer = Tokenizer.from_file(tokenizer_file).compile()
    feeds = [text.feed(tokenizer.encode(str(sentence))) for sentence in sentences]
    feeds = [{name: ids[:, : feed["attention_mask"].sum()] for name, ids in feed.items()} for feed in feeds]
    return ["--input", folder / "sentences.txt", "--tokenizer", tokenizer_file], feeds


def minilm(folder: Path, count: int, **options: bool) -> Case:
    """Quantised dynamically."""
    flags, feeds = text_feeds(folder, from_hub("tokenizer.json"), count, 2 * count)
    return Case(from_hub("onnx/model.onnx"), "dynamic", options, flags, feeds[:count], feeds[count:], [])


def resnet18(folder: Path, count: int) -> Case:
    """Quantised statically as QDQ, and run on seeded crops of scikit-learn's two photographs."""
    random, photos = np.random.default_rng(0), load_sample_images().images
    feeds = []
    for i in range(3 * count):
        side = int(random.integers(150, 420))
        top, left = (random.integers(size - side) for size in photos[i % 2].shape[:2])
        crop = Image.fromarray(photos[i % 2][top : top + side, left : left + side]).resize((224, 224))
        pixels = (np.asarray(crop) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        feeds.append({"image": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)})
    (folder / "images").mkdir()
    for i, feed in enumerate(feeds[:count]):
        np.save(folder / f"images/{i}.npy", feed["image"])
    model = resnet.to_onnx(folder / "float.onnx", pretrained("resnet18.a1_in1k"), 224)
    parts = (feeds[i * count : (i + 1) * count] for i in range(3))
    return Case(model, "QDQ", {"per_channel": True}, ["--input", folder / "images"], *parts)


def by_own_error(diff: dict[str, Any]) -> list[list[str]]:
    """Plain diff's ranking, without the layers that the quantiser left alone."""
    names = {layer["layer"]: layer["exclude"] for layer in diff["effects"]["layers"]}
    return [names[place] for place in diff["ranking"] if place in names]


def measure(title: str, case: Case, folder: Path) -> bool:
    def quantize(exclude: list[str]) -> Path:
        path: Path = quantized.quantize(
            case.style, case.model, folder / "int8.onnx", case.calibration, exclude, **case.options
        )
        return path

    expected, expected_unseen = (quantized.outputs(case.model, feeds) for feeds in (case.samples, case.unseen))

    def errors(model: Path) -> tuple[float, float]:
        return quantized.error(expected, model, case.samples), quantized.error(expected_unseen, model, case.unseen)

    int8 = quantize([])
    (before, unseen_before), size = errors(int8), int8.stat().st_size
    start = time.perf_counter()
    result = nndyno("diff", case.model, int8, *case.flags, "--max-error", before / 2)["results"][1]
    seconds = time.perf_counter() - start
    if result["status"] != "ok":
        raise RuntimeError(result["reason"])
    effects = result["diff"]["effects"]
    chosen = effects["keep_float"]
    after, unseen_after = errors(quantize(chosen["exclude"]))
    print(f"{title}: {len(effects['layers'])} quantised layers; {effects['trials']} trials in {seconds:.0f} s")
    print(f"  proposed: {len(chosen['exclude'])} layers, {size / 1e6:.1f} to {int8.stat().st_size / 1e6:.1f} MB")
    print(f"  error: {before:.3%} to {after:.3%}, and {chosen['error']:.3%} was promised")
    print(f"  on {len(case.unseen)} other samples: {unseen_before:.3%} to {unseen_after:.3%}", flush=True)

    exclude: list[str] = []
    for names in by_own_error(result["diff"]):
        exclude += names
        if quantized.error(expected, quantize(exclude), case.samples) <= before / 2:
            break
    print(f"  by own error: {len(exclude)} layers, {int8.stat().st_size / 1e6:.1f} MB", flush=True)
    return after <= before / 2 and len(chosen["exclude"]) <= len(exclude)


def main() -> None:
    cases: dict[str, Callable[[Path, int], Case]] = {
        "minilm": partial(minilm, per_channel=True, reduce_range=True),
        "minilm-per-tensor": minilm,
        "resnet18": resnet18,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=list(cases), action="append")
    parser.add_argument("--samples", type=int, default=16)
    args = parser.parse_args()
    missed = []
    for title in args.model or cases:
        with tempfile.TemporaryDirectory() as folder:
            if not measure(title, cases[title](Path(folder), args.samples), Path(folder)):
                missed.append(title)
    if missed:
        raise SystemExit(f"not halved, or with more layers than by own error: {', '.join(missed)}")


if __name__ == "__main__":
    main()
