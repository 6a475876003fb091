"""How often `--fail-if-slower 3%` fails a change that is none, and catches one that is real, beside a changing load.

The models are real. Each gets a side branch of small matrix products, whose length is set on the quiet machine so that
the whole is 5% or 10% slower. No run serves two trials, and a trial's old and new stored runs are minutes apart.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from benchmarks._common import PROGRAM, nndyno
from benchmarks._resnet import hub_file, pretrained
from tests.models import resnet
from tests.models.onnx import node, value

GATE = ("--fail-if-slower", "3%")
WIDTH = 64
FLAGS = {
    "minilm_int8": ["--dim", "batch_size=1", "--dim", "sequence_length=32"],
    "resnet18": [],
    "minilm_float": ["--dim", "batch_size=1", "--dim", "sequence_length=8"],  # which waits for memory
}
# Arithmetic, and copies that empty the shared cache.
WORK = """
import numpy as np
square, block = np.ones((512, 512), np.float32), np.ones(4_000_000, np.float32)
while True:
    square @ square, block.copy()
"""


def real_model(name: str, folder: Path) -> Path:
    if name == "resnet18":
        return Path(resnet.to_onnx(folder / "source.onnx", pretrained("resnet18.a1_in1k"), 96))
    return hub_file("Xenova/all-MiniLM-L6-v2", f"onnx/model{'_quantized' if name == 'minilm_int8' else ''}.onnx")


def with_branch(source: Path, length: int, path: Path) -> Path:
    """Its file's name goes into the model, so that no two have the same bytes."""
    model = onnx.load(source)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))[0].astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(rotation, "rotation"))
    model.graph.node.extend(node("MatMul", [f"side{i}", "rotation"], [f"side{i + 1}"]) for i in range(length))
    model.graph.input.append(value("side0", np.float32, [2 * WIDTH, WIDTH]))
    model.graph.output.append(value(f"side{length}", np.float32, [2 * WIDTH, WIDTH]))
    model.doc_string = path.name
    onnx.save(model, path)
    return path


def prepare(name: str, folder: Path) -> None:
    """Leaves old.onnx committed as net.onnx, and same.onnx, 5.onnx and 10.onnx beside it."""
    folder.mkdir()
    source = real_model(name, folder)
    old = with_branch(source, 1, folder / "old.onnx")
    with_branch(source, 1, folder / "same.onnx")
    doubling = 200  # products
    # A long branch gives the cost of one roughly. A shorter one then corrects it, since they cost less in a few.
    for share, processes in ((1, 2), (0.2, 10)):
        trial = with_branch(source, 1 + round(share * doubling), folder / "10.onnx")
        flags = ("--duration", f"{processes / 2}s", "--processes", processes, *FLAGS[name])
        ratio = nndyno("bench", old, trial, *flags)["results"][1]["comparison"]["ratio"]
        doubling = round(doubling * share / max(ratio - 1, share / 10))
    for percent in (5, 10):
        with_branch(source, 1 + round(doubling * percent / 100), folder / f"{percent}.onnx")
    place(folder, "old")
    for words in (["init", "-q"], ["add", "net.onnx"], ["commit", "-qm", "old"]):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], cwd=folder, check=True)


def place(folder: Path, version: str) -> None:
    (folder / "net.onnx").write_bytes((folder / f"{version}.onnx").read_bytes())


@contextlib.contextmanager
def changing_load() -> Iterator[None]:
    """Every 1 to 6 s, another number of programs is at work, from none to one for each core."""
    cores = len(os.sched_getaffinity(0))
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    programs = [subprocess.Popen([sys.executable, "-c", WORK], env=environment) for _ in range(cores)]
    done = threading.Event()

    def vary() -> None:
        while not done.is_set():
            busy = random.randint(0, cores)
            for index, program in enumerate(programs):
                program.send_signal(signal.SIGCONT if index < busy else signal.SIGSTOP)
            done.wait(random.uniform(1, 6))

    thread = threading.Thread(target=vary)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for program in programs:
            program.kill()
            program.wait()


def bench(folder: Path, version: str, output: str, *flags: str) -> None:
    place(folder, version)
    command = [str(PROGRAM), "bench", "net.onnx", "--json", output, *FLAGS[folder.name], *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr


def take_trial(folders: list[Path], number: int, arguments: argparse.Namespace) -> None:
    for folder in folders:
        bench(folder, "old", f"{number}.old.json")
    for folder in folders if arguments.only != "compare" else []:
        for version in ("same", "5"):
            bench(folder, version, f"{number}.against.{version}.json", "--against", "HEAD", *GATE)
    for version in ("same", "10"):
        for folder in folders:
            bench(folder, version, f"{number}.{version}.json")


def compared(old: Path, new: Path) -> dict[str, Any]:
    try:
        result: dict[str, Any] = nndyno("compare", old, new, *GATE)["results"][0]
    except RuntimeError:  # a run had too few processes
        return {"change": {"figures": [{}]}}
    return result


def outcomes(folder: Path) -> dict[str, list[dict[str, Any]]]:
    """The judged result of each trial, by its case."""
    found = defaultdict(list)
    for version, case in (("same", "no change"), ("5", "5% slower")):
        for file in folder.glob(f"*.against.{version}.json"):
            found[f"--against, {case}"].append(json.loads(file.read_text())["results"][1])
    for version, case in (("same", "no change"), ("10", "10% slower")):
        for old in folder.glob("*.old.json"):
            new = old.with_name(old.name.replace("old", version))
            found[f"compare, {case}"].append(compared(old, new))
    return found


def summary(results: list[dict[str, Any]]) -> str:
    """A trial with no interval fails whatever the change, so it is counted apart: it is no catch, and a false alarm."""
    judged = [result for result in results if "interval" in result["change"]["figures"][0]]
    changes = [result["change"]["figures"][0]["change"] for result in judged] or [np.nan]
    failed = sum(result["status"] != "ok" for result in judged)
    return (
        f"{failed} of {len(results)} failed ({failed / len(results):.0%}), "
        f"and {len(results) - len(judged)} had no interval; median change {statistics.median(changes):+.1%}"
    )


def report(folders: list[Path]) -> None:
    cases = {folder.name: outcomes(folder) for folder in folders}
    for case in cases[folders[0].name]:
        print(f"{case}: {summary([result for own in cases.values() for result in own[case]])}")
        for name, own in cases.items():
            print(f"  {name}: {summary(own[case])}")
    for folder in folders:
        results = [json.loads(file.read_text())["results"][0] for file in folder.glob("*.old.json")]
        medians = [result["latency"]["median_ns"] / 1e6 for result in results]
        print(f"{folder.name}: the old model's medians lay between {min(medians):.2f} and {max(medians):.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20, help="of each model; 0 judges those that were kept")
    parser.add_argument("--keep", type=Path, help="a folder for the models and the runs, to which trials are added")
    parser.add_argument("--only", choices=["compare"], help="leave --against out, which takes most of the hour")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [(arguments.keep or Path(scratch)).resolve() / name for name in FLAGS]
        folders[0].parent.mkdir(exist_ok=True)
        for folder in folders:
            if not folder.exists():
                prepare(folder.name, folder)
        first, began = len(list(folders[0].glob("*.old.json"))), time.monotonic()
        with changing_load():
            for number in range(first, first + arguments.trials):
                take_trial(folders, number, arguments)
                print(f"trial {number + 1}, after {time.monotonic() - began:.0f} s", file=sys.stderr)
        report(folders)


if __name__ == "__main__":
    main()
