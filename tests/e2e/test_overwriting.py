"""No output replaces what the command reads, and none from an earlier run outlives a failure."""

import json
import shutil

import numpy as np
import pytest

from tests.e2e.harness import ONCE, fake, wait_for_runs
from tests.e2e.test_generate import talker
from tests.e2e.test_suite import PASS, entry, write_suite
from tests.models import onnx, text, vision

EVAL = ("eval", "m/net.onnx", "--task", "classify")
BENCH = ("bench", "m/net.onnx", *ONCE)
PAGES = ("--json", "--csv", "--markdown", "--html")


@pytest.fixture
def project(tmp_path):
    for folder in ("m", "texts"):
        (tmp_path / folder).mkdir()
    text.tokenizer(tmp_path / "m")
    text.classifier(tmp_path / "m/net.onnx")
    (tmp_path / "m/config.json").write_text(json.dumps({"id2label": {"0": "a", "1": "b", "2": "c"}}))
    (tmp_path / "m/tokenizer_config.json").write_text("{}")
    rows = "text,label\n" + "".join(f"{line},{'abc'[i % 3]}\n" for i, line in enumerate(text.sentences(6)))
    for name in ("data.csv", "texts/one.csv", "elsewhere.csv"):
        (tmp_path / name).write_text(rows)
    (tmp_path / "texts/two.csv").symlink_to("../elsewhere.csv")
    (tmp_path / "texts/readme.md").write_text("where they came from")
    (tmp_path / "soft.csv").symlink_to("data.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "data.csv")
    (tmp_path / "labels.txt").write_text("a\nb\nc\n")
    (tmp_path / "nndyno.toml").write_text("seed = 1\n")
    (tmp_path / "listed.json").write_text(
        json.dumps({"models": [{"name": "net", "modelFile": "m/net.onnx", "samples": "data.csv"}]})
    )


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_refused(nndyno, *run):
    before = contents(nndyno.folder)
    assert "overwrite" in nndyno.refusal(*run)
    assert contents(nndyno.folder) == before


@pytest.mark.parametrize(
    ("run", "victim"),
    [
        ((*EVAL, "--input", "data.csv"), "data.csv"),
        ((*EVAL, "--input", "data.csv"), "texts/../soft.csv"),
        ((*EVAL, "--input", "soft.csv"), "hard.csv"),
        ((*EVAL, "--input", "texts"), "texts/one.csv"),
        ((*EVAL, "--input", "texts"), "texts/readme.md"),
        ((*EVAL, "--input", "texts"), "elsewhere.csv"),
        ((*EVAL, "--input", "data.csv", "--labels", "labels.txt"), "labels.txt"),
        ((*EVAL, "--input", "data.csv"), "m/config.json"),
        ((*BENCH, "--input", "input_ids=data.csv"), "data.csv"),
        ((*BENCH, "--input", "data.csv"), "m/tokenizer.json"),
        ((*BENCH, "--input", "data.csv"), "m/tokenizer_config.json"),
        (BENCH, "nndyno.toml"),
        (("suite", "listed.json", PASS), "data.csv"),
        (("tune", "missing.onnx", "--input", "data.csv"), "data.csv"),
        (("profile", "m/net.onnx", "--input", "data.csv"), "data.csv"),
        (("stress", "m/net.onnx", "--input", "data.csv"), "data.csv"),
        (("diff", "m/net.onnx", "m/net.onnx", "--input", "data.csv"), "m/tokenizer.json"),
    ],
)
def test_no_output_replaces_an_input(nndyno, project, run, victim):
    for flag in PAGES:
        assert_refused(nndyno, *run, flag, victim)


def test_the_refusal_comes_before_any_run(nndyno, any_model, tmp_path):
    (tmp_path / "step.input").write_text("sixteen bytes...")
    suite = write_suite(tmp_path, entry("a", input="step.input", output="step.input"))
    for flag in ("--junit", "--mlts-csv", "--google-benchmark"):
        assert "overwrite" in nndyno.refusal("suite", suite, "--on", fake("log=runs"), PASS, flag, "step.input")
    assert (tmp_path / "step.input").read_text() == "sixteen bytes..."
    assert not (tmp_path / "runs").exists() or not (tmp_path / "runs").read_text()


def test_a_file_that_is_not_read_is_replaced_again_and_again(nndyno, project, tmp_path):
    (tmp_path / "out.csv").write_text("anything")
    (tmp_path / "latest.json").symlink_to("dated.json")
    outputs = ("--csv", "out.csv", "--json", "latest.json", "--markdown", "texts/out.md", "--junit", "m/junit.xml")
    for _ in range(2):
        nndyno("suite", "m", "--input", "texts", PASS, *outputs, "--google-benchmark", "m/google.json")
        assert (tmp_path / "latest.json").is_symlink()
        assert json.loads((tmp_path / "dated.json").read_text())["results"][0]["status"] == "ok"
        assert (tmp_path / "out.csv").read_text().startswith("name,target")


def test_a_folder_of_outputs_holds_no_input(nndyno, any_model, tmp_path):
    nndyno("bench", any_model, *ONCE, "--save-outputs", "saved")
    assert_refused(nndyno, "bench", any_model, *ONCE, "--input", "saved/0/0.npy", "--save-outputs", "saved")
    assert "among the samples" in nndyno.refusal("bench", any_model, "--input", "saved", "--save-outputs", "saved/more")
    for _ in range(2):
        nndyno("dump", any_model, "-o", ".")
    dumped = next(tmp_path.glob("net/*/*input0*.npy"))
    assert_refused(nndyno, "dump", any_model, "--input", dumped, "-o", ".")


def test_only_a_result_that_is_carried_on_is_replaced(nndyno, any_model, tmp_path):
    run = ("suite", any_model, "--on", fake(), PASS)
    (tmp_path / "kept").mkdir()
    assert_refused(nndyno, *run, "--record", "kept", "--json", "kept/suite.json")
    nndyno(*run, "--json", "r.json")
    for command in (("show",), ("merge",), (*run, "--json", "new.json", "--resume")):
        assert_refused(nndyno, *command, "r.json", "--csv", "r.json")
    assert_refused(nndyno, "report", ".", "-o", "r.json")
    nndyno(*run, "--resume", "r.json")
    nndyno("merge", "r.json", "--json", "r.json")
    assert "is missing" in nndyno.refusal("show", "--json", "r.json")
    assert "an old result and a new one" in nndyno.refusal("compare", "--json", "r.json", "other.json")
    assert nndyno.results("show", "r.json")[0]["status"] == "ok"


def test_predictions_and_a_result_are_two_files(nndyno, tmp_path):
    run = ("eval", vision.by_colour(tmp_path / "net.onnx"), "--task", "detect", "--images", "images")
    assert "another output" in nndyno.refusal(*run, "--predictions", "p.json", "--json", "./p.json")


@pytest.mark.parametrize(
    ("run", "more"),
    [
        (("tune", "net.onnx", "--on", fake(), "--threads", 1), ()),
        (("bench", "net.onnx", *ONCE), ("--google-benchmark", "--minibench-json")),
        (("suite", "net.onnx", PASS), ("--junit", "--mlts-csv")),
        (("generate", "net.talk", *talker(), *ONCE, "--new-tokens", 2), ()),
        (("eval", "net.onnx", "copy.onnx", "--task", "agree", "--input", "x.npy"), ()),
        (("stress", "net.onnx", "--duration", "1ms"), ()),
        (("diff", "dense.onnx", "dense.onnx"), ()),
        (("dump", "dense.onnx", "-o", "dumps"), ()),
        (("profile", "dense.onnx", "--iterations", 3), ("--trace",)),
        (("inspect", "net.onnx"), ()),
        (("support", "net.onnx"), ()),
        (("accelerators", "--on", fake()), ()),
    ],
    ids=lambda run: run[0] if run else "",
)
def test_a_failure_leaves_no_earlier_output(nndyno, any_model, tmp_path, run, more):
    shutil.copy(any_model, tmp_path / "copy.onnx")
    onnx.dense(tmp_path / "dense.onnx")
    np.save(tmp_path / "x.npy", np.eye(4, dtype="f4"))
    (tmp_path / "net.talk").write_text("any")
    (tmp_path / "out").mkdir()
    flags = [f"{flag}=out/{flag[2:]}" for flag in (*PAGES, *more)]
    nndyno(*run, *flags)
    assert len(contents(tmp_path / "out")) == len(flags)
    nndyno.refusal(*run, *flags, "--timeout", "soon")
    assert contents(tmp_path / "out") == {}


def test_nor_does_a_missing_file_or_a_kill_and_the_users_own_file_stays(nndyno, any_model, tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    flags = ("--json", "r.json", "--markdown", "notes.md")
    nndyno("inspect", any_model, "--json", "r.json")
    nndyno.refusal("tune", any_model, "--input", "missing.npy", *flags)
    assert not (tmp_path / "r.json").exists()
    nndyno("inspect", any_model, "--json", "r.json")
    with nndyno.start("bench", any_model, "--on", fake("log=runs", "fault=hang"), *flags) as host:
        wait_for_runs(tmp_path / "runs", 1)
        host.kill()
    assert not (tmp_path / "r.json").exists() and (tmp_path / "notes.md").read_text() == "mine"
