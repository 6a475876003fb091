"""What each command does about a runtime that lowers the precision by default. The fake one does so on any CPU."""

import json

import numpy as np
import pytest

from tests.e2e.harness import ONCE, fake, warning_codes
from tests.models import onnx

BRIEF = ("--iterations", 6, "--processes", 3, "--warmup", 0)
ONE_PASS = "--complete-input-set"


@pytest.fixture(autouse=True)
def declared(nndyno):
    nndyno.env["FAKE_TUNABLES"] = "rougher_speed:fp32:true"


def edit(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def test_the_two_options_exclude_each_other_and_say_when_they_are_not_followed(nndyno, any_model):
    assert "fp16 or fp32" in nndyno.refusal("bench", any_model, "--on", "openvino,fp16,fp32")
    for option in ("fp16", "fp32"):
        (result,) = nndyno.results("bench", any_model, "--on", fake(option, "precision=tensorfloat32"), *ONCE)
        assert warning_codes(result) == [f"{option}_unused"]


def test_bench_allows_each_precision_its_own_rounding(nndyno, any_model):
    for precision, status in [("float32", 1), ("float16", 1), ("bfloat16", 0)]:
        other = fake("offset=0.08", f"precision={precision}")
        nndyno("bench", any_model, "--on", fake(), "--on", other, "--fill", 1, *ONCE, status=status)


def test_bench_names_fp32_only_where_precision_is_the_cause(nndyno, any_model):
    run = ("bench", any_model, "--fill", 1, "--tolerance", "0.1%", *ONCE, "--on", fake(), "--on")
    assert "option fp32: --on fake,fp32,lowers" in nndyno.results(*run, fake("lowers=0.01"), status=1)[1]["reason"]
    nndyno(*run, fake("lowers=0.01", "fp32"))
    assert "fp32" not in nndyno.results(*run, fake("lowers=0.01", "offset=0.5"), status=1)[1]["reason"]


def test_diff_names_fp32_too(nndyno, tmp_path):
    lowered = "openvino,property.DYNAMIC_QUANTIZATION_GROUP_SIZE=0"
    run = ("diff", onnx.dense(tmp_path / "net.onnx"), "--atol", 1e-4, "--on", "onnxruntime", "--on")
    nndyno(*run, f"{lowered},fp32")
    result = nndyno.results(*run, lowered, status=None)[1]
    assert ("option fp32" in (result.get("reason") or "")) == (result["in_force"]["precision"] != "float32")


def test_a_suite_is_recorded_in_float32_and_runs_in_the_targets_own_precision(nndyno, any_model, tmp_path):
    on = ("--on", fake("lowers=0.01"), ONE_PASS)
    (recorded,) = nndyno.results("suite", any_model, *on, "--record", "golden")
    assert recorded["in_force"]["precision"] == "float32"
    (folder,) = (tmp_path / "golden").glob("0_*")
    np.testing.assert_array_equal(np.load(folder / "0_output_0.npy"), np.load(folder / "0_input_0.npy"))
    assert nndyno.results("suite", "golden", *on)[0]["in_force"]["precision"] == "bfloat16"

    suite = tmp_path / "golden/suite.json"
    edit(suite, lambda document: document["models"][0].update(atol=1e-5))
    assert "option fp32" in nndyno.results("suite", "golden", *on, status=1)[0]["reason"]
    broken = ("--on", fake("lowers=0.01", "offset=1"), ONE_PASS)
    assert "fp32" not in nndyno.results("suite", "golden", *broken, status=1)[0]["reason"]

    edit(suite, lambda document: document["models"][0].pop("fp32"))  # as a release wrote it
    assert nndyno.results("suite", "golden", *on)[0]["in_force"]["precision"] == "float32"


def test_the_recorded_baseline_is_timed_in_the_targets_own_precision(nndyno, any_model, tmp_path):
    nndyno(
        "suite",
        any_model,
        "--on",
        fake("lowers=0.01", "fp32_sleep=2s"),
        ONE_PASS,
        "--record",
        "golden",
        "--input-count",
        1,
    )
    assert json.loads((tmp_path / "golden/suite.json").read_text())["models"][0]["baselineSec"] < 2


def test_compare_does_not_charge_the_new_default_to_the_model(nndyno, any_model, tmp_path):
    nndyno("bench", any_model, "--on", fake(), *BRIEF, "--json", "old.json")
    nndyno("bench", any_model, "--on", fake("lowers=0", "sleep=20ms"), *BRIEF, "--json", "new.json")
    nndyno("bench", any_model, "--on", fake("lowers=0", "sleep=20ms", "fp32"), *BRIEF, "--json", "like.json")

    def ruling(new):
        (result,) = nndyno.results("compare", "old.json", new, "--fail-if-slower", "5%", status=1)
        return result["limits"][0]["ruling"], "option fp32" in result["reason"]

    assert ruling("new.json") == ("broken", False)
    edit(tmp_path / "old.json", lambda document: document["results"][0]["runtime"].pop("fp32"))  # as a release wrote it
    assert ruling("new.json") == ("cannot_tell", True)
    assert ruling("like.json") == ("broken", False)


def test_tune_measures_quality_against_float32_and_tries_both(nndyno, any_model, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([[[1, 1, 1, 1]], [[1, 1, 1, -1]], [[1, 1, -1, -1]]]))
    run = ("tune", any_model, "--input", "x.npy", "--threads", 1, "--on", fake("lowers=0.02", "fp32_sleep=5ms"))
    for limit, precision in [("1%", "float32"), ("3%", "bfloat16")]:
        document = nndyno.document(*run, "--max-error", limit)
        results, search = document["results"], document["search"]
        assert results[document["choice"]["result"]]["in_force"]["precision"] == precision
        assert results[search["reference"]]["in_force"]["precision"] == "float32"
        assert results[search["baseline"]]["in_force"]["precision"] == "bfloat16"
        assert results[search["baseline"]]["metrics"]["relative_error"] == pytest.approx(0.02, rel=1e-3)


def test_tune_states_its_gain_against_the_runtimes_own_threads(nndyno, any_model):
    nndyno.env["FAKE_TUNABLES"] = ""
    document = nndyno.document("tune", any_model, "--on", fake("own_threads=1"), "--threads", 2)
    places = (document["choice"]["result"], document["search"]["baseline"])
    assert [document["results"][place]["runtime"]["threads"] for place in places] == [2, 1]


def test_the_answer_says_how_many_cores_it_used(nndyno, any_model, tmp_path):
    printed = nndyno("bench", any_model, "--on", fake(), *ONCE, "--json", "a.json").stdout
    machine = json.loads((tmp_path / "a.json").read_text())["devices"][0]["before"]
    cores = max(int(min(len(machine["allowed_cpus"]), machine.get("cpu_quota") or 1e9)), 1)
    assert f", on 1 of {cores} core" in printed.splitlines()[0]
    assert " of " not in nndyno("bench", any_model, "--on", fake("says=own_memory"), *ONCE).stdout.splitlines()[0]
