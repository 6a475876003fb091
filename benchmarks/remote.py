"""Whether a slow link changes the numbers: a real sshd behind a relay that delays it, against local runs."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from scipy import stats

from benchmarks._common import nndyno
from benchmarks.verdicts import chain
from tests.devices.ssh import Link, Sshd
from tests.models import vision


def timed(*args: object) -> tuple[dict[str, Any], float]:
    start = time.monotonic()
    document = nndyno(*args)
    if any(result["status"] != "ok" for result in document["results"]):
        raise RuntimeError(document["results"][0].get("reason"))
    return document, time.monotonic() - start


def compare_latency(model: Path, device: str, pairs: int) -> None:
    """Short runs on one core, in the order ABBA. The machine leaps between speeds, so the median ratio counts."""
    run = ("bench", model, "--duration", "300ms", "--processes", 1, "--cpus", max(os.sched_getaffinity(0)))
    changes = []
    for pair in range(pairs):
        order = ("local", device) if pair % 2 else (device, "local")
        medians = {name: timed(*run, "--device", name)[0]["results"][0]["latency"]["median_ns"] for name in order}
        changes.append(medians[device] / medians["local"] - 1)
    low, high = stats.quantile_test(changes).confidence_interval()
    middle = statistics.median(changes)
    print(f"latency against local, {pairs} pairs: {middle:+.1%} (95% interval {low:+.1%} to {high:+.1%})")


def compare_defaults(model: Path, device: str) -> None:
    for name in ("local", device):
        document, seconds = timed("bench", model, "--device", name, "--precision", "0.01%")
        (result,) = document["results"]
        print(
            f"a whole budget on {name.split(':')[0]}: {len(result['processes'])} processes and"
            f" {result['latency']['count']} runs of {result['latency']['median_ns'] / 1e6:.2f} ms, in {seconds:.1f} s"
        )


def compare_eval(folder: Path, device: str, round_trip: float) -> None:
    images = 1000
    for i in range(images):
        vision.plain(folder / f"images/{i % 3}/{i}.png", (vision.RED, vision.GREEN, vision.BLUE)[i % 3])
    model = vision.linear(folder / "net.onnx", [[0, 0, 0]] * (224 * 224 * 3), (1, 224, 224, 3), "uint8")
    run = ("eval", model, "--task", "classify", "--images", folder / "images")
    here, there = (timed(*run, "--device", name)[1] for name in ("local", device))
    print(
        f"eval of {images} images of 224x224: {here:.1f} s local, {there:.1f} s over the link;"
        f" a round trip for each would add {images * round_trip:.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--round-trip", type=float, default=0.05, help="in seconds")
    parser.add_argument("--pairs", type=int, default=80)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Sshd(folder) as sshd, Link(sshd.port, delay=options.round_trip / 2) as link:
            os.environ["PATH"] = f"{sshd.bin}:{os.environ['PATH']}"
            device = sshd.board(folder / "board", port=link.port)
            model = chain(folder / "chain.onnx", 50)
            for run in ("first", "second"):
                document, seconds = timed("bench", model, "--iterations", 1, "--device", device)
                facts = document["devices"][0]["link"]
                print(
                    f"{run} run: {facts['sent_bytes'] / 1e6:.1f} MB sent, {seconds:.1f} s,"
                    f" round trip {facts['round_trip_ns'] / 1e6:.0f} ms"
                )
            compare_latency(model, device, options.pairs)
            compare_defaults(model, device)
            compare_eval(folder, device, options.round_trip)


if __name__ == "__main__":
    main()
