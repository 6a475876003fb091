"""What a user would write in place of each command. Each imports only what it needs, since that is part of its cost.

`python -m benchmarks._scripts NAME ARGUMENT...` runs one. It prints its seconds since its imports, and those of them
that the runtime took to load and run.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

now = time.perf_counter
clock = {"start": now(), "runtime": 0.0}


@contextmanager
def in_runtime() -> Iterator[None]:
    start = now()
    try:
        yield
    finally:
        clock["runtime"] += now() - start


class Session:
    """ONNX Runtime on one thread, as nndyno runs it."""

    def __init__(self, model: str | bytes, **settings: Any) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        for key, value in {"intra_op_num_threads": 1, **settings}.items():
            setattr(options, key, value)
        with in_runtime():
            self.session = onnxruntime.InferenceSession(model, options)

    def __call__(self, feed: dict[str, Any]) -> Any:
        start = now()
        outputs = self.session.run(None, feed)
        clock["runtime"] += now() - start
        return outputs

    def noise(self) -> dict[str, Any]:
        return {each.name: np.random.rand(*each.shape).astype(np.float32) for each in self.session.get_inputs()}


def run_once(*models: str) -> None:
    for model in models:
        session = Session(model)
        session(session.noise())


def stress(model: str) -> None:
    """Up to the load: quiet answers to eight inputs, whether they repeat, and a session for each of two threads."""
    quiet = Session(model)
    feeds = [quiet.noise() for _ in range(8)]
    assert all(np.array_equal(quiet(feed)[0], quiet(feed)[0]) for feed in feeds)
    run_once(model, model)


def generate(model: str) -> None:
    Session(model)({"input_ids": np.zeros((1, 8), np.int64), "past": np.zeros((1, 0), np.int64)})


def support(folder: str) -> None:
    run_once(*map(str, sorted(Path(folder).glob("*.onnx"))))


def inspect(model: str) -> None:
    import onnx

    graph = onnx.load(model).graph
    print(Counter(node.op_type for node in graph.node), graph.input, graph.output, file=sys.stderr)


def profile(model: str, runs: str, folder: str) -> None:
    session = Session(model, enable_profiling=True, profile_file_prefix=f"{folder}/profile")
    feed = session.noise()
    for _ in range(int(runs)):
        session(feed)
    times: Counter[str] = Counter()
    for event in json.loads(Path(session.session.end_profiling()).read_text()):
        times[event["name"]] += event["dur"] if event["cat"] == "Node" else 0
    print(times.most_common(10), file=sys.stderr)


def layers_of(path: str, image: str) -> dict[str, Any]:
    import onnx

    model = onnx.load(path)
    names = [name for node in model.graph.node for name in node.output]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return dict(zip(names, Session(model.SerializeToString())({"image": np.load(image)}), strict=True))


def dump(model: str, image: str, folder: str) -> None:
    for name, array in layers_of(model, image).items():
        np.save(f"{folder}/{name}.npy", array)


def nearness(theirs: Any, ours: Any) -> tuple[float, float]:
    a, b = theirs.ravel(), ours.ravel()
    size = np.linalg.norm(a)
    return float(a @ b / size / np.linalg.norm(b)), float(np.linalg.norm(a - b) / size)


def diff(first: str, second: str, image: str) -> None:
    theirs, ours = layers_of(first, image), layers_of(second, image)
    errors = {name: (*nearness(theirs[name], ours[name]), abs(theirs[name] - ours[name]).max()) for name in theirs}
    print(min(errors.items(), key=lambda each: each[1]), file=sys.stderr)


def log_softmax(scores: Any) -> Any:
    shifted = scores - scores.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def agreement(first: str, second: str, feeds: Any) -> None:
    sessions, figures = (Session(first), Session(second)), []
    for feed in feeds:
        theirs, ours = (session(feed)[0] for session in sessions)
        p, q = log_softmax(theirs), log_softmax(ours)
        same = (theirs.argmax(-1) == ours.argmax(-1)).mean()
        figures.append((*nearness(theirs, ours), same, (np.exp(p) * (p - q)).sum(-1).mean()))
    print(np.mean(figures, 0), file=sys.stderr)


def agree(first: str, second: str, rows: str) -> None:
    agreement(first, second, ({"x": row} for row in np.load(rows)))


def arrays(count: str) -> list[dict[str, Any]]:
    """Samples that are in memory already, so the clock starts after them."""
    import onnxruntime  # noqa: F401

    from nndyno import check  # noqa: F401

    samples = [{"x": row} for row in np.random.default_rng(0).random((int(count), 1, 64), np.float32)]
    clock["start"] = now()
    return samples


def eval_arrays(first: str, second: str, count: str) -> None:
    agreement(first, second, arrays(count))


def our_eval_arrays(first: str, second: str, count: str) -> None:
    import nndyno

    assert nndyno.eval(first, second, task="agree", inputs=arrays(count))


def check(model: str, weights: str, count: str) -> None:
    w, samples = np.load(weights), arrays(count)
    session = Session(model)
    for sample in samples:
        assert np.allclose(session(sample)[0], np.maximum(np.maximum(sample["x"] @ w[0], 0) @ w[1], 0), 1e-3, 1e-5)


def our_check(model: str, weights: str, count: str) -> None:
    import nndyno

    w = np.load(weights)
    assert nndyno.check(model, lambda x: np.maximum(np.maximum(x @ w[0], 0) @ w[1], 0), arrays(count))


def first_second(model: str, clip: str) -> None:
    import soundfile

    Session(model)({"x": soundfile.read(clip, frames=16000, dtype="float32")[0][None]})


def photographs(model: str, folder: str) -> None:
    from benchmarks.eval import python_loop

    images = sorted(Path(folder).glob("*.jp*g", case_sensitive=False))
    clock["start"] = now()
    clock["runtime"] = python_loop(Path(model), images)[1]


def suite(folder: str) -> None:
    import onnxruntime

    from benchmarks import onnx_cases

    def timed(_runtime: str, model: Path, inputs: dict[str, Any]) -> Any:
        return Session(str(model))(inputs)

    onnxruntime.set_default_logger_severity(4)
    print(Counter(onnx_cases.python_verdict("", model, timed) for model in Path(folder).rglob("model.onnx")))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps([now() - clock["start"], clock["runtime"]]))
