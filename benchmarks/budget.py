"""How long a default run takes, and whether memory grows with the number of iterations."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks._common import PROGRAM, nndyno
from benchmarks.verdicts import chain
from tests.models import onnx


def peak_megabytes(*args: object) -> float:
    """Of the host, read while it lives: its own high-water mark starts anew at exec, unlike the one in rusage."""
    host = subprocess.Popen([str(PROGRAM), *map(str, args)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while os.waitid(os.P_PID, host.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        for line in Path(f"/proc/{host.pid}/status").read_text().splitlines():
            peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
        time.sleep(0.002)
    host.wait()
    return peak * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = chain(Path(folder, "chain.onnx"), 250)
        for runtimes in (["onnxruntime"], ["openvino"], ["onnxruntime", "openvino"]):
            targets = [word for runtime in runtimes for word in ("--on", runtime)]
            nndyno("bench", model, *targets, "--iterations", 1)  # installs what is missing
            start = time.monotonic()
            median = nndyno("bench", model, *targets)["results"][0]["latency"]["median_ns"]
            print(
                f"default run on {' and '.join(runtimes)}, {median / 1e6:.1f} ms model: {time.monotonic() - start:.1f} s"
            )

        tiny = onnx.add(Path(folder, "add.onnx"))
        for iterations in (10_000, 10_000_000):
            peak = peak_megabytes("bench", tiny, "--iterations", iterations, "--json", Path(folder, "r.json"))
            print(f"{iterations:,} iterations: the host peaks at {peak:.1f} MB")


if __name__ == "__main__":
    main()
