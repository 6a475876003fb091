"""Comparing all layers of ResNet-50 on ONNX Runtime, optimisation off against on: nndyno and Polygraphy."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks._common import PROGRAM, nndyno
from benchmarks._resnet import pretrained
from tests.models import resnet

POLYGRAPHY = "polygraphy==0.53.6"

# Through its Python API, which is its quickest way: the command line passes the tensors through JSON files.
PEER = """
import sys, numpy, onnxruntime
from polygraphy import constants
from polygraphy.backend.onnx import BytesFromOnnx, ModifyOutputs, OnnxFromPath
from polygraphy.backend.onnxrt import OnnxrtRunner
from polygraphy.comparator import Comparator

model = BytesFromOnnx(ModifyOutputs(OnnxFromPath(sys.argv[1]), outputs=constants.MARK_ALL))()

def runner(level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads = 1
    return OnnxrtRunner(lambda: onnxruntime.InferenceSession(model, options), name=level)

runs = Comparator.run([runner("ORT_DISABLE_ALL"), runner("ORT_ENABLE_ALL")], [{"image": numpy.load(sys.argv[2])}])
Comparator.compare_accuracy(runs)
assert len(runs["ORT_ENABLE_ALL"][0]) == int(sys.argv[3])
"""


def tree_bytes(pid: int) -> int:
    """The resident memory of a process and its children, with shared pages counted in each."""
    with contextlib.suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
        return own + sum(tree_bytes(int(child)) for child in children)
    return 0


def measure(command: list[object], env: dict[str, str]) -> tuple[float, int]:
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env
    ) as process:
        while process.poll() is None:
            peak = max(peak, tree_bytes(process.pid))
            time.sleep(0.005)
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {process.returncode}")
    return time.perf_counter() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    peer = Path(os.environ["NNDYNO_DEPS"]) / POLYGRAPHY
    if not peer.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", peer, POLYGRAPHY], check=True
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, image = resnet.to_onnx(folder / "net.onnx", pretrained("resnet50.a1_in1k"), 224), folder / "image.npy"
        np.save(image, resnet.picture(0, 224))
        run = [model, "--input", image, "--on", "onnxruntime,optimization=none", "--on", "onnxruntime"]
        dumps = [result["dump"] for result in nndyno("dump", *run, "-o", folder)["results"]]
        commands: dict[str, list[object]] = {
            "Polygraphy": [sys.executable, "-c", PEER, model, image, dumps[0]["layers"]],
            "nndyno diff": [PROGRAM, "diff", *run, "--json", folder / "diff.json"],
            "nndyno diff of two dumps": [PROGRAM, "diff", *(dump["folder"] for dump in dumps)],
        }
        env = os.environ | {"PYTHONPATH": str(peer)}
        rounds = [{title: measure(command, env) for title, command in commands.items()} for _ in range(repeats)]
        layers = len(json.loads((folder / "diff.json").read_text())["results"][1]["diff"]["layers"])
    print(f"{layers} layers, {dumps[0]['bytes'] / 1e6:.0f} MB of tensors a side, median of {repeats}")
    for title in commands:
        seconds, peak = (statistics.median(each[title][i] for each in rounds) for i in (0, 1))
        speed = statistics.median(each["Polygraphy"][0] / each[title][0] for each in rounds)
        print(f"{title:26}{seconds:6.2f} s{speed:6.1f} times as fast{peak / 1e6:7.0f} MB")


if __name__ == "__main__":
    main()
