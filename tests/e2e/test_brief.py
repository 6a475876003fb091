"""The short page: what it leaves out, what it must not, and what it calls models and targets."""

import json

import numpy as np
import pytest

import nndyno as package
from tests.e2e.harness import PROGRAM, fake
from tests.models import onnx, vision
from tests.models.vision import BLUE, GREEN, RED

BRIEF = ("--iterations", 3, "--processes", 3, "--warmup", 0)


def rows_of(screen):
    """The first cell of each row of its one table."""
    (table,) = [part for part in screen.split("\n\n") if "  95% interval" in part.splitlines()[0]]
    return [line.split("  ")[0] for line in table.splitlines()[1:]]


def test_a_bench_of_two_is_short_and_the_rest_is_kept(nndyno, tmp_path):
    run = ("bench", onnx.dense(tmp_path / "net.onnx"), "--on", "onnxruntime", "--on", "openvino,fp32", *BRIEF)
    screen = nndyno(*run, "--json", "r.json", "--markdown", "r.md").screen
    assert len(screen.splitlines()) <= 20 and "CPU/run" not in screen
    assert rows_of(screen) == ["onnxruntime", "openvino,fp32"]
    assert "\nnet, on generated inputs at 1x64, on 1 of " in screen
    for whole in (nndyno(*run, "--details").stdout, nndyno("show", "r.json").stdout, (tmp_path / "r.md").read_text()):
        assert "CPU/run" in whole and "openvino:cpu,fp32" in whole


def test_what_all_targets_share_is_said_once(nndyno, any_model):
    page = nndyno("bench", any_model, "--on", fake("mmap=false"), "--on", fake("mmap=false", "spin=1us"), *BRIEF)
    assert rows_of(page.screen) == ["fake", "fake,spin=1us"]
    assert page.stdout.count("mmap=false") == 1


def test_labels_name_targets_and_stored_results_still_match(nndyno, any_model, tmp_path, monkeypatch):
    plain, slow = fake(), fake("spin=1us")
    nndyno("bench", any_model, "--on", plain, "--on", slow, *BRIEF, "--json", "old.json")
    (tmp_path / "p.toml").write_text(f'on = {{ zero = "{plain}", more = "{slow}" }}')
    for flags in (("--on", f"zero={plain}", "--on", f"more={slow}"), ("--config", "p.toml")):
        assert rows_of(nndyno("bench", any_model, *flags, *BRIEF, "--json", "new.json").screen) == ["zero", "more"]
    assert "more is fake:cpu,spin=1us" in nndyno("show", "new.json").stdout
    changes = nndyno.results("compare", "old.json", "new.json")
    assert [(each["label"], each["change"]["fate"]) for each in changes] == [("zero", "kept"), ("more", "kept")]

    monkeypatch.setenv("NNDYNO_PROGRAM", str(PROGRAM))
    run = package.bench(any_model, on={"a": plain}, sweep={"threads": [1, 2]}, iterations=3, warmup=0)
    assert rows_of(run.text) == ["a", "a,threads=2"]


def test_a_label_never_makes_two_targets_look_alike(nndyno, any_model):
    screen = nndyno("bench", any_model, "--on", f"fake={fake('spin=1us')}", "--on", fake(), *BRIEF).screen
    assert screen.count("\nfake:cpu,") == 2


@pytest.mark.parametrize(
    ("files", "names", "shown"),
    [
        (["bert/model", "gpt/onnx/model"], ["bert/model.onnx", "gpt/onnx/model.onnx"], ["bert", "gpt"]),
        (["bert/model", "gpt/model_int8"], ["model", "model_int8"], ["bert", "gpt/model_int8"]),
        (["bert/model", "bert/model_int8"], ["model", "model_int8"], ["model", "model_int8"]),
        (["models/model", "bert/own"], ["model", "own"], ["model", "own"]),
        (["a/v1/model", "b/v1/model"], ["a/v1/model.onnx", "b/v1/model.onnx"], ["a/v1/model.onnx", "b/v1/model.onnx"]),
    ],
)
def test_an_export_is_shown_by_its_folder(nndyno, tmp_path, files, names, shown):
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        onnx.identity(tmp_path / f"{file}.onnx", "float32", [1, 4])
    screen = nndyno("bench", *(f"{file}.onnx" for file in files), "--on", fake(), *BRIEF, "--json", "r.json").screen
    assert rows_of(screen) == shown
    assert [result["name"] for result in json.loads((tmp_path / "r.json").read_text())["results"]] == names


def test_a_mistyped_name_is_told_before_the_others_run(nndyno, any_model):
    done = nndyno("bench", any_model, "absent", *BRIEF, status=2)
    assert "absent cannot be read" in done.stderr.splitlines()[0]
    assert "failed: absent: cannot open" in done.stdout


def test_an_error_is_told_once_and_without_the_runtimes_source(nndyno, tmp_path):
    done = nndyno("bench", "absent.onnx", "--on", "onnxruntime", "--on", "openvino", status=2)
    assert done.stdout.count("cannot open") == done.stderr.count("cannot open") == 1
    x, y = onnx.value("x", np.float32, [1, "n"]), onnx.value("y", np.float32, [7, 3])
    onnx.build(tmp_path / "m.onnx", [onnx.node("Reshape", ["x", "s"], ["y"])], [x], [y], {"s": np.int64([7, 3])})
    page = nndyno("bench", "m.onnx", "--json", "r.json", status=3).stdout
    assert page.count("cannot be reshaped") == 1 and "reshape_helper.h" not in page and "::" not in page
    assert "reshape_helper.h" in (tmp_path / "r.json").read_text()


def test_what_was_left_out_or_cannot_be_judged_stays_named(nndyno, tmp_path):
    for i, colour in enumerate((RED, GREEN, BLUE)):
        vision.plain(tmp_path / f"images/{i}/a.png", colour)
    (tmp_path / "images/0/torn.png").write_bytes(b"\x89PNG")
    models = vision.by_colour(tmp_path / "good.onnx"), vision.by_colour(tmp_path / "poor.onnx", (0, 1, 0))
    page = nndyno("eval", *models, "--task", "classify", "--images", "images", "--max-drop", "50%", status=1)
    assert page.stdout.startswith("cannot tell") and "torn.png" in page.stdout
    assert len(page.screen.splitlines()) <= 25


def test_figures_that_say_nothing_are_left_out(nndyno, tmp_path):
    np.save(tmp_path / "x.npy", np.float32(np.random.default_rng(0).normal(size=(5, 1, 3, 8))))
    x, y = (onnx.value(name, np.float32, [1, 3, 8]) for name in ("x", "last_hidden_state"))
    for name, gain in {"a": 1, "b": 1.001}.items():
        nodes = [onnx.node("Mul", ["x", "gain"], ["last_hidden_state"])]
        onnx.build(tmp_path / f"{name}.onnx", nodes, [x], [y], {"gain": np.float32(gain)})
    for flags in ((), ("--details",)):
        page = nndyno("eval", "a.onnx", "b.onnx", "--task", "agree", "--input", "x.npy", *flags).stdout
        assert "cosine 1.000000 on 5 samples" in page and "0.1%" in page
        assert [words for words in ("1.000000 to", "100.0%", "\nkl ", "worst samples") if words in page] == []


def test_a_ruined_model_is_not_on_the_pareto_front(nndyno, tmp_path):
    for i, colour in enumerate((RED, GREEN, BLUE)):
        vision.plain(tmp_path / f"images/{i}/a.png", colour)
    models = vision.by_colour(tmp_path / "slow.onnx", delay=5), vision.by_colour(tmp_path / "ruined.onnx", (0, 0, 0))
    results = nndyno.results("eval", *models, "--task", "classify", "--images", "images")
    assert [result["evaluation"]["pareto"] for result in results] == [True, False]
