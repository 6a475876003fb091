"""How often `bench`, with default settings, sees a difference that is not there, and finds one of 2%.

The workload is real: a chain of 50 equal matrix products on ONNX Runtime, about 1 ms on one thread. They share one
small matrix, so the 51st costs what the others do, and the longer chain is 2% slower by construction.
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

WIDTH = 96


def chain(path: Path, length: int) -> Path:
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))[0].astype(np.float32)
    nodes = [onnx.node("MatMul", [f"t{i}", "w"], [f"t{i + 1}"]) for i in range(length)]
    first, last = (onnx.value(f"t{i}", np.float32, [WIDTH, WIDTH]) for i in (0, length))
    onnx.build(path, nodes, [first], [last], {"w": rotation})
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="add each trial's document to this file, and count all that it holds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = arguments.keep or Path(folder, "trials.jsonl")
        short, long = chain(Path(folder, "short.onnx"), 50), chain(Path(folder, "long.onnx"), 51)
        cases: dict[str, list[object]] = {
            "itself": [short, "--on", "onnxruntime", "--on", "onnxruntime"],
            "2% slower": [short, long],
        }
        for _ in range(arguments.trials):
            for case, run in cases.items():
                document = nndyno("bench", *run)
                with log.open("a") as file:
                    print(json.dumps({"case": case, **document}), file=file)
        trials = [json.loads(line) for line in log.read_text().splitlines()]
    for case in cases:
        documents = [trial for trial in trials if trial["case"] == case]
        comparisons = [document["results"][1]["comparison"] for document in documents]
        latencies = [document["results"][0]["latency"]["median_ns"] for document in documents]
        print(
            f"{case}: {dict(Counter(each['verdict'] for each in comparisons))};",
            f"medians: ratio {statistics.median(each['ratio'] for each in comparisons):.4f},",
            f"±{statistics.median(50 * (each['high'] - each['low']) for each in comparisons):.2f}%,",
            f"{statistics.median(latencies) / 1e6:.2f} ms a run,",
            f"{statistics.median(each['stop']['elapsed_ns'] for each in documents) / 1e9:.1f} s a comparison",
        )


if __name__ == "__main__":
    main()
