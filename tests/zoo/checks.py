"""Holds what nndyno gives against what a model's own pipeline does. Each check yields its findings."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
import openvino

from tests.zoo.models import Arrays, Case, Expected, Trial
from tests.zoo.speech import Transcripts

PROGRAM = Path(os.environ.get("NNDYNO_BUILD", Path(__file__).parents[2] / "build")) / "bin/nndyno"


class Finding(NamedTuple):
    passed: bool
    text: str


class RefusedError(Exception):
    pass


def results(*args: Any) -> list[Any]:
    done = subprocess.run([PROGRAM, *map(str, args), "--json", "-"], capture_output=True, text=True, check=False)
    found: list[Any] = json.loads(done.stdout)["results"] if done.stdout else []
    if done.returncode != 0:
        raise RefusedError(" ".join([done.stderr.strip(), *(each.get("reason", "") for each in found)]))
    return found


def outputs_of(model: Path, case: Case, scratch: Path) -> Arrays:
    once = ("--iterations", 1, "--warmup", 0, "--processes", 1)
    (result,) = results("bench", model, "--input", case.sample, *once, "--save-outputs", scratch / "saved")
    return {each["name"]: np.load(scratch / f"saved/0/{i}.npy") for i, each in enumerate(result["outputs"])}


def echo_of(trial: Trial) -> Path:
    """A model that gives the same inputs back, among the same files."""
    (folder := trial.scratch / "echo").mkdir()
    for file in trial.model.parent.iterdir():
        if not file.name.startswith(trial.model.name):
            (folder / file.name).symlink_to(file)
    inputs = onnx.load(trial.model, load_external_data=False).graph.input
    outputs = [onnx.helper.make_value_info(f"same_{each.name}", each.type) for each in inputs]
    nodes = [onnx.helper.make_node("Identity", [each.name], [f"same_{each.name}"]) for each in inputs]
    graph = onnx.helper.make_graph(nodes, "echo", inputs, outputs)
    onnx.save(
        onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]), folder / "m.onnx"
    )
    return folder / "m.onnx"


def nearness(what: str, pairs: list[tuple[np.ndarray, np.ndarray]], bound: float) -> Finding:
    """The bound is on the largest difference, as a share of the largest value."""
    if not pairs:
        return Finding(False, f"{what}: none has a name that the pipeline knows")
    for ours, theirs in pairs:
        if ours.shape != theirs.shape:
            return Finding(False, f"{what}: the shape is {ours.shape}, and the pipeline's {theirs.shape}")
    error = np.max([np.abs(ours - theirs).max() / (np.abs(theirs).max() or 1) for ours, theirs in pairs])
    return Finding(bool(error <= bound), f"{what}: {len(pairs)} are off by at most {error:.1e}")


def answers(trial: Trial, expected: Expected) -> Iterator[Finding]:
    echo = echo_of(trial)
    inputs, outputs = [], []
    for case in expected.cases:
        inputs += [
            (ours, case.inputs[name.removeprefix("same_")])
            for name, ours in outputs_of(echo, case, trial.scratch).items()
        ]
        ours = outputs_of(trial.model, case, trial.scratch)
        outputs += [(ours[name], case.outputs[name]) for name in ours if name in case.outputs]
    yield nearness("prepared tensors", inputs, 1e-6)
    yield nearness("outputs", outputs, 1e-3)
    if expected.task:
        metrics = results("eval", trial.model, *expected.task)[-1]["metrics"]
        for name, theirs in expected.metrics.items():
            near = bool(np.isclose(metrics[name], theirs, rtol=1e-4))
            yield Finding(near, f"{name}: {metrics[name]:.6g}, and the pipeline's {theirs:.6g}")


def transcripts(trial: Trial, expected: Transcripts) -> Iterator[Finding]:
    file = trial.scratch / "written.jsonl"
    for target in ("onnxruntime", "openvino,fp32"):
        flags = ("--task", "transcribe", "--on", target, "--predictions", file)
        metrics = results("eval", trial.model.parent, *flags, *expected.flags)[0]["metrics"]
        lines = sorted(map(json.loads, file.read_text().splitlines()), key=lambda line: line["transcript_of"])
        pairs = list(zip(lines, expected.samples, strict=True))
        same = sum((ours["tokens"], ours["errors"]) == theirs for ours, theirs in pairs)
        errors = f"{metrics['word_errors']:.0f} errors, and jiwer's {sum(each.errors for each in expected.samples)}"
        yield Finding(same == len(pairs), f"{target}: the same tokens and errors on {same} of {len(pairs)}; {errors}")


def on_onnxruntime(model: Path, inputs: Arrays) -> Callable[[], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    feed = {each.name: inputs[each.name] for each in session.get_inputs()}
    return lambda: session.run(None, feed)


def on_openvino(model: Path, inputs: Arrays) -> Callable[[], Any]:
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
    request = compiled.create_infer_request()
    for each in compiled.inputs:
        request.set_tensor(each, openvino.Tensor(np.ascontiguousarray(inputs[each.any_name])))
    return lambda: request.infer(share_outputs=True)


def median_ns(run: Callable[[], Any], count: int) -> float:
    times = []
    for _ in range(count):
        start = time.perf_counter_ns()
        run()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times)


def latencies(trial: Trial, expected: Expected, turns: int) -> Iterator[Finding]:
    """Each side gets a fresh session in each turn, and runs for about a second."""
    case = expected.cases[0]
    for runtime, start in {"onnxruntime": on_onnxruntime, "openvino": on_openvino}.items():
        ours, theirs = [], []
        for _ in range(turns):
            run = start(trial.model, case.inputs)
            count = max(3, round(1e9 / median_ns(run, 3)))
            theirs.append(median_ns(run, count))
            del run
            flags = ("--on", runtime, "--iterations", count, "--processes", 1)
            ours.append(results("bench", trial.model, "--input", case.sample, *flags)[0]["latency"]["median_ns"])
        ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
        times = f"{statistics.median(ours) / 1e6:.4g} ms, and Python's {statistics.median(theirs) / 1e6:.4g} ms"
        yield Finding(abs(ratio - 1) <= 0.05, f"{runtime}: {times}; {ratio - 1:+.1%} in turns")
