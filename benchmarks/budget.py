"""How long a default run takes, and whether memory grows with the number of iterations."""

import tempfile
import time
from pathlib import Path

from benchmarks._common import PROGRAM, cost_of, nndyno
from benchmarks.verdicts import chain
from tests.models import onnx


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = chain(Path(folder, "chain.onnx"), 250)
        for runtimes in (["onnxruntime"], ["openvino"], ["onnxruntime", "openvino"]):
            targets = [word for runtime in runtimes for word in ("--on", runtime)]
            nndyno("bench", model, *targets, "--iterations", 1)  # installs what is missing
            start = time.monotonic()
            median = nndyno("bench", model, *targets)["results"][0]["latency"]["median_ns"]
            seconds = time.monotonic() - start
            print(f"default run on {' and '.join(runtimes)}, {median / 1e6:.1f} ms model: {seconds:.1f} s")

        tiny = onnx.add(Path(folder, "add.onnx"))
        for iterations in (10_000, 10_000_000):
            peak = cost_of(PROGRAM, "bench", tiny, "--iterations", iterations, "--json", "-").megabytes
            print(f"{iterations:,} iterations: the host peaks at {peak:.1f} MB")


if __name__ == "__main__":
    main()
