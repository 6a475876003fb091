"""Every command that takes an input, from the shell and from Python, beside the fastest peer or a plain script.

Each job has a small input and one ten times as large. A time is that of a fresh process, imports and all, unless the
job is marked *: the script's time, and Python's, then leave out the interpreter's start. Of a command that spends a
budget, only what comes before and after that counts. The ratios are the script's time over the slower of nndyno's two:
in all, and outside what the runtime took in the script.
"""

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from onnx import load, numpy_helper

from benchmarks import eval as classifying
from benchmarks import report as reporting
from benchmarks import score as scoring
from benchmarks._common import BUILD, PROGRAM, nndyno
from benchmarks.generate_verdicts import decoder
from benchmarks.verdicts import chain
from tests.models import onnx, resnet

ONCE = {"iterations": 1, "warmup": 0}
FROM_PYTHON = """
import json, sys, time, nndyno
command, paths, flags = json.loads(sys.argv[1])
start = time.perf_counter()
getattr(nndyno, command)(*paths, **flags)
print(json.dumps([time.perf_counter() - start, 0]))
"""


@dataclass
class Job:
    size: str
    scripts: list[list[object]]  # Python's arguments for each peer
    command: str = ""
    paths: list[Path] = field(default_factory=list)
    flags: dict[str, Any] = field(default_factory=dict)
    python: list[object] | None = None  # for what only Python can be given
    warm: bool = False
    budget: Callable[[Any], float] | None = None  # the seconds that its result spent
    counts_runtime: bool = False  # since the models are loaded and run outside that budget


def script(*words: object) -> list[object]:
    return ["-m", "benchmarks._scripts", *words]


def on_results(*words: object) -> list[object]:
    return ["-m", "benchmarks._result_scripts", *words]


def until_stop(document: Any) -> float:
    return float(document["stop"]["elapsed_ns"] / 1e9)


def dense(folder: Path, scale: int) -> tuple[Path, str]:
    return onnx.dense(folder / "net.onnx", width=512, layers=4 * scale), f"{4 * scale} MB"


def bench(folder: Path, scale: int, _: Any) -> Job:
    model, size = dense(folder, scale)
    return Job(size, [script("run_once", model)], "bench", [model], ONCE, budget=until_stop)


def generate(folder: Path, scale: int, _: Any) -> Job:
    model, flags = decoder(folder / "net.onnx", 100 * scale), {**ONCE, "prompt_tokens": 8, "new_tokens": 2}
    return Job(f"{100 * scale} layers", [script("generate", model)], "generate", [model], flags, budget=until_stop)


def tune(folder: Path, scale: int, _: Any) -> Job:
    model, size = dense(folder, scale)
    flags = {"on": "onnxruntime", "threads": 1, "max_time": "300ms"}
    return Job(size, [script("run_once", model)], "tune", [model], flags, budget=until_stop)


def stress(folder: Path, scale: int, _: Any) -> Job:
    model, size = dense(folder, scale)
    flags = {"scenario": "infer", "threads": 2, "duration": "200ms"}
    return Job(size, [script("stress", model)], "stress", [model], flags, budget=lambda _: 0.2, counts_runtime=True)


def inspect(folder: Path, scale: int, _: Any) -> Job:
    model, size = dense(folder, scale)
    return Job(size, [script("inspect", model)], "inspect", [model])


def support(folder: Path, scale: int, _: Any) -> Job:
    (folder / "models").mkdir()
    for seed in range(20 * scale):
        onnx.dense(folder / f"models/{seed}.onnx", seed=seed)
    return Job(f"{20 * scale} models", [script("support", folder / "models")], "support", [folder / "models"])


def profile(folder: Path, scale: int, _: Any) -> Job:
    model = chain(folder / "net.onnx", 50 * scale)
    return Job(f"{50 * scale} layers", [script("profile", model, 20, folder)], "profile", [model], {"iterations": 20})


def nets(folder: Path, scale: int) -> tuple[Path, Path, Path]:
    layers = resnet.small(32, 2 * scale)
    np.save(folder / "image.npy", resnet.picture(0, 224))
    changed = resnet.with_changed_weights(layers, "layer1.1.conv1", 0)
    return (
        resnet.to_onnx(folder / "a.onnx", layers, 224),
        resnet.to_onnx(folder / "b.onnx", changed, 224),
        folder / "image.npy",
    )


def dump(folder: Path, scale: int, _: Any) -> Job:
    model, _, image = nets(folder, scale)
    flags = {"input": image, "output": folder / "dump"}
    return Job(f"{2 * scale} blocks", [script("dump", model, image, folder)], "dump", [model], flags)


def diff(folder: Path, scale: int, _: Any) -> Job:
    first, second, image = nets(folder, scale)
    return Job(f"{2 * scale} blocks", [script("diff", first, second, image)], "diff", [first, second], {"input": image})


def suite(folder: Path, scale: int, given: Any) -> Job | None:
    cases = sorted(model.parent for model in given.onnx_cases.rglob("model.onnx"))[:: 10 // scale]
    for case in cases:
        shutil.copytree(case, folder / "cases" / case.relative_to(given.onnx_cases))
    job = Job(f"{len(cases)} cases", [script("suite", folder / "cases")], "suite", [folder / "cases"])
    return job if cases else None


def logits(folder: Path, scale: int, _: Any) -> Job:
    random = np.random.default_rng(0)
    weights = random.normal(size=(8, 30522))
    x, y = onnx.value("x", np.float32, [1, 32, 8]), onnx.value("logits", np.float32, [1, 32, 30522])
    models = [
        onnx.build(folder / f"{i}.onnx", [onnx.node("MatMul", ["x", "w"], ["logits"])], [x], [y], {"w": np.float32(w)})
        for i, w in enumerate([weights, weights + random.normal(0, 0.02, weights.shape)])
    ]
    np.save(folder / "rows.npy", np.float32(random.normal(size=(20 * scale, 1, 32, 8))))
    flags = {"task": "agree", "input": folder / "rows.npy"}
    return Job(f"{20 * scale} samples", [script("agree", *models, folder / "rows.npy")], "eval", models, flags)


def arrays(folder: Path, scale: int, _: Any) -> Job:
    words = (*(onnx.dense(folder / f"{seed}.onnx", seed=seed) for seed in (0, 1)), 2000 * scale)
    ours = script("our_eval_arrays", *words)
    return Job(f"{2000 * scale} arrays", [script("eval_arrays", *words)], python=ours, warm=True)


def check(folder: Path, scale: int, _: Any) -> Job:
    model = onnx.dense(folder / "net.onnx")
    np.save(folder / "weights.npy", [numpy_helper.to_array(each) for each in load(model).graph.initializer])
    words = (model, folder / "weights.npy", 2000 * scale)
    return Job(f"{2000 * scale} arrays", [script("check", *words)], python=script("our_check", *words), warm=True)


def wav(folder: Path, scale: int, _: Any) -> Job:
    model, clip = onnx.identity(folder / "net.onnx", np.float32, [1, 16000]), folder / "long.wav"
    soundfile.write(clip, np.random.default_rng(0).integers(-9999, 9999, 16000 * 120 * scale, np.int16), 16000)
    flags = {**ONCE, "input": clip}
    return Job(f"{2 * scale} minutes", [script("first_second", model, clip)], "bench", [model], flags)


def photographs(folder: Path, scale: int, given: Any) -> Job | None:
    if not given.model or not given.data:
        return None
    images = sorted(given.data.glob("*.jp*g", case_sensitive=False))
    classifying.link_copies(folder / "images", images, [0] * len(images), scale)
    flags = {"task": "classify", "preprocess": "torchvision", "label_offset": 0}
    flags |= {"images": folder / "images", "truth": folder / "images/truth.txt"}
    peer = script("photographs", given.model, folder / "images")
    return Job(f"{len(images) * scale} images", [peer], "eval", [given.model], flags, warm=True)


def score(folder: Path, scale: int, _: Any) -> Job:
    truth, found = scoring.write_case(folder, 500 * scale)
    peers: list[list[object]] = [["-c", scoring.script_of(peer), truth, found] for peer in scoring.PEERS]
    return Job(f"{500 * scale} images", peers, "score", [found], {"truth": truth}, warm=True)


def stored(folder: Path, scale: int, *command: object) -> Path:
    """Real results, repeated. They are measured once for all the jobs."""
    measured = folder.parent / f"{command[0]}.json"
    if not measured.exists():
        run = (chain(folder / "net.onnx", 50), "--on", "onnxruntime", "--on", "openvino")
        measured.write_text(json.dumps(nndyno(*command, *run)))
    return reporting.multiplied(json.loads(measured.read_text()), folder / "stored.json", 100 * scale)


def show(folder: Path, scale: int, _: Any) -> Job:
    file = stored(folder, scale, "bench")
    return Job(f"{100 * scale} results", [on_results("show", file)], "show", [file])


def report(folder: Path, scale: int, _: Any) -> Job:
    file, page = stored(folder, scale, "bench"), folder / "page.html"
    return Job(
        f"{100 * scale} results", [on_results("report", file, folder / "theirs")], "report", [file], {"html": page}
    )


def compare(folder: Path, scale: int, _: Any) -> Job:
    file = stored(folder, scale, "bench")
    return Job(f"{100 * scale} results", [on_results("compare", file, file)], "compare", [file, file])


def merge(folder: Path, scale: int, _: Any) -> Job:
    file, flags = stored(folder, scale, "suite", "--max-iterations", 50), {"json": folder / "merged.json"}
    return Job(f"{100 * scale} results", [on_results("merge", folder / "theirs", file)], "merge", [file], flags)


MAKERS = [bench, generate, tune, stress, inspect, support, profile, dump, diff, suite, logits, arrays, check, wav]
JOBS = {make.__name__: make for make in [*MAKERS, photographs, score, show, report, compare, merge]}


def run(command: list[object]) -> tuple[float, str]:
    """Its seconds, and the last line that it printed. A failed check is a result like any other."""
    start = time.perf_counter()
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    if done.returncode != 0 and not done.stdout:
        raise RuntimeError(f"{command}: {done.stderr[-2000:]}")
    return time.perf_counter() - start, done.stdout.rstrip().rpartition("\n")[2]


def run_python(job: Job, words: list[object]) -> tuple[float, float]:
    """Its seconds, and those of them in the runtime."""
    whole, line = run([sys.executable, *words])
    own, runtime = json.loads(line)[:2]
    return own if job.warm else whole, runtime if isinstance(runtime, float) else 0


def one_turn(job: Job, folder: Path) -> dict[str, float]:
    flags = job.flags | ({"json": folder / "result.json"} if job.budget else {})
    seconds, runtime = min(run_python(job, each) for each in job.scripts)
    within = runtime if job.budget and not job.counts_runtime else 0
    times = {"script": seconds - within, "runtime": runtime - within}

    def spent() -> float:
        return job.budget(json.loads(flags["json"].read_text())) if job.budget else 0

    if job.command:
        words = [f"--{key.replace('_', '-')}={value}" for key, value in flags.items()]
        times["shell"] = run([PROGRAM, job.command, *words, *job.paths])[0] - spent()
    call = json.dumps([job.command, job.paths, flags], default=str)
    times["Python"] = run_python(job, job.python or ["-c", FROM_PYTHON, call])[0] - spent()
    return times


def row_of(name: str, job: Job, turns: list[dict[str, float]]) -> str:
    times = {key: statistics.median(turn[key] for turn in turns) for key in turns[0]}
    ours, runtime = max(times.get("shell", 0), times["Python"]), times["runtime"]
    outside = f"{(times['script'] - runtime) / (ours - runtime):.1f}" if ours > runtime else "-"
    cells = [f"{times[key]:.3f}" if key in times else "-" for key in ("script", "shell", "Python")]
    return f"| {name}{'*' * job.warm} | {job.size} | {' | '.join(cells)} | {times['script'] / ours:.1f} | {outside} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--model", type=Path, help="for photographs: a .tflite classifier with a square NHWC input")
    parser.add_argument("--data", type=Path, help="and a folder of a few hundred JPEG photographs")
    parser.add_argument("--onnx-cases", type=Path, default=Path("/usr/share/libonnx-testdata/data"))
    parser.add_argument("--keep", type=Path, help="leave the inputs in this new folder, to profile with")
    given = parser.parse_args()
    if unknown := set(given.jobs) - JOBS.keys():
        parser.error(f"there is no job {min(unknown)}")
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, [BUILD.parent / "python", scoring.install_peers()]))
    for package in ("python", "benchmarks"):  # as an installation is, even with PYTHONDONTWRITEBYTECODE
        compileall.compile_dir(BUILD.parent / package, quiet=1)
    os.environ["NNDYNO_PROGRAM"] = str(PROGRAM)
    print("| Job | Input | Script, s | Shell, s | Python, s | Times as fast | Outside the runtime |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.jobs or JOBS:
            for scale in (1, 10):
                folder = Path(given.keep or scratch, f"{name}_{scale}")
                folder.mkdir(parents=True)
                job = JOBS[name](folder, scale, given)
                if job is None:
                    print(f"| {name} | not run; see --help |")
                    break
                print(row_of(name, job, [one_turn(job, folder) for _ in range(given.turns)]), flush=True)


if __name__ == "__main__":
    main()
