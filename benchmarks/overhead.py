"""What nndyno adds to a runtime's call: its median on a one-operator model against that of a bare C++ loop.

The two take turns on one core, in fresh processes. It exits with 1 if they differ by more than 5% and 100 ns.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from tests.models.cases import model

BUILD = Path(__file__).parents[1] / "build"
PACKAGES = Path(sysconfig.get_path("purelib"))
LIBRARIES = {
    "litert": "ai_edge_litert/libLiteRt.so",
    "onnxruntime": "onnxruntime/capi/libonnxruntime.so*",
    "openvino": "openvino/libs/libopenvino_c.so*",
    "executorch": "executorch/lib/libexecutorch_kernels_optimized.so",
}


def output_of(*command: object) -> str:
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, check=True).stdout


def medians(runtime: str, path: Path, iterations: int) -> tuple[float, float]:
    library = next(PACKAGES.glob(LIBRARIES[runtime]))
    bare = output_of(BUILD / f"benchmarks/bare/bare_{runtime}", library, path, iterations)
    target = f"{runtime}@{library.parent},threads=1"
    ours = output_of(BUILD / "bin/nndyno", "bench", path, "--on", target, "--iterations", iterations, "--json", "-")
    return float(bare), json.loads(ours)["results"][0]["latency"]["median_ns"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=21)
    parser.add_argument("--iterations", type=int, default=30_000)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Runtime | Bare loop | nndyno | Difference |\n| --- | --- | --- | --- |")
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        for runtime in LIBRARIES:
            path = model(runtime, "add", Path(folder))
            pairs = [medians(runtime, path, arguments.iterations) for _ in range(arguments.pairs)]
            bare, ours = (statistics.median(side) for side in zip(*pairs, strict=True))
            added = statistics.median(second - first for first, second in pairs)
            verdicts.append(abs(added) <= max(100, bare / 20))
            cells = f"{bare:.0f} ns | {ours:.0f} ns | {added:+.0f} ns ({added / bare:+.1%})"
            print(f"| {runtime} | {cells} |", flush=True)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
