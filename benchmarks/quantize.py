"""`tune --quantize` beside NNCF's accuracy control, at a limit that plain int8 breaks.

Both get the same samples and cores. Each model's error is then measured by ONNX Runtime's Python API, on other samples.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks._common import nndyno
from benchmarks._resnet import pretrained
from benchmarks.keep_float import Feeds, from_hub, text_feeds
from tests.models import quantized, resnet

GIVEN, UNSEEN = 100, 100
NNCF = ["nncf==3.4.0", "onnx==1.24.0", "onnxruntime==1.32.0"]

PEER = """
import pickle, sys, time
sys.modules["openvino_telemetry"] = None  # it would write an id into the home folder
import nncf, numpy as np, onnx, onnxruntime

source, samples, limit, output = sys.argv[1:]
feeds = pickle.load(open(samples, "rb"))
session = onnxruntime.InferenceSession(source)
pairs = [(feed, session.run(None, feed)) for feed in feeds]

def validate(model, items):
    ours = onnxruntime.InferenceSession(model.SerializeToString())
    def error(feed, expected):
        return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(ours.run(None, feed), expected))
    scores = [1 - float(error(*item)) for item in items]
    return float(np.mean(scores)), scores

data = nncf.Dataset(pairs, lambda pair: pair[0])
kind = nncf.ModelType.TRANSFORMER if "input_ids" in feeds[0] else None
start = time.perf_counter()
model = nncf.quantize_with_accuracy_control(
    onnx.load(source), data, data, validate, max_drop=float(limit), model_type=kind
)
print(time.perf_counter() - start)
onnx.save(model, output)
"""


@dataclass
class Case:
    model: Path
    flags: list[object]  # that give nndyno the first samples
    feeds: Feeds
    limit: float


def classifier(name: str, photos: Path, folder: Path) -> Case:
    feeds = []
    for file in sorted(photos.iterdir())[: GIVEN + UNSEEN]:
        picture = np.asarray(Image.open(file).convert("RGB").resize((224, 224)))
        pixels = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        feeds.append({"image": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)})
    np.random.default_rng(0).shuffle(feeds)
    np.save(folder / "images.npy", np.concatenate([feed["image"] for feed in feeds[:GIVEN]]))
    model = resnet.to_onnx(folder / "float.onnx", pretrained(name if "." in name else f"{name}.a1_in1k"), 224)
    return Case(model, ["--input", folder / "images.npy"], feeds, 0.015)


def minilm(folder: Path) -> Case:
    flags, feeds = text_feeds(folder, from_hub("tokenizer.json"), GIVEN, GIVEN + UNSEEN)
    return Case(from_hub("onnx/model.onnx"), flags, feeds, 0.04)


def peers_python() -> Path:
    folder = Path(os.environ["NNDYNO_DEPS"]) / "nncf"
    if not (folder / "done").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *NNCF], check=True)
        (folder / "done").touch()
    return folder / "bin/python"


def measure(title: str, case: Case, folder: Path) -> None:
    python = peers_python()
    (folder / "feeds").write_bytes(pickle.dumps(case.feeds[:GIVEN]))
    command = [python, "-c", PEER, case.model, folder / "feeds", str(case.limit), folder / "nncf.onnx"]
    their_seconds = float(subprocess.check_output(list(map(str, command)), text=True).split()[-1])

    target = ["--on", "onnxruntime,threads=1"]
    flags = [*case.flags, *target, "--max-error", case.limit]
    tuned = nndyno("tune", case.model, "--quantize", *flags, "--save", folder / "ship")
    searches = {
        result["model"]["recipes"][0]: layers
        for result in sorted(tuned["results"], key=lambda result: result["name"])
        if (layers := result["model"].get("float_layers"))
    }
    our_seconds = sum(layers["search_ns"] for layers in searches.values()) / 1e9
    plain = min(
        result["metrics"]["relative_error"]
        for result in tuned["results"]
        if result["name"].endswith(("int8_static", "int8_dynamic")) and result.get("metrics")
    )
    print(f"{title}: the limit is {case.limit:.1%}, and plain int8 has {plain:.1%}; chose {tuned['choice']['name']}")
    for recipe, layers in searches.items():
        print(f"  {recipe}: {layers['count']} of {layers['of']} layers in float, after {layers['trials']} trials")
    print(f"  search: {our_seconds:.1f} s, and NNCF's {their_seconds:.1f} s")

    models = {"nndyno": Path(tuned["search"]["saved"]), "NNCF": folder / "nncf.onnx", "float": case.model}
    timed = nndyno("bench", *models.values(), *case.flags, *target)["results"]
    expected = quantized.outputs(case.model, case.feeds[GIVEN:])
    for (name, model), result in zip(models.items(), timed, strict=True):
        error, against = quantized.error(expected, model, case.feeds[GIVEN:]), result.get("comparison")
        ratio = "{ratio:.2f} ({low:.2f} to {high:.2f}) times ours".format(**against) if against else ""
        print(f"  {name:7}{error:7.2%} on unseen samples{result['latency']['median_ns'] / 1e6:7.2f} ms  {ratio}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="minilm, or timm's ResNets, such as resnet18 or resnet34.tv_in1k")
    parser.add_argument("--photos", type=Path, help=f"a folder of {GIVEN + UNSEEN} photographs, for a ResNet")
    args = parser.parse_args()
    os.environ["NNDYNO_PYTHON"] = str(Path(os.environ["NNDYNO_DEPS"]) / "quantize/bin/python")
    for title in args.models:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            case = minilm(folder) if title == "minilm" else classifier(title, args.photos, folder)
            measure(title, case, folder)


if __name__ == "__main__":
    main()
