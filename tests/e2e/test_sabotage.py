"""For every command that can pass or recommend, and each damage that it should see: the damaged model never passes, and
its sound twin always does. A command joins by a line in COMMANDS, and a task by a line in SUBJECTS."""

import json
import shlex
import shutil
from collections import namedtuple

import numpy as np
import pytest
from PIL import Image

from tests.e2e.harness import fake
from tests.e2e.repository import Repository
from tests.models import onnx, sabotage, speech, text, tflite, vision


def rows(path):
    """Sixteen rows of a layer, and the place of their largest element."""
    weights = np.random.default_rng(0).normal(size=(8, 8)).astype(np.float32)
    nodes = [
        onnx.node("MatMul", ["x", "weights"], ["y"]),
        onnx.node("Flatten", ["x"], ["flat"]),
        onnx.node("ArgMax", ["flat"], ["label"], axis=1),
    ]
    x, y = (onnx.value(name, np.float32, [1, 16, 8]) for name in "xy")
    onnx.build(path, nodes, [x], [y, onnx.value("label", np.int64, [1, 1])], {"weights": weights})
    np.save(path.parent / "rows.npy", np.random.default_rng(1).normal(size=(6, 16, 8)).astype(np.float32))


def colours(path):
    vision.by_colour(path)
    for i in range(12):
        vision.plain(path.parent / f"colours/{i % 3}/{i}.png", (vision.RED, vision.GREEN, vision.BLUE)[i % 3])


def encoder(path):
    text.encoder(path)
    text.tokenizer(path.parent)
    (path.parent / "sentences.txt").write_text("\n".join(text.sentences(12)))


def segmenter(path):
    mask = np.eye(64, dtype=np.uint8).cumsum(1).astype(np.uint8)
    vision.fixed(path, [np.stack([mask == 0, mask == 1])[None]])
    (path.parent / "masks").mkdir(exist_ok=True)
    for name in "abc":
        vision.plain(path.parent / f"images/{name}.png", vision.RED, (64, 64))
        Image.fromarray(mask).save(path.parent / f"masks/{name}.png")


def detector(path):
    head = np.zeros((1, 6, 84))
    head[0, :, 0] = [32, 32, 20, 20, 0.9, 0.01]
    vision.fixed(path, [head])
    for name in "abc":
        vision.plain(path.parent / f"images/{name}.png", vision.RED, (64, 64))
    truth = {
        "images": [{"id": i, "file_name": f"{name}.png", "width": 64, "height": 64} for i, name in enumerate("abc")],
        "annotations": [{"id": i + 1, "image_id": i, "category_id": 0, "bbox": [22, 22, 20, 20]} for i in range(3)],
        "categories": [{"id": 0, "name": "thing"}, {"id": 1, "name": "other"}],
    }
    (path.parent / "boxes.json").write_text(json.dumps(truth))


def decoder(path):
    """It foresees that the tokens count upwards."""
    ids, logits = onnx.value("input_ids", np.int64, [1, "length"]), onnx.value("logits", np.float32, [1, "length", 64])
    table = 5 * np.roll(np.eye(64, dtype=np.float32), 1, axis=1)
    onnx.build(path, [onnx.node("Gather", ["table", "input_ids"], ["logits"])], [ids], [logits], {"table": table})
    np.save(path.parent / "tokens.npy", np.arange(64))


def two_signatures(path, layers=1, last="TANH"):
    """`first` is the default, and never changes."""
    model = tflite.Model()
    for signature, kinds in (("first", ["TANH"]), ("second", ["TANH"] * (layers - 1) + [last])):
        x = y = model.tensor(f"{signature}_x", (256, 256))
        for i, kind in enumerate(kinds):
            model.operator(kind, [y], [y := model.tensor(f"{signature}_{i}", (256, 256))])
        model.finish({"x": x}, {"y": y}, signature)
    model.save(path)
    np.save(path.parent / "square.npy", np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32))


def open_axis(path, length=512, layers=8):
    nodes = [onnx.node("MatMul", [f"x{i}", "same"], [f"x{i + 1}"]) for i in range(layers)]
    x, y = (onnx.value(name, np.float32, [1, length, 256]) for name in ("x0", f"x{layers}"))
    onnx.build(path, nodes, [x], [y], {"same": np.eye(256, dtype=np.float32)})


def stream(path):
    speech.recurrent(path)
    speech.write_clips(path.parent / "clips")


def speller(path):
    speech.speller(path)
    texts = {f"clip{i}": sentence for i, sentence in enumerate(speech.SENTENCES * 3)}
    speech.write_clips(path.parent / "spelled", {name: speech.spoken(each) for name, each in texts.items()})
    (path.parent / "said.tsv").write_text("".join(f"{name}\t{each}\n" for name, each in texts.items()))


def four_floats(path):
    onnx.identity(path, np.float32, [1, 4])
    np.save(path.parent / "fours.npy", np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32))


# The flags that give its samples, those that name its task, and the limit on that task's figure.
Subject = namedtuple("Subject", "build samples task limit suffix", defaults=("--max-drop 1%", ".onnx"))
AGREE = ("--task agree", "--max-error 1%")
KILLING = f"--input fours.npy --on {shlex.quote(fake('fault=kill', 'only=killed'))}"
SUBJECTS = {
    "rows": Subject(rows, "--input rows.npy", *AGREE),
    "classify": Subject(colours, "--input colours", "--task classify"),
    "embed": Subject(encoder, "--input sentences.txt", "--task embed", "--limit 'cosine>=99%'"),
    "segment": Subject(segmenter, "--input images", "--task segment --truth masks"),
    "detect": Subject(detector, "--input images", "--task detect --truth boxes.json"),
    "lm": Subject(decoder, "--input tokens.npy", "--task lm --window 16"),
    "transcribe": Subject(speller, "--input spelled", "--task transcribe --truth said.tsv"),
    "stream": Subject(stream, "--input clips", *AGREE),
    "signatures": Subject(two_signatures, "--input square.npy", *AGREE, ".tflite"),
    "open_axis": Subject(open_axis, "", *AGREE),
    "killed": Subject(four_floats, KILLING, *AGREE),
}
TASKS = "rows classify embed segment detect lm transcribe stream"

# What it harms, the subjects to which it is done, how, and the budget for timing it. `do` may return a new path.
USUAL = "--iterations 9"
Damage = namedtuple("Damage", "harms subjects do budget", defaults=(USUAL,))
DAMAGES = {
    "slower": Damage("time", "rows lm", sabotage.slower),
    "short_budget": Damage("time", "rows", sabotage.slower, "--max-time 1ms"),
    "slower_signature": Damage("change", "signatures", lambda path: two_signatures(path, layers=200)),
    "slower_with_an_open_axis": Damage("change", "open_axis", lambda path: open_axis(path, "length", 80)),
    "larger": Damage("memory", "rows lm", sabotage.larger),
    "nan": Damage("quality outputs time", TASKS, sabotage.nan),
    "constant": Damage("quality outputs", TASKS, sabotage.constant),
    "other_shape": Damage("quality outputs", "rows embed", sabotage.other_shape),
    "one_output": Damage("quality outputs", "rows", sabotage.wrong_label),
    "one_row": Damage("quality outputs", "rows", lambda path: sabotage.negated_from(path, 16)),
    "later_step": Damage("quality", "lm", lambda path: sabotage.negated_from(path, 12)),
    "only_through_state": Damage("quality outputs", "stream", lambda path: speech.recurrent(path, memory=-1)),
    "wrong_signature": Damage("quality outputs", "signatures", lambda path: two_signatures(path, last="NEG")),
    "killed_worker": Damage(
        "quality outputs time memory", "killed", lambda path: path.rename(path.with_stem("killed"))
    ),
}

# What it must see, the subjects that it takes, and its lines. `net` is `old` in git, and `new` in the work tree.
Command = namedtuple("Command", "sees subjects lines")
BRIEF = "{samples} {budget} --warmup 1"
TOKENS = "--prompt-tokens 4 --new-tokens 3 --iterations 3 --warmup 1"
TIMED = "rows signatures open_axis killed"
STORED = (
    "bench {old} " + BRIEF + " --json old.json; bench {new} " + BRIEF + " --json new.json; compare old.json new.json "
)
SCORED = "{samples} {task}"
TUNE = "tune {old} {new} --threads 1 " + SCORED
COMMANDS = {
    "bench": Command("time change", TIMED, "bench {old} {new} --fail-if-slower 100% " + BRIEF),
    "bench against": Command("time change", TIMED, "bench {net} --against main --fail-if-slower 100% " + BRIEF),
    "bench latency": Command("time", "rows killed", "bench {new} --max-latency 10ms " + BRIEF),
    "bench memory": Command("memory", "rows killed", "bench {new} --max-memory 100MB " + BRIEF),
    "bench more memory": Command("memory", "rows", "bench {net} --against main --fail-if-more-memory 200% " + BRIEF),
    "bench tolerance": Command("outputs", "rows signatures killed stream", "bench {old} {new} --tolerance 1% " + BRIEF),
    "generate": Command("time", "lm", "generate {net} --against main --fail-if-slower 100% " + TOKENS),
    "generate memory": Command("memory", "lm", "generate {new} --limit 'peak_bytes<=100MB' " + TOKENS),
    "compare": Command("time change", "rows open_axis killed", STORED + "--allow-vanished --fail-if-slower 300%"),
    "compare memory": Command("memory", "rows", STORED + "--allow-vanished --limit 'peak_bytes<=100MB'"),
    "eval": Command("quality", TASKS + " killed", "eval {old} {new} {limit} " + SCORED),
    "eval against": Command("quality", TASKS + " signatures", "eval {net} --against main {limit} " + SCORED),
    "tune": Command(
        "quality", "rows classify transcribe stream", TUNE + " {limit} --on onnxruntime,optimization=all,denormals=true"
    ),
    "tune memory": Command("memory", "rows", TUNE + " --max-memory 100MB --on onnxruntime,optimization=all,arena=true"),
    "diff": Command("outputs", "rows signatures stream", "diff {old} {new} {samples}"),
    "suite": Command(
        "outputs", "rows stream", "suite {net} {samples} --record; REPLACE; suite recorded --complete-input-set"
    ),
}


def cases():
    for name, command in COMMANDS.items():
        for subject in command.subjects.split():
            yield name, subject, None
            for kind, damage in DAMAGES.items():
                if subject in damage.subjects.split() and set(damage.harms.split()) & set(command.sees.split()):
                    yield name, subject, kind


def lay_out(nndyno, subject, damage):
    """The old model is the slower, so that a sound twin is ahead by far, and a wrong one would be chosen."""
    old, new = (nndyno.folder / f"{stem}{subject.suffix}" for stem in ("old", "new"))
    subject.build(old)
    subject.build(new)
    if subject.suffix == ".onnx":
        sabotage.with_ballast(old, 256, 4)
    else:
        two_signatures(old)
        new.write_bytes(new.read_bytes() + bytes(16))
    if damage:
        new = damage.do(new) or new
    net = new.with_stem("killed_net" if "killed" in new.stem else "net")
    shutil.copy(old, net)
    Repository(nndyno).commit()
    return old, new, net


@pytest.mark.parametrize(("name", "subject_name", "kind"), list(cases()))
def test_a_damaged_model_never_passes_and_its_sound_twin_does(nndyno, name, subject_name, kind):
    subject, damage = SUBJECTS[subject_name], DAMAGES.get(kind)
    old, new, net = lay_out(nndyno, subject, damage)
    words = {"old": old.name, "new": new.name, "net": net.name, "budget": damage.budget if damage else USUAL}
    *steps, last = COMMANDS[name].lines.format(**words, **subject._asdict()).split("; ")
    if "REPLACE" not in steps:
        steps.insert(0, "REPLACE")
    for step in steps:
        shutil.copy(new, net) if step == "REPLACE" else nndyno(*shlex.split(step), status=None)
    done = nndyno(*shlex.split(last), status=None)
    passed = done.returncode == 0 and (not name.startswith("tune") or done.stdout.startswith("Ship new"))
    assert passed == (damage is None), done.stdout or done.stderr
