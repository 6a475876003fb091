"""What each command prints, when the names are as long as converters make them."""

import csv
import io
import json

import numpy as np
import pytest

from tests.e2e.harness import BUILD, Nndyno, fake
from tests.e2e.repository import Repository
from tests.models import onnx, vision
from tests.models.vision import BLUE, GREEN, RED

MODEL = "ssd_mobilenet_v2_fpnlite_320x320_coco17_tpu-8_full_integer_quantised_per_channel"
LAYER = ";".join(["StatefulPartitionedCall/model/expanded_conv_15/project/BatchNorm/FusedBatchNormV3"] * 3)
FIRST, SECOND = f"{MODEL}_a.onnx", f"{MODEL}_b.onnx"
BRIEF = ("--iterations", 3, "--processes", 3, "--warmup", 0)
TWO = ("--on", fake(), "--on", fake("sleep=1ms", "delegation=partial"))
TALKER = ("net.talk", "--on", f"talker,adapter={BUILD / 'tests/adapter-talker.so'}")

# For each: its arguments, and how its first line may begin.
COMMANDS = {
    "bench": (("bench", FIRST, SECOND, *TWO, *BRIEF, "--compile-cache"), ("faster", "slower", "inconclusive", "same")),
    "bench, at a rate": (("bench", FIRST, *TWO, "--rate", 100, *BRIEF), ("faster", "slower", "inc", "same", "rate")),
    "bench, a crash": (("bench", FIRST, "--on", fake("fault=abort")), "crashed"),
    "bench, a gate": (("bench", SECOND, *TWO, "--against", "HEAD", "--fail-if-slower", "3%", *BRIEF), ("pass", "fail")),
    "compare": (("compare", "stored.json", "stored.json"), "compared 2 results"),
    "generate": (("generate", *TALKER, "--sweep", "shift=0,1", "--new-tokens", 12, *BRIEF), ("fa", "sl", "inc", "sa")),
    "eval": (("eval", f"poor_{FIRST}", f"good_{FIRST}", "--task", "classify", "--images", "images"), "no difference"),
    "tune": (("tune", FIRST, "--on", fake(), "--max-time", "1s"), ("Ship", "The search was cut short")),
    "suite": (("suite", FIRST, SECOND, *TWO, "--max-iterations", 3), "0 passed, 4 ran unchecked"),
    "support": (("support", FIRST, SECOND, *TWO), "2 fully supported"),
    "stress": (("stress", FIRST, "--on", fake(), "--duration", "200ms"), "no fault found"),
    "diff": (("diff", FIRST, SECOND), "culprit"),
    "dump": (("dump", FIRST, "-o", "dumps"), "Saved 2 layers"),
    "profile": (("profile", FIRST, "--iterations", 3), ("Mul takes", "Neg takes")),
    "inspect": (("inspect", FIRST), MODEL),
    "devices": (("devices",), "1 of 1"),
    "accelerators": (("accelerators", "--on", "onnxruntime"), "target"),
    "runtimes": (("runtimes", "list"), "runtime"),
}


def scaling(path, gain):
    nodes = [onnx.node("Neg", ["x"], [LAYER], "first"), onnx.node("Mul", [LAYER, "gain"], ["y"], LAYER)]
    x, y = (onnx.value(name, np.float32, [1, 4]) for name in "xy")
    onnx.build(path, nodes, [x], [y], {"gain": np.float32([gain, 2, 3, 4])})


@pytest.fixture(scope="module")
def nndyno(tmp_path_factory):
    nndyno = Nndyno(folder := tmp_path_factory.mktemp("terminal"))
    scaling(folder / FIRST, 1)
    scaling(folder / SECOND, 1)
    Repository(nndyno).commit()
    scaling(folder / SECOND, 50)
    for i, colour in enumerate((RED, GREEN, BLUE)):
        vision.plain(folder / f"images/{i}/{MODEL}.png", colour)
    vision.by_colour(folder / f"good_{FIRST}")
    vision.by_colour(folder / f"poor_{FIRST}", (0, 1, 0))
    (folder / "net.talk").write_text("any")
    nndyno("bench", FIRST, *TWO, *BRIEF, "--json", "stored.json")
    return nndyno


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_leads_with_its_answer_and_fits_100_columns(nndyno, name):
    arguments, opening = COMMANDS[name]
    brief = nndyno(*arguments, "--markdown", "r.md", "--json", "r.json", "--csv", "r.csv", status=None).screen
    screen = nndyno("show", "r.json", status=None).screen
    assert brief.startswith(opening) and screen.startswith(opening)

    # Markdown has the same page, unwrapped. Only its code, such as a stack, may be wider, and no figure may be missing.
    markdown = (nndyno.folder / "r.md").read_text().splitlines()
    assert [line for line in (brief + screen).splitlines() if len(line) > 100 and line not in markdown] == []
    cells = {cell for line in markdown if line.startswith("| ") for cell in line[2:-2].split(" | ")}
    assert [cell for cell in cells if cell[:1].isdigit() and len(cell) < 25 and cell not in screen] == []

    if name not in ("inspect", "devices", "accelerators", "runtimes", "bench, a crash"):
        rows = list(csv.DictReader((nndyno.folder / "r.csv").open()))
        results = json.loads((nndyno.folder / "r.json").read_text())["results"]
        assert list(rows[0])[-4:] == ["runtime_version", "input_shapes", "output_shapes", "precision"]
        assert rows[0]["runtime_version"] == results[0]["runtime"]["version"] != ""
        if name not in ("generate", "eval", "support"):
            assert (rows[0]["input_shapes"], rows[0]["output_shapes"]) == ("x float32 1x4", "y float32 1x4")


def test_each_shape_of_a_cycle_has_its_own_in_the_csv(nndyno):
    table = nndyno("bench", FIRST, "--on", fake("replan=1us"), "--cycle", "shape=1x4,2x4", *BRIEF, "--csv", "-").stdout
    assert [row["input_shapes"] for row in csv.DictReader(io.StringIO(table))][1:] == ["x float32 1x4", "x float32 2x4"]
