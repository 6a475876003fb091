"""How near `tune` comes to the best of an exhaustive search, and in what share of its time."""

import argparse
import itertools
import json
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks._common import nndyno
from benchmarks._resnet import pretrained
from tests.models import resnet

MINILM = "hf:Xenova/all-MiniLM-L6-v2/onnx"
THREADS = (1, 2)
WORDS = [
    "the",
    "tide",
    "rises",
    "twice",
    "a",
    "day",
    "because",
    "the",
    "moon",
    "pulls",
    "on",
    "the",
    "water",
    "that",
    "is",
    "nearest",
    "to",
    "it",
]


class Case(NamedTuple):
    models: list[str]
    samples: Path
    max_error: float


class Candidate(NamedTuple):
    model: str
    target: str

    def __str__(self) -> str:
        return f"{Path(self.model).name} {self.target}"


def minilm(folder: Path) -> Case:
    random = np.random.default_rng(0)
    lines = [" ".join(random.choice(WORDS, random.integers(5, 30))) for _ in range(24)]
    (folder / "sentences.txt").write_text("\n".join(lines))
    return Case([f"{MINILM}/model.onnx", f"{MINILM}/model_quantized.onnx"], folder / "sentences.txt", 0.3)


def resnet18(folder: Path) -> Case:
    """Its limit turns int8 down."""
    size = 224
    images = [resnet.picture(seed, size) for seed in range(8)]
    np.save(folder / "images.npy", np.stack(images))
    original = resnet.to_onnx(folder / "float.onnx", pretrained("resnet18.a1_in1k"), size)
    quantised = resnet.quantize_onnx(folder / "int8.onnx", original, images)
    return Case([str(original), str(quantised)], folder / "images.npy", 0.0001)


def targets_for(quantised: bool) -> list[str]:
    """Every combination of the settings that the adapters declare for speed on the CPU."""
    targets = []
    for listed in nndyno("accelerators", "--on", "onnxruntime", "--on", "openvino")["results"]:
        for threads in THREADS:
            settings = [
                f"{each['option']}={each['value']}"
                for each in listed["offers"]["tunables"]
                if each["accelerator"] == "cpu" and each["option"] and each["aim"].endswith("speed")
                if (threads > 1 or not each["threaded"]) and (quantised or not each["quantized"])
            ]
            for count in range(len(settings) + 1):
                for some in itertools.combinations(settings, count):
                    targets.append(",".join([f"{listed['name']}:cpu", f"threads={threads}", *some]))
    return targets


def on(targets: list[str]) -> list[str]:
    return [word for target in targets for word in ("--on", target)]


def mean_ratios(document: dict[str, Any]) -> list[float]:
    return [result["comparison"]["ratio"] if result["comparison"] else 1 for result in document["results"]]


def half_widths(document: dict[str, Any]) -> list[float]:
    comparisons = [result["comparison"] for result in document["results"] if result["comparison"]]
    return [(each["high"] - each["low"]) / 2 for each in comparisons]


def exhaustive(case: Case, seconds: int) -> dict[str, Any]:
    """Each candidate that keeps the limit, with its time over the best's; how many there are; how long it took."""
    began = time.monotonic()
    samples = ("--input", case.samples)
    times, count = {}, 0
    for model in case.models:
        targets = targets_for(model != case.models[0])
        count += len(targets)
        models = dict.fromkeys([case.models[0], model])
        scored = nndyno("eval", *models, *on(targets), "--task", "agree", *samples)["results"][-len(targets) :]
        timed = nndyno("bench", model, *on(targets), *samples, "--no-yardstick")["results"]
        for quality, result in zip(scored, timed, strict=True):
            if result["latency"] and quality["metrics"].get("relative_error", 0) <= case.max_error:
                times[Candidate(model, result["target"])] = result["latency"]["mean_ns"]
    elapsed = time.monotonic() - began

    # That is too rough a truth for a margin of 3%, so those near the best are timed again, off the clock.
    # The best of several equals is the luckiest, so noise here counts against tune.
    best = min(times, key=times.__getitem__)
    near = [each for each in times if times[each] < 1.25 * times[best]]
    ratios = {each: value / times[best] for each, value in times.items()}
    for model in {each.model for each in near}:
        targets = list(dict.fromkeys([best.target, *(each.target for each in near if each.model == model)]))
        models = dict.fromkeys([best.model, model])
        fine = nndyno("bench", *models, *on(targets), *samples, "--max-time", f"{seconds}s", "--no-yardstick")
        ratios |= zip((Candidate(model, each) for each in targets), mean_ratios(fine)[-len(targets) :], strict=True)
        print(f"{Path(model).name}: the truth is known to ±{np.median(half_widths(fine)):.1%}", flush=True)
    least = min(ratios[each] for each in times)
    return {"ratios": {str(each): ratios[each] / least for each in times}, "count": count, "seconds": elapsed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--truth-seconds", type=int, default=300)
    parser.add_argument("--case", choices=["minilm", "resnet18"], action="append")
    parser.add_argument("--max-time", default="20s", help="of each trial")
    parser.add_argument("--keep", type=Path, help="a folder for the exhaustive searches, so that each is made once")
    args = parser.parse_args()
    for make in (minilm, resnet18):
        if args.case and make.__name__ not in args.case:
            continue
        with tempfile.TemporaryDirectory() as folder:
            case = make(Path(folder))
            kept = (args.keep or Path(folder)) / f"{make.__name__}.json"
            if not kept.exists():
                kept.write_text(json.dumps(exhaustive(case, args.truth_seconds)))
            ratios, count, whole = (json.loads(kept.read_text())[key] for key in ("ratios", "count", "seconds"))
            near = sorted(ratio for ratio in ratios.values() if ratio <= 1.2)
            print(f"{make.__name__}: {count} candidates in {whole:.0f} s; near the best: {np.round(near, 3)}")
            flags = ("--input", case.samples, "--max-error", case.max_error, "--threads", ",".join(map(str, THREADS)))
            found, times = [], []
            for seed in range(args.trials):
                began = time.monotonic()
                document = nndyno("tune", *case.models, *flags, "--seed", seed, "--max-time", args.max_time)
                times.append(time.monotonic() - began)
                result = document["results"][document["choice"]["result"]]
                found.append(ratios.get(str(Candidate(result["model"]["source"], result["target"])), np.inf))
                print(f"  {found[-1]:.3f} in {times[-1]:.1f} s: {result['name']} on {result['target']}", flush=True)
            hits, shares = sum(ratio <= 1.03 for ratio in found), np.array(times) / whole
            print(f"within 3% in {hits} of {len(found)}; broke the limit in {found.count(np.inf)}")
            print(f"{np.median(shares):.1%} of the exhaustive search's time, and at most {shares.max():.1%}")


if __name__ == "__main__":
    main()
