"""bench's requests a second with two in flight, over those of a Python loop on the runtime's own API.

The two take turns. OpenVINO's loop is an AsyncInferQueue, as in benchmark_app; the others use threads.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
from ai_edge_litert.interpreter import Interpreter

from benchmarks._common import nndyno
from tests.models.cases import model

IN_FLIGHT = 2
PAIRS = 7
SECONDS = 0.5
WIDTH, LAYERS, BATCH = 256, 24, 32
INPUT = np.random.default_rng(0).random((BATCH, WIDTH), np.float32)

Loop = Callable[[], float]


def count_calls(call: Callable[[], object]) -> int:
    count, end = 0, time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        call()
        count += 1
    return count


def on_threads(calls: list[Callable[[], object]]) -> Loop:
    def loop() -> float:
        with ThreadPoolExecutor(len(calls)) as pool:
            start = time.perf_counter()
            return sum(pool.map(count_calls, calls)) / (time.perf_counter() - start)

    return loop


def onnxruntime_loop(path: Path) -> Loop:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return on_threads([lambda: session.run(None, {"x": INPUT})] * IN_FLIGHT)


def litert_loop(path: Path) -> Loop:
    copies = [Interpreter(str(path), num_threads=1) for _ in range(IN_FLIGHT)]
    for copy in copies:
        copy.allocate_tensors()
        copy.set_tensor(copy.get_input_details()[0]["index"], INPUT)
    return on_threads([copy.invoke for copy in copies])


def openvino_loop(path: Path) -> Loop:
    properties = {"NUM_STREAMS": IN_FLIGHT, "INFERENCE_NUM_THREADS": IN_FLIGHT}
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(path, "CPU", properties), IN_FLIGHT)
    for request in queue:
        request.get_input_tensor().data[:] = INPUT

    def loop() -> float:
        start = time.perf_counter()
        count = count_calls(queue.start_async)
        queue.wait_all()
        return count / (time.perf_counter() - start)

    return loop


PEERS = {
    "onnxruntime": onnxruntime_loop,
    f"openvino,threads={IN_FLIGHT},property.NUM_STREAMS={IN_FLIGHT}": openvino_loop,
    "litert": litert_loop,
}


def ours(path: Path, target: str) -> float:
    work = ("--concurrency", IN_FLIGHT, "--duration", f"{SECONDS}s", "--processes", 1)
    return float(nndyno("bench", path, "--on", target, *work)["results"][0]["throughput"]["per_second"])


def main() -> int:
    print("| Runtime | Python loop | nndyno | Ratio | Least and most |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for target, peer in PEERS.items():
            runtime = target.split(",")[0]
            path = model(runtime, "dense", Path(folder), WIDTH, LAYERS, BATCH)
            loop = peer(path)
            loop()
            pairs = [(loop(), ours(path, target)) for _ in range(PAIRS)]
            ratios = [second / first for first, second in pairs]
            rates = " | ".join(f"{statistics.median(side):.0f}" for side in zip(*pairs, strict=True))
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"| {runtime} | {rates} | {statistics.median(ratios):.2f} | {spread} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
