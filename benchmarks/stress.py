"""`stress`'s figures: false findings, overhead, random graphs and soaks."""

import argparse
import json
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks._common import BUILD, PROGRAM, nndyno
from tests.e2e.harness import fake
from tests.models import onnx
from tests.models.cases import RUNTIMES, model


def healthy(folder: Path, _: argparse.Namespace) -> bool:
    """No finding in 50 runs of an adapter with no fault, each long enough for leaks to be judged."""
    path = onnx.identity(folder / "net.onnx", "float32", [1, 4])
    scenarios = ["infer", "compile", "kill", "degrade", "leak"]
    findings = 0
    for seed in range(50):
        flags = ("--scenario", scenarios[seed % 5], "--seed", seed, "--processes", 1 + seed % 2, "--duration", "600ms")
        (result,) = nndyno("stress", path, "--on", fake("sleep=500us", "allocate=1"), *flags)["results"]
        if result["status"] != "ok":
            findings += 1
            print(result["reason"])
    print(f"{findings} false findings in 50 runs")
    return findings == 0


def bare_rate(path: Path, loops: int, runs: int) -> float:
    """Of that many bare loops at once, without the time that they take to start."""
    library = next(Path(sysconfig.get_path("purelib")).glob("onnxruntime/capi/libonnxruntime.so*"))

    def seconds(count: int) -> float:
        start = time.perf_counter()
        command = [str(part) for part in (BUILD / "benchmarks/bare/bare_onnxruntime", library, path, count)]
        for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(loops)]:
            if process.wait() != 0:
                raise RuntimeError("a bare loop failed")
        return time.perf_counter() - start

    return loops * runs / (seconds(runs + 1) - seconds(1))


def overhead(folder: Path, _: argparse.Namespace) -> bool:
    """At least 90% of the iterations of bare loops, on a model of about 1 ms."""
    random = np.random.default_rng(0)
    shapes = {"in": (256, 1), "out": (4, 256), "wide": (4, 384), "square": (384, 384), "narrow": (384, 1)}
    constants = {name: random.normal(0, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}
    products = [("in", "a"), ("p0", "wide"), ("p1", "square"), ("p2", "narrow"), ("out", "p3"), ("b", "p4")]
    nodes = [onnx.node("MatMul", list(pair), [f"p{i}"]) for i, pair in enumerate(products)]
    a, b, total = (onnx.value(name, np.float32, [1, 4]) for name in ("a", "b", "sum"))
    path = onnx.build(
        folder / "slow.onnx", [*nodes, onnx.node("Add", ["p5", "b"], ["sum"])], [a, b], [total], constants
    )
    shares: list[float] = []
    for threads in (2, 8):
        pairs = []
        for _pair in range(3):
            record = nndyno("stress", path, "--threads", threads, "--duration", "1.5s")["results"][0]["stress"]
            pairs.append((record["per_second"], bare_rate(path, threads, 3000 // threads)))
        shares.append(statistics.median(ours / bare for ours, bare in pairs))
        print(
            f"{threads} threads: {shares[-1]:.0%} of {statistics.median(bare for _, bare in pairs):.0f} runs a second"
        )
    return bool(min(shares) >= 0.9)


def graphs(_: Path, arguments: argparse.Namespace) -> bool:
    """What 1,000 random graphs find. A finding is news about a runtime, and no failure of this benchmark."""
    targets = [f"--on={runtime}" for runtime in ("onnxruntime", "openvino", "litert")]
    flags = ("--scenario", "random", "--graphs", 1000, "--keep-going", "--save", arguments.save)
    results = nndyno("stress", *targets, *flags)["results"]
    for result in results:
        record = result["stress"]
        counts = f"{record['checked']} checked, {record['declined']} declined, {record['duration_ns'] / 1e9:.0f} s"
        print(f"{result['target']}: {result['status']}, {counts}")
        for finding in record["findings"]:
            print(f"  {finding['count']} x {finding['reason']} ({finding['saved']})")
    return all(result["stress"]["iterations"] == 1000 for result in results)


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def soak(folder: Path, arguments: argparse.Namespace) -> bool:
    """The four runtimes side by side, with 20 threads each. The host's memory must be flat."""
    hosts = {}
    for runtime in RUNTIMES:
        flags = ["--on", runtime, "--threads", "20", "--duration", f"{arguments.seconds}s", "--json", "-"]
        command = [str(PROGRAM), "stress", str(model(runtime, "dense", folder)), *flags]
        hosts[runtime] = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    readings = []
    for share in (0.1, 0.88):
        time.sleep(share * arguments.seconds)
        readings.append({name: resident_megabytes(host.pid) for name, host in hosts.items() if host.poll() is None})
    early, late = readings
    print("| Runtime | Outcome | Runs checked | Worker's memory | Host's memory |\n| --- | --- | --- | --- | --- |")
    for name, host in hosts.items():
        (result,) = json.loads(host.communicate()[0])["results"]
        timeline = result["stress"]["timeline"]
        worker = " to ".join(
            f"{each['resident_bytes'] / 1e6:.1f}" for each in timeline[len(timeline) // 10 :][:1] + timeline[-1:]
        )
        cells = f"{result.get('reason', 'passed')} | {result['stress']['checked']:,} | {worker} MB"
        ours = f"{early.get(name, 0):.1f} to {late.get(name, 0):.1f} MB"
        print(f"| {name} {result['runtime']['version']} | {cells} | {ours} |")
    return all(name in late and late[name] - early[name] < 1 for name in hosts)


def main() -> int:
    parts: list[Callable[[Path, argparse.Namespace], bool]] = [healthy, overhead, graphs, soak]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[part.__name__ for part in parts])
    parser.add_argument("--seconds", type=int, default=300, help="of the soak")
    parser.add_argument("--save", default=BUILD / "findings", help="the folder for graphs that fail")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        chosen = [part for part in parts if not arguments.only or part.__name__ in arguments.only]
        verdicts = [part(Path(folder), arguments) for part in chosen]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
