"""A tiny Whisper and a tiny T5 as each runtime's exporter wrote them (see export.py), and small models of sound."""

import json
import tarfile
from pathlib import Path

import numpy as np
import soundfile

from tests.models.onnx import build, node, value
from tests.models.speech.sounds import CLIPS, RATE, SENTENCES

ARCHIVE = Path(__file__).with_name("exports.tar.xz")
with tarfile.open(ARCHIVE) as _archive:
    EXPECTED = json.load(_archive.extractfile("expected.json"))

CHUNK = 160
LETTERS = ["<pad>", "|", *"abcdefghijklmnopqrstuvwxyz'"]


def write_clips(folder, clips=CLIPS):
    folder.mkdir(parents=True, exist_ok=True)
    for name, samples in clips.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE)


def lay_out(folder):
    """The exports, `clips` and `sentences.txt`."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    write_clips(folder / "clips")
    (folder / "sentences.txt").write_text("\n".join(SENTENCES))


def recurrent(path, memory=1.0, names=("state", "new_state"), length=CHUNK):
    """A detector whose `memory` scales the weights that only its state goes through."""
    random = np.random.default_rng(0)
    constants = {"hearing": random.normal(0, 0.1, (CHUNK, 8)), "memory": memory * random.normal(0, 0.35, (8, 8))}
    nodes = [
        node("MatMul", ["audio", "hearing"], ["heard"]),
        node("MatMul", [names[0], "memory"], ["remembered"]),
        node("Add", ["heard", "remembered"], ["both"]),
        node("Tanh", ["both"], [names[1]]),
        node("Split", ["both"], ["level", "rest"], axis=1),
    ]
    inputs = [value("audio", np.float32, [1, length]), value(names[0], np.float32, [1, 8])]
    outputs = [value("level", np.float32, [1, 4]), value(names[1], np.float32, [1, 8])]
    return build(path, nodes, inputs, outputs, {name: np.float32(each) for name, each in constants.items()})


def spoken(text):
    """The sound that `speller` hears as the text: for each letter, CHUNK samples of its level and CHUNK of silence."""
    levels = [level for letter in text.replace(" ", "|") for level in (LETTERS.index(letter), 0)]
    return np.repeat(np.int16(levels) * 1024, CHUNK)


def speller(path, mistakes=()):
    """A CTC model with its vocabulary. Each mistake is a letter and the one that is written for it."""
    heard = np.arange(len(LETTERS), dtype=np.float32)
    for letter, written in mistakes:
        heard[LETTERS.index(written)], heard[LETTERS.index(letter)] = LETTERS.index(letter), 99
    nodes = [
        node("Unsqueeze", ["input_values", "one"], ["channel"]),
        node("AveragePool", ["channel"], ["frames"], kernel_shape=[CHUNK], strides=[CHUNK]),
        node("Transpose", ["frames"], ["rows"], perm=[0, 2, 1]),
        node("Sub", ["rows", "levels"], ["gaps"]),
        node("Abs", ["gaps"], ["distances"]),
        node("Neg", ["distances"], ["logits"]),
    ]
    path.parent.mkdir(exist_ok=True)
    (path.parent / "vocab.json").write_text(json.dumps({letter: i for i, letter in enumerate(LETTERS)}))
    (path.parent / "preprocessor_config.json").write_text(json.dumps({"sampling_rate": RATE, "do_normalize": False}))
    inputs = [value("input_values", np.float32, [1, "samples"])]
    outputs = [value("logits", np.float32, [1, "frames", len(LETTERS)])]
    return build(path, nodes, inputs, outputs, {"one": np.int64([1]), "levels": heard / 32})
