"""examples/adapter brings .factor files and folders, which the host cannot read."""

import numpy as np
import pytest

from tests.e2e.harness import BUILD, ONCE, fake
from tests.e2e.test_suite import PASS
from tests.models import tflite

ON = ("--on", f"example,adapter={BUILD / 'tests/adapter-example.so'}")

pytestmark = pytest.mark.sanitize


@pytest.fixture(params=["file", "folder"])
def factor(request, tmp_path):
    """The file that holds the factor of models/triple.factor."""
    file = tmp_path / "models/triple.factor" / ("factor.txt" if request.param == "folder" else "")
    file.parent.mkdir(parents=True)
    file.write_text("3")
    return file


def test_bench_runs_it(nndyno, factor, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3, 4]))
    (result,) = nndyno.results("bench", "models/triple.factor", *ON, "--input", "x.npy", "--save-outputs", "out", *ONCE)
    assert (result["name"], result["model"]["format"]) == ("triple", "factor")
    (saved,) = (tmp_path / "out").rglob("*.npy")
    assert np.load(saved).tolist() == [3, 6, 9, 12]

    factor.write_text("4")
    (changed,) = nndyno.results("bench", "models", *ON, *ONCE)
    assert changed["model"]["sha256"] != result["model"]["sha256"]


def test_suite_records_it_and_finds_a_change(nndyno, factor):
    nndyno("suite", "models/triple.factor", *ON, PASS, "--record")
    (result,) = nndyno.results("suite", "models", *ON, PASS)
    assert [check["passed"] for check in result["output_checks"]] == [True]
    factor.write_text("4")
    (result,) = nndyno.results("suite", "models", *ON, PASS, status=1)
    assert [check["passed"] for check in result["output_checks"]] == [False]


def test_stress_runs_it(nndyno, factor):
    results = nndyno.results("stress", "models/triple.factor", *ON, "--duration", "200ms")
    assert {result["status"] for result in results} == {"ok"}


@pytest.mark.parametrize("command", [("dump", "-o", "dumps"), ("diff", "--on", f"{ON[1]},fp16")])
def test_a_command_that_needs_a_graph_says_so(nndyno, factor, command):
    done = nndyno(*command, "models/triple.factor", *ON, status=2)
    assert "graph" in done.stdout + done.stderr


def test_a_runtime_that_does_not_claim_it_is_not_given_it(nndyno, factor, tmp_path):
    assert "triple.factor" in nndyno.refusal("bench", "models/triple.factor", "--on", fake())
    assert "does not read factor files" in nndyno.refusal("bench", "models", *ON, "--on", fake(), *ONCE)
    tflite.add(tmp_path / "models/add.tflite")
    results = nndyno.results("bench", "models", *ON, "--on", fake(), *ONCE)
    assert [result["status"] for result in results] == ["skipped", "ok", "ok", "skipped"]


def test_a_result_is_not_written_over_it(nndyno, factor):
    for command in (("bench", "models", *ONCE), ("suite", "models", PASS)):
        assert "belongs to the model triple" in nndyno.refusal(*command, *ON, "--json", factor)
    assert factor.read_text() == "3"


def test_the_names_within_a_folder_are_part_of_it(nndyno, tmp_path):
    (tmp_path / "net.factor").mkdir()
    (tmp_path / "net.factor/factor.txt").write_text("3")
    flags = ("suite", "net.factor", *ON, PASS, "--json", "r.json", "--resume")
    nndyno(*flags)
    (tmp_path / "net.factor/factor.txt").rename(tmp_path / "net.factor/old.txt")
    nndyno(*flags, status=2)
    assert "within the model" in nndyno.refusal("suite", "net.factor", *ON, "--record", "net.factor/golden")
