"""Runs the commands that the manual shows, page by page and in order, on small files with the names that it uses."""

import json
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.devices.ssh import Sshd
from tests.e2e.harness import PROGRAM, ROOT
from tests.e2e.repository import Repository
from tests.models import coco, llama, onnx, quantized, text, tflite, vision
from tests.models.cases import PTE

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# A verdict against a model is an answer too, and some of these rest on times.
PRELUDE = f"""set -e
nndyno() {{ {shlex.quote(str(PROGRAM))} "$@" || [[ $? == 1 && $1 =~ ^(compare|diff|stress)$ ]]; }}
"""
SHORTER = {
    r"^\$ |^gdb --args ": "",
    r"^\./dev run": "nndyno",
    r" +# .*": "",
    r" --(duration|max-time) \S+": "",
    r"--graphs \d+": "--graphs 3",
    r"(nndyno stress)": r"\1 --duration 100ms",
    r"(nndyno bench)(?!.*--iterations)": r"\1 --iterations 6 --processes 3 --warmup 1",
    r"(nndyno generate)": r"\1 --new-tokens 4 --iterations 1 --warmup 0",
    r"(nndyno tune)(?!.*--threads)": r"\1 --threads 1",
    r"(nndyno tune)": r"\1 --max-time 1s",
    r"(nndyno tune.*article.txt)": r"\1 --new-tokens 4",
    r"--depth 0,1024": "--depth 0,16",
    r"(nndyno suite)(?!.*--record)": r"\1 --max-iterations 3",
    r"--preset repeatable": "--preset short",
    r"^for i in 1 2 3 .*;": "for i in 1 2 3;",
}


def commands_on(page):
    """From the blocks, and from the table cells that hold a command and nothing else."""
    in_block = False
    for line in page.read_text().splitlines():
        in_block ^= line.startswith("```")
        if in_block and re.match(r" *(\$ |gdb --args )?(nndyno [a-z]|\./dev run |for .*; do$|done$|mkdir )", line):
            yield line
        elif page.name != "switching.md":
            yield from re.findall(r"\| `(nndyno [^`]+)`(?:, and later `[^`]+`)? \|", line)


def needs_a_phone(command):
    return "adb" in command or command == "nndyno devices"


def lay_out(folder):
    weights = np.tile(np.eye(3), (16, 1))
    net = vision.linear_tflite(folder / "net.tflite", weights, (1, 4, 4, 3))
    net.write_bytes(net.read_bytes().replace(b"scores", b"conv_1"))
    shutil.copy(net, folder / "resnet8_cifar_int8.tflite")
    shutil.copy(PTE / "dense.pte", folder / "smallconv.pte")
    for name in ("models", "main", "branch", "models_list"):
        (folder / name).mkdir()
    for name in ("net", "models/net", "main/net", "branch/net"):
        onnx.dense(folder / f"{name}.onnx")
    tflite.dense(folder / "models/other.tflite")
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
    vision.fixed(folder / "deeplab.onnx", [np.zeros((1, 2, 8, 8))])
    vision.plain(folder / "photos/1.jpg", vision.RED, (8, 8))
    (folder / "masks").mkdir()
    Image.new("L", (8, 8)).save(folder / "masks/1.png")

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


def run(commands, nndyno):
    script = "\n".join(commands)
    for pattern, shorter in SHORTER.items():
        script = re.sub(pattern, shorter, script, flags=re.MULTILINE)
    lay_out(nndyno.folder)
    if "--against" in script:
        Repository(nndyno).commit()
    lay_out_language_models(nndyno)
    done = subprocess.run(
        ["bash", "-xc", PRELUDE + script], cwd=nndyno.folder, env=nndyno.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-1500:] + done.stderr[-1500:]


def local_commands(page):
    """test_energy.py has those that need a source of energy readings."""
    return [each for each in commands_on(page) if not re.search("ssh:|--energy", each) and not needs_a_phone(each)]


@pytest.mark.parametrize("page", [page for page in PAGES if local_commands(page)], ids=lambda page: page.name)
def test_the_commands_on_a_page_work(page, nndyno, tmp_path):
    commands = local_commands(page)
    if any("runtimes remove" in command for command in commands):
        nndyno.env["NNDYNO_HOME"] = str(tmp_path / "cache")
    run(commands, nndyno)


@pytest.mark.system
def test_the_commands_for_boards_work(nndyno, tmp_path):
    commands = "\n".join(command for page in PAGES for command in commands_on(page) if "ssh:" in command)
    assert "ssh:pi4" in commands
    (tmp_path / "sshd").mkdir()
    with Sshd(tmp_path / "sshd") as sshd:
        nndyno.env["PATH"] = f"{sshd.bin}:{nndyno.env['PATH']}"
        for host in set(re.findall(r"ssh:\S+", commands)):
            commands = commands.replace(host, sshd.board(tmp_path / host.removeprefix("ssh:")))
        run([commands], nndyno)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
