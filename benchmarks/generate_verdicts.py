"""How often `generate` sees a difference that is not there, and finds one of 3%.

The workload is real: a decoder on ONNX Runtime with a cache and 100 equal matrix products, whose weights do not fit in
a core's caches. With 103 it is 3% slower by construction, less the share of the work that the two have in common.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks._common import nndyno
from tests.models import onnx

WIDTH = 256


def decoder(path: Path, length: int) -> Path:
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))[0].astype(np.float32)
    names = [*(f"t{i}" for i in range(length)), "logits"]
    nodes = [
        onnx.node("Gather", ["w", "input_ids"], ["t0"]),
        onnx.node("Concat", ["past", "input_ids"], ["present"], axis=1),
    ]
    nodes += [onnx.node("MatMul", [names[i], "w"], [names[i + 1]]) for i in range(length)]
    inputs = [onnx.value("input_ids", np.int64, [1, "new"]), onnx.value("past", np.int64, [1, "old"])]
    outputs = [onnx.value("logits", np.float32, [1, "new", WIDTH]), onnx.value("present", np.int64, [1, "all"])]
    onnx.build(path, nodes, inputs, outputs, {"w": rotation})
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="add each trial to this file, and count all that it holds")
    arguments, flags = parser.parse_known_args()  # the others go to generate
    with tempfile.TemporaryDirectory() as folder:
        log = arguments.keep or Path(folder, "trials.jsonl")
        short, long = decoder(Path(folder, "short.onnx"), 100), decoder(Path(folder, "long.onnx"), 103)
        cases = {"itself": [short, short], "3% slower": [short, long]}
        for _ in range(arguments.trials):
            for case, models in cases.items():
                document = nndyno("generate", *models, *flags)
                result = document["results"][1]
                trial = {"decode": result["comparison"], "first token": result["generation"]["first_token_comparison"]}
                with log.open("a") as file:
                    print(json.dumps({"case": case, "stop": document["stop"], **trial}), file=file)
        trials = [json.loads(line) for line in log.read_text().splitlines()]
    for case in cases:
        own = [trial for trial in trials if trial["case"] == case]
        for figure in ("decode", "first token"):
            print(
                f"{case}, {figure}: {dict(Counter(trial[figure]['verdict'] for trial in own))};",
                f"medians: ratio {statistics.median(trial[figure]['ratio'] for trial in own):.4f},",
                f"{statistics.median(trial['stop']['elapsed_ns'] for trial in own) / 1e9:.1f} s a comparison",
            )


if __name__ == "__main__":
    main()
