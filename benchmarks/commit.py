"""This checkout against an earlier commit: the CPU time of a clean build, and the times of three commands."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks._common import BUILD, PROGRAM
from benchmarks._resnet import pretrained
from benchmarks.score import write_case
from tests.models import resnet, vision

ROOT = BUILD.parent
REPEATS = 15


def build_seconds(sources: list[Path], folders: list[Path]) -> list[float]:
    """One job each, side by side, so that both meet the same machine. A busy loop replaces the first to end."""
    script = 'cmake -S "$0" -B "$1" --preset dev --log-level=ERROR && cmake --build "$1" --parallel 1'
    env = os.environ | {"CCACHE_DISABLE": "1"}
    builds = [
        subprocess.Popen(["sh", "-c", script, source, folder], env=env, stdout=subprocess.DEVNULL)
        for source, folder in zip(sources, folders, strict=True)
    ]
    first, first_status, first_usage = os.wait4(-1, 0)
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as loop:
        second, second_status, second_usage = os.wait4(-1, 0)
        loop.kill()
    if first_status or second_status:
        raise RuntimeError("a build failed")
    usages = {first: first_usage, second: second_usage}
    return [usages[build.pid].ru_utime + usages[build.pid].ru_stime for build in builds]


def commands(folder: Path) -> dict[str, list[object]]:
    """`eval` gets a model that costs little, so that nndyno's own share of its time is large."""
    truth, found = write_case(folder, 5000)
    for i in range(1000):
        (folder / f"images/{i % 3}").mkdir(parents=True, exist_ok=True)
        vision.noise(i, 50, 38).resize((500, 375)).save(folder / f"images/{i % 3}/{i}.jpg")
    classifier = vision.linear(folder / "linear.onnx", np.ones((224 * 224 * 3, 3)), (1, 3, 224, 224))
    net = resnet.to_onnx(folder / "resnet.onnx", pretrained("resnet18.a1_in1k"), 224)
    return {
        "score": ["score", "--truth", truth, found],
        "eval": ["eval", classifier, "--task", "classify", "--images", folder / "images"],
        "diff": ["diff", net, "--on", "onnxruntime,optimization=none", "--on", "onnxruntime"],
    }


def seconds_of(command: Sequence[object]) -> float:
    start = time.perf_counter()
    subprocess.run([*map(str, command)], capture_output=True, check=True)
    return time.perf_counter() - start


def compare_commands(programs: list[Path], folder: Path) -> None:
    for name, words in commands(folder).items():
        pairs = []
        for repeat in range(REPEATS):
            times = {program: seconds_of([program, *words]) for program in programs[:: (-1) ** repeat]}
            pairs.append([times[program] for program in programs])
        old, new = np.median(pairs, axis=0)
        low, ratio, high = statistics.quantiles(ours / theirs for theirs, ours in pairs)
        print(f"{name}: {old:.3f} s and {new:.3f} s; ratio {ratio:.2f}, quartiles {low:.2f} to {high:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="88b3fd2")
    parser.add_argument("--program", type=Path, help="that commit's program; then nothing is built")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs = [options.program, PROGRAM]
        if not options.program:
            subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, folder / "source"], check=True)
            subprocess.run(["git", "-C", folder / "source", "checkout", "-q", options.commit], check=True)
            old, new = build_seconds([folder / "source", ROOT], [folder / "old", folder / "new"])
            print(f"clean build: {old:.0f} and {new:.0f} CPU seconds; ratio {new / old:.2f}", flush=True)
            programs = [folder / "old/bin/nndyno", folder / "new/bin/nndyno"]
        compare_commands(programs, folder)


if __name__ == "__main__":
    main()
