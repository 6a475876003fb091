"""Runs the commands that the manual shows, page by page and in order, on small files with the names that it uses."""

import json
import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.devices.ssh import Sshd
from tests.e2e.harness import PROGRAM, ROOT
from tests.e2e.manual import missing_from, steps_on
from tests.e2e.repository import Repository
from tests.models import coco, llama, onnx, quantized, resnet, speech, text, tflite, vision

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# Keeps each step's output and status apart. Any other program that fails ends the script.
PRELUDE = f"""set -e
nndyno() {{
  local status=0
  {shlex.quote(str(PROGRAM))} "$@" >"$KEPT/$step" || status=$?
  echo $status >>"$KEPT/$step.status"
}}
"""
STAND_INS = {
    r"^gdb --args ": "",
    r"^\./dev run": "nndyno",
    r" +# .*": "",
    r"^(pip install|python3 -m onnxruntime_genai|optimum-cli).*": ":",
    r"hf:Xenova/all-MiniLM-L6-v2": "./hub",  # short, so that no line breaks within it
    r"https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main": "$STAND_INS/hub",
    r"^curl -L -o (\S+) (\S+)": r"cp \2 \1",
    r"batch_size=": "batch=",
    r"sequence_length=": "length=",
    r"--max-error 15%": "--max-error 3%",
    r"--window 256": "--window 128",
    r"--new-tokens 16": "--iterations 3",  # as the guide shows intervals
    r"git fetch origin": "git fetch .",
    r"profile net.tflite": "profile wide.tflite",  # a profiler cannot time less than a microsecond
}
SHORTER = {
    r" --(duration|max-time|precision|processes(?= 1)|new-tokens) \S+": "",
    r"--graphs \d+": "--graphs 3",
    r"(nndyno stress)": r"\1 --duration 100ms",
    r"^(nndyno bench)( --against .*)?$": r"\g<0> --iterations 60 --processes 3 --warmup 1",  # for all the samples
    r"(nndyno bench)(?!.*--iterations)": r"\1 --iterations 6 --processes 3 --warmup 1",
    r"(nndyno profile)(?!.*--iterations)": r"\1 --iterations 5",
    r"(nndyno generate)(?!.*--iterations)": r"\1 --iterations 1",
    r"(nndyno generate)": r"\1 --new-tokens 4 --warmup 0",
    r"(nndyno tune)(?!.*--threads)": r"\1 --threads 1",
    r"(nndyno tune)(?!.*minilm)": r"\1 --on onnxruntime,optimization=all,denormals=true",
    r"(nndyno tune)(?=.*minilm)": r"\1 --on onnxruntime",
    r"(nndyno tune.*article.txt)": r"\1 --new-tokens 4",
    r"--depth 0,\d+": "--depth 0,16",
    r"(nndyno suite)(?!.*--record)": r"\1 --max-iterations 3",
    r"--preset repeatable": "--preset short",
    r"^for i in 1 2 3 .*;": "for i in 1 2 3;",
}

# How each command's answer reads, also where a page shows none.
VERDICT = r"(faster|slower|same|inconclusive)\b.* times as (fast|slow)"
HEADLINE = "(top_1|AP|mIoU|cosine|wer)"
GATE = r"(passed|failed)\b.*: "
LIMITS_KEPT = r"passed: no result breaks --\S+ \S+ (and --\S+ \S+ )*(.*? of --\S+ )*.*?"
ANSWERS = {
    "bench": rf"{VERDICT}|{GATE}|cannot tell: .* too few requests|.* (takes|serves) \d",
    "generate": rf"{VERDICT}|.* to its first token|.* takes \d",
    "tune": r"Ship \S+ on ",
    "compare": GATE,
    "eval": rf"({LIMITS_KEPT})?(worse|better|no difference shown|inconclusive): |.*: {HEADLINE} \d|{GATE}",
    "score": r".*: AP \d",
    "suite": r"(ssh:\S+ )?\d+ passed",
    "merge": r"\d+ passed",
    "support": r"\d+ fully supported",
    "stress": r"no fault found|passed; \d+ iterations|.*\b\d+ (failed|leaked)",
    "diff": r"(same|within tolerance|culprit|differ|most harmful): |keep \w+ .*in float",
    "dump": r"Saved \d+ layer",
    "profile": rf".* takes \S+% of the time|{VERDICT}|unchanged, ",
    "inspect": r".*; in: ",
    "devices": r"\d+ of \d+ devices? answered|removed ",
    "accelerators": r"target +version",
    "runtimes": r"runtime +version|\S+ \S+ is in |removed ",
    "report": r"\Z",
}


def commands_on(page):
    return [step.command for step in steps_on(page)]


def needs_a_phone(command):
    return "adb" in command or command == "nndyno devices"


def lay_out(folder):
    weights = np.tile(np.eye(3), (16, 1))
    net = vision.linear_tflite(folder / "net.tflite", weights, (1, 4, 4, 3))
    net.write_bytes(net.read_bytes().replace(b"scores", b"conv_1"))
    for name in ("models", "main", "branch", "models_list"):
        (folder / name).mkdir()
    for name in ("net", "models/net", "main/net", "branch/net"):
        onnx.dense(folder / f"{name}.onnx")
    tflite.dense(folder / "models/other.tflite")
    tflite.dense(folder / "wide.tflite", width=256, batch=16)
    for name in ("main", "branch", "bench"):
        shutil.copy(ROOT / "tests/fixtures/schema-1/results/bench.json", folder / f"{name}.json")
    onnx.dense(folder / "encoder.onnx", batch="batch")
    for name in ("float", "int8"):
        vision.by_colour(folder / f"{name}.onnx")
    np.save(folder / "image.npy", np.ones((1, 4, 4, 3), np.float32))

    text.tokenizer(folder)
    text.encoder(folder / "minilm.onnx")
    text.encoder(folder / "minilm_int8.onnx", noise=0.01)
    quantized.quantize("dynamic", quantized.transformer(folder / "bert.onnx"), folder / "bert_int8.onnx", [])
    (folder / "hub/onnx").mkdir(parents=True)
    text.tokenizer(folder / "hub")
    for name, stand_in in {"model": "bert", "model_quantized": "bert_int8"}.items():
        shutil.copy(folder / f"{stand_in}.onnx", folder / f"hub/onnx/{name}.onnx")
    text.classifier(folder / "sentiment.onnx")
    (folder / "sentences.txt").write_text("\n".join(text.sentences(6)))
    (folder / "reviews.csv").write_text("review,label\ngood film,1\nbad film,0\n")
    forms = [("input", np.int64, [1, "n"]), ("scales", np.float32, [3])]
    inputs, audio = [onnx.value(*form) for form in forms], onnx.value("audio", np.float32, [1, "n"])
    onnx.build(folder / "voice.onnx", [onnx.node("Cast", ["input"], ["audio"], to=1)], inputs, [audio])
    (folder / "phonemes").mkdir()
    for length in (3, 5):
        np.save(folder / f"phonemes/{length}.npy", np.arange(length))

    names = ["red", "green", "blue"]
    for name, colour in zip(names, (vision.RED, vision.GREEN, vision.BLUE), strict=True):
        vision.plain(folder / f"val/{names.index(name)}/{name}.png", colour)
        vision.plain(folder / f"pictures/{name}.png", colour)
    resnet.to_onnx(folder / "resnet.onnx", resnet.small(), 16)
    (folder / "labels.txt").write_text("\n".join(names))
    (folder / "truth.txt").write_text("".join(f"{name}.png {name}\n" for name in names))

    head = np.zeros((1, 84, 100))
    head[0, :5, 0] = 32, 32, 16, 16, 0.9
    vision.fixed(folder / "yolo.onnx", [head])
    vision.plain(folder / "val2017/1.jpg", vision.RED, (64, 64))
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [24, 24, 16, 16], "area": 256, "iscrowd": 0}
    truth = {"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": [box], "categories": [{"id": 1, "name": "a"}]}
    coco.write(folder / "instances_val2017.json", truth)

    vision.plain(folder / "images/1.jpg", vision.RED, (64, 64))
    (folder / "labels").mkdir()
    (folder / "labels/1.txt").write_text("0 0.5 0.5 0.25 0.25")
    (folder / "data.yaml").write_text("val: images\nnc: 80")
    classes = np.eye(8, dtype=np.uint8)
    vision.fixed(folder / "deeplab.onnx", [np.float32([[1 - classes, classes]])])
    vision.plain(folder / "photos/1.jpg", vision.RED, (8, 8))
    (folder / "masks").mkdir()
    Image.fromarray(classes).save(folder / "masks/1.png")

    tflite.identity(folder / "mobilenet.tflite", np.float32, (1, 4))
    np.ones(4, np.float32).tofile(folder / "ones")
    pair = {"input": "ones", "output": "ones"}
    entry = {"name": "mobilenet", "baselineSec": 1, "inputSize": [1, 4], "dataSize": 4, "inputOutputs": [pair]}
    (folder / "models_list/a.json").write_text(json.dumps({"models": [entry]}))


def lay_out_language_models(nndyno):
    folder = nndyno.folder
    llama.lay_out(nndyno, "exports")
    for name, place in {"fp32": "exports/onnx", "int4": "exports/onnx", "model.gguf": "exports/llama.gguf"}.items():
        (folder / name).symlink_to(place)
    (folder / "llama.cpp").symlink_to(llama.LLAMA_CPP)
    (folder / "article.txt").write_text("the moon makes the tides")


def lay_out_speech(folder):
    speech.lay_out(folder / "exports")
    for name, place in {"whisper": "whisper_onnx", "t5": "t5_onnx", "clips": "clips"}.items():
        (folder / name).symlink_to(f"exports/{place}")
    (folder / "transcripts.tsv").write_text("".join(f"{name}.wav\tthe tide\n" for name in speech.CLIPS))
    for name in ("vad", "vad_int8"):
        speech.recurrent(folder / f"{name}.onnx")


def script_of(steps):
    script = "\n".join(step.command for step in steps)
    numbers = iter(i for i, step in enumerate(steps) if runs_nndyno(step))
    for pattern, replacement in (STAND_INS | SHORTER).items():
        script = re.sub(pattern, replacement, script, flags=re.MULTILINE)
    return PRELUDE + re.sub(r"^nndyno", lambda _: f"step={next(numbers)} nndyno", script, flags=re.MULTILINE)


def runs_nndyno(step):
    return re.match(r"(gdb --args )?nndyno |\./dev run ", step.command)


def allowed_statuses(step, name):
    """A verdict against a stand-in is an answer too, and some verdicts rest on times."""
    gates_a_changed_model = name == "bench" and (step.status == 1 or "FETCH_HEAD" in step.command)
    if gates_a_changed_model or (name in ("compare", "diff", "stress") and not step.shown):
        return {0, 1}
    return {step.status or 0}


def run(steps, nndyno, kept):
    lay_out(nndyno.folder)
    if any("--against main" in step.command for step in steps):
        Repository(nndyno).commit()
    lay_out_language_models(nndyno)
    lay_out_speech(nndyno.folder)
    env = nndyno.env | {"KEPT": str(kept), "STAND_INS": str(nndyno.folder), "GIT_CONFIG_GLOBAL": os.devnull}
    env |= {f"GIT_{who}_{part}": "tester" for who in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    done = subprocess.run(["bash", "-xc", script_of(steps)], cwd=nndyno.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1500:]

    for i, step in enumerate(steps):
        if start := runs_nndyno(step):
            name, printed = step.command[start.end() :].split()[0], (kept / str(i)).read_text()
            story = f"{step.command}\n{printed}\n{done.stderr[-1500:]}"
            assert set(map(int, (kept / f"{i}.status").read_text().split())) <= allowed_statuses(step, name), story
            assert re.match(ANSWERS[name], " ".join(printed.split())), story
            assert missing_from(printed, step.shown) is None, story


def local_steps(page):
    """test_energy.py has those that need a source of energy readings."""
    elsewhere = "ssh:|--energy"
    return [
        step for step in steps_on(page) if not re.search(elsewhere, step.command) and not needs_a_phone(step.command)
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if local_steps(page)], ids=lambda page: page.name)
def test_the_commands_on_a_page_work(page, nndyno, tmp_path_factory):
    steps = local_steps(page)
    if any("runtimes remove" in step.command for step in steps):
        nndyno.env["NNDYNO_HOME"] = str(nndyno.folder / "cache")
    run(steps, nndyno, tmp_path_factory.mktemp("printed"))


@pytest.mark.system
def test_the_commands_for_boards_work(nndyno, tmp_path, tmp_path_factory):
    steps = [step for page in PAGES for step in steps_on(page) if "ssh:" in step.command]
    hosts = {host for step in steps for host in re.findall(r"ssh:\S+", step.command)}
    assert "ssh:pi4" in hosts
    (tmp_path / "sshd").mkdir()
    with Sshd(tmp_path / "sshd") as sshd:
        nndyno.env["PATH"] = f"{sshd.bin}:{nndyno.env['PATH']}"
        boards = {host: sshd.board(tmp_path / host.removeprefix("ssh:")) for host in hosts}
        for step in steps:
            step.command = re.sub(r"ssh:\S+", lambda host: boards[host[0]], step.command)
        run(steps, nndyno, tmp_path_factory.mktemp("printed"))


def test_output_that_has_changed_its_form_is_noticed():
    [shown] = [step.shown for step in steps_on(ROOT / "README.md") if step.shown]
    assert missing_from(shown.replace("1", "7").replace("faster", "slower"), shown) is None
    assert missing_from(shown.replace("median ", "middle "), shown) == "model | median"
    assert missing_from(shown.replace("times as fast as", "times the speed of"), shown).startswith("VERDICT")
    assert missing_from("", shown).startswith("VERDICT")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
