"""How often `compare --fail-if-slower 3%` fails a change that is none, and catches one that is real.

The models are the chains of verdicts.py, whose time grows with their length. Each is timed in runs of its own, in
turns with the others. Every old run is then compared with every new one, and so is every stretch of five turns.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks._common import PROGRAM, nndyno
from benchmarks.verdicts import chain

LENGTHS = {"old": 50, "unchanged": 50, "10% slower": 55, "30% slower": 65, "twice as slow": 100}
TURNS = 5


def measure(folder: Path, rounds: int) -> None:
    for case, length in LENGTHS.items():
        (folder / case).mkdir(parents=True, exist_ok=True)
        chain(folder / case / "net.onnx", length)
    for number, case in itertools.product(range(rounds), LENGTHS):
        document = nndyno("bench", folder / case / "net.onnx", "--duration", "0.8s")
        (folder / case / f"{number}.json").write_text(json.dumps(document))


def fails(old: list[Path], new: list[Path], *flags: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for file in old:
            Path(folder, file.name).symlink_to(file.resolve())
        command = [str(PROGRAM), "compare", folder, *map(str, new), "--fail-if-slower", "3%", *flags]
        status = subprocess.run(command, capture_output=True, check=False).returncode
    assert status in (0, 1)
    return status == 1


def report(folder: Path) -> None:
    runs = {case: sorted((folder / case).glob("*.json"), key=lambda file: int(file.stem)) for case in LENGTHS}
    old = runs.pop("old")
    medians = [json.loads(file.read_text())["results"][0]["latency"]["median_ns"] / 1e6 for file in old]
    print(f"the old model's medians: {min(medians):.3f} to {max(medians):.3f} ms in {len(old)} runs")
    for case, new in runs.items():
        pairs = [([a], [b]) for a, b in itertools.product(old, new)]
        stretches = [(old[i : i + TURNS], new[i : i + TURNS]) for i in range(len(old) - TURNS + 1)]
        shares = {
            "one file each": [fails(*pair) for pair in pairs],
            "with --drift 0": [fails(*pair, "--drift", "0") for pair in pairs],
            f"{TURNS} each in turns": [fails(*stretch) for stretch in stretches],
        }
        print(f"{case}:", "; ".join(f"{how} {statistics.mean(all):.1%} of {len(all)}" for how, all in shares.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=16, help="runs of each model; 0 judges those that were kept")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        measure(folder, arguments.rounds)
        report(folder)


if __name__ == "__main__":
    main()
