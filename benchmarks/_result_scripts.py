"""As _scripts.py, for stored results. Most of these need no NumPy, and none runs a model."""

import json
import sys
from pathlib import Path
from typing import Any


def results_in(*files: str) -> list[Any]:
    return [result for file in files for result in json.loads(Path(file).read_text())["results"]]


def show(file: str) -> None:
    for result in results_in(file):
        print(result["name"], result["target"], result["latency"]["median_ns"], file=sys.stderr)


def report(file: str, page: str) -> None:
    results = results_in(file)
    rows = "".join(f"<tr><td>{each['name']}<td>{each['latency']['median_ns']}" for each in results)
    Path(page).write_text(f"<table>{rows}</table><script type=application/json>{json.dumps(results)}</script>")


def compare(old: str, new: str) -> None:
    import numpy as np

    for pair in zip(results_in(old), results_in(new), strict=True):
        logs = [
            np.log([np.median([turn["median_ns"] for turn in process["rounds"]]) for process in side["processes"]])
            for side in pair
        ]
        print(logs[1].mean() - logs[0].mean(), np.hypot(*(each.std() for each in logs)), file=sys.stderr)


def merge(merged: str, *files: str) -> None:
    Path(merged).write_text(json.dumps(results_in(*files), indent=2))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print([0, 0])
