"""Suites: their files, golden outputs, state, evaluators, and runs that are cut or shared out."""

import csv
import json
import shutil
import xml.etree.ElementTree as xml

import numpy as np
import pytest
from onnx import numpy_helper
from PIL import Image
from scipy import stats

from tests.e2e.harness import ROOT, fake, wait_until
from tests.models import onnx, tflite

PASS = "--complete-input-set"
X = np.array([[1, 2, 3, 4]], "f4")


def write_suite(folder, *entries, **files):
    """Writes models_list/suite.json, and each array: as NAME.npy, or raw if its name ends in _raw."""
    for name, array in files.items():
        array.tofile(folder / name) if name.endswith("_raw") else np.save(folder / f"{name}.npy", array)
    (folder / "models_list").mkdir(exist_ok=True)
    (folder / "models_list/suite.json").write_text(json.dumps({"models": list(entries)}))
    return "models_list"


def entry(name, model="net.onnx", input="x.npy", output="x.npy", **more):
    return {"name": name, "modelFile": model, "inputOutputs": [{"input": input, "output": output}], **more}


def test_an_mlts_file_with_state_carried_in_a_sequence_and_reset_between(nndyno, tmp_path):
    tflite.accumulator(tmp_path / "sum.tflite")
    steps = np.arange(12, dtype="f4").reshape(3, 4)
    pair = {"input": "in_raw", "outputs": ["out_raw"]}
    test = {
        "name": "sum",
        "baselineSec": 0.5,
        "inputSize": [1, 1, 1, 4],
        "dataSize": 4,
        "minSdkVersion": 29,
        "inputOutputs": [pair, pair],
    }
    stateless = {**test, "testName": "as_if_stateless", "inputOutputs": [{"input": "in_raw", "output": "in_raw"}]}
    suite = write_suite(tmp_path, test, stateless, in_raw=steps, out_raw=steps.cumsum(axis=0))
    right, wrong = nndyno.results("suite", suite, "--max-iterations", 40, status=1)
    assert (right["status"], right["test"]["checked_runs"], right["latency"]["count"]) == ("ok", 40, 40)
    assert right["metrics"]["speedup"] == pytest.approx(0.5e9 / right["latency"]["mean_ns"])
    assert wrong["status"] == "wrong_output" and "input 1, step 2" in wrong["reason"]


def test_the_same_golden_files_serve_every_runtime(nndyno, tmp_path):
    onnx.add(tmp_path / "add.onnx")
    tflite.add(tmp_path / "add.tflite")
    shutil.copy(ROOT / "tests/models/pte/add.pte", tmp_path)
    pairs = {"inputOutputs": [{"inputs": ["x.npy", "x.npy"], "output": "twice.npy"}]}
    named = {"inputOutputs": [{"inputs": {"b": "x.npy", "a": "x.npy"}, "outputs": {"sum": "twice.npy"}}]}
    tests = [{"name": "add.onnx", **named}, {"name": "add.tflite", **pairs}, {"name": "add.pte", **pairs}]
    targets = [word for runtime in ("onnxruntime", "openvino", "litert", "executorch") for word in ("--on", runtime)]
    results = nndyno.results("suite", write_suite(tmp_path, *tests, x=X, twice=2 * X), *targets, PASS)
    passed = [
        (each["name"], each["runtime"]["name"]) for each in results if each["status"] == "ok" and each["output_checks"]
    ]
    assert passed == [
        ("add.onnx", "onnxruntime"),
        ("add.onnx", "openvino"),
        ("add.tflite", "openvino"),
        ("add.tflite", "litert"),
        ("add.pte", "executorch"),
    ]


def test_files_in_a_list_follow_the_graphs_order_and_not_the_signatures(nndyno, tmp_path):
    model = tflite.Model()
    left, right, y = (model.tensor(name, [1, 4]) for name in ("left", "right", "y"))
    model.operator("SUB", [left, right], [y], tflite.table("SubOptions"))
    model.finish({"z": left, "a": right}, {"y": y}, signature="serve").save(tmp_path / "sub.tflite")
    suite = write_suite(
        tmp_path,
        {"name": "sub", "inputOutputs": [{"inputs": ["twice.npy", "x.npy"], "output": "x.npy"}]},
        x=X,
        twice=2 * X,
    )
    nndyno("suite", suite, "--on", "litert", "--on", "openvino", PASS)


@pytest.mark.sanitize
def test_golden_errors_match_a_hand_calculation(nndyno, any_model, tmp_path):
    files = {
        "x": X,
        "high": X + np.float32([0, 3, 0, -1]),
        "nan": X * np.float32([1, np.nan, 1, 1]),
        "near": X * 1.0001,
        "long": X.ravel(),
    }
    tests = [entry(name, output=f"{name}.npy") for name in ("high", "nan", "near", "long")]
    tests += [entry("allowed", output="high.npy", atol=3), entry("strict", output="near.npy", rtol=1e-6)]
    high, nan, near, long, allowed, strict = nndyno.results(
        "suite", write_suite(tmp_path, *tests, **files), "--on", fake(), PASS, status=1
    )
    error = high["output_checks"][0]["error"]
    assert (error["max_abs"], error["mse"], error["outside"], error["worst_index"]) == (3, 2.5, 2, 1)
    assert "NaN" in nan["reason"] and "is float32 1x4, not float32 4" in long["reason"]
    assert [each["status"] for each in (high, near, allowed, strict)] == ["wrong_output", "ok", "ok", "wrong_output"]


def test_quantised_outputs_are_judged_in_steps_and_integers_exactly(nndyno, tmp_path):
    tflite.add(tmp_path / "q.tflite", dtype=np.int8, scale=0.5)
    onnx.identity(tmp_path / "int.onnx", np.int64, [1, 4])
    x = X.astype("i1")

    def quantised(name, golden, **more):
        return {
            "name": name,
            "modelFile": "q",
            "inputOutputs": [{"inputs": ["x.npy", "x.npy"], "output": golden}],
            **more,
        }

    tests = [quantised("one", "one_raw"), quantised("five", "five.npy"), quantised("allowed", "five.npy", steps=5)]
    suite = write_suite(
        tmp_path, *tests, entry("int", "int.onnx", output="off.npy"), x=x, one_raw=2 * x + 1, five=2 * x - 5, off=x + 1
    )
    results = nndyno.results("suite", suite, PASS, status=1)
    assert [each["status"] for each in results] == ["ok", "wrong_output", "ok", "wrong_output"]
    assert results[1]["output_checks"][0]["max_steps"] == 5


@pytest.mark.sanitize
def test_timed_runs_are_checked_or_sampled(nndyno, any_model, tmp_path):
    run = ("suite", write_suite(tmp_path, entry("t"), x=X), "--max-iterations", 500)
    (result,) = nndyno.results(*run, "--on", fake("fault=decay", "at=5"), status=1)
    assert "a timed run differs" in result["reason"]
    (sampled,) = nndyno.results(*run, "--on", fake(), "--check-every", 50)
    assert sampled["test"]["checked_runs"] == 10


def speech(tmp_path, actual, expected, evaluator, **files):
    onnx.identity(tmp_path / "speech.onnx", np.float32, [1, actual.shape[1]])
    test = entry("speech", "speech.onnx", "actual_raw", "expected_raw", evaluator=evaluator)
    return write_suite(tmp_path, test, actual_raw=actual.astype("f4"), expected_raw=expected.astype("f4"), **files)


def test_mel_cep_log_f0(nndyno, tmp_path):
    expected = np.zeros((2, 4, 49))
    expected[0, :3, 48] = 1
    actual = expected.copy()
    actual[..., 0] = actual[..., 40:47] = 100  # neither counts
    actual[0, 0, 1] = -39
    actual[0, :, 47] = [0.003, -0.004, 9, 9]
    actual[0, 2, 48] = -1  # so only two frames are voiced on both sides
    evaluator = {"className": "MelCepLogF0", "outputMeanStdDev": "scale_raw"}

    def run(status):
        suite = speech(
            tmp_path, actual.reshape(2, -1), expected.reshape(2, -1), evaluator, scale_raw=np.float32([0, 2] * 196)
        )
        return nndyno.results("suite", suite, PASS, status=status)[0]

    assert run(1)["metrics"] == pytest.approx(
        {"max_mel_cep_distortion": (78**2 / (8 * 39)) ** 0.5, "max_log_f0_error": 0.01 / 2**0.5}
    )
    actual[0, 0, 1] = -30
    assert run(0)["status"] == "ok"
    actual[1, 0, 5] = np.nan
    assert "max_mel_cep_distortion is nan" in run(1)["reason"]


def test_phone_error_rate(nndyno, tmp_path):
    phones = np.eye(5)
    suite = speech(tmp_path, phones[[1, 2, 3, 4]], phones[[0, 1, 2, 3]], {"className": "PhoneErrorRate"})
    assert nndyno.results("suite", suite, PASS, status=1)[0]["metrics"] == {"max_phone_error_rate": 50}
    nndyno("suite", speech(tmp_path, phones * 0.5, phones, {"className": "PhoneErrorRate"}), PASS)


def test_top_k_on_a_dataset_with_two_classes_of_one_name(nndyno, tmp_path):
    """The scores are the mean red, green and blue, and red and blue are both called crane."""
    mean = onnx.node("ReduceMean", ["image"], ["scores"], axes=[1, 2], keepdims=0)
    onnx.build(
        tmp_path / "colour.onnx",
        [mean],
        [onnx.value("image", np.float32, [1, 8, 8, 3])],
        [onnx.value("scores", np.float32, [1, 3])],
    )
    (tmp_path / "images").mkdir()
    for number, colour in {2: (250, 100, 0), 9: (0, 100, 250), 10: (250, 100, 0), 11: (250, 0, 100)}.items():
        Image.new("RGB", (20, 16), colour).save(tmp_path / f"images/val-{number}.jpg")
    (tmp_path / "labels.txt").write_text("crane\nfrog\ncrane\n")
    (tmp_path / "truth.txt").write_bytes(b"\xef\xbb\xbfcrane\r\ncrane\r\nfrog\r\nfrog\r\n")
    dataset = {"inputPath": "images", "groundTruth": "truth.txt", "labels": "labels.txt", "preprocessor": "Inception"}
    tests = [
        {
            "name": name,
            "modelFile": "colour.onnx",
            "dataset": dataset,
            "evaluator": {"className": "TopK", "expectedTop1": expected},
        }
        for name, expected in {"within": 0.55, "below": 0.56}.items()
    ]
    within, below = nndyno.results("suite", write_suite(tmp_path, *tests), PASS, status=1)
    assert within["metrics"] == {"top_1": 0.5, "top_2": 0.75, "top_3": 1, "top_4": 1, "top_5": 1}
    assert (within["status"], below["status"]) == ("ok", "wrong_output")


def test_onnx_test_layout(nndyno, tmp_path):
    for name, factor in {"test_right": 2, "test_wrong": 3}.items():
        data = tmp_path / "node" / name / "test_data_set_0"
        data.mkdir(parents=True)
        onnx.add(data.parent / "model.onnx")
        for file, array in {"input_0": X, "input_1": X, "output_0": factor * X}.items():
            (data / f"{file}.pb").write_bytes(numpy_helper.from_array(array).SerializeToString())
    results = nndyno.results("suite", "node", status=1)
    assert [(each["name"], each["status"]) for each in results] == [
        ("test_right", "ok"),
        ("test_wrong", "wrong_output"),
    ]
    nndyno("suite", "node/test_right", "--on", "openvino")


def test_record_makes_a_suite_that_passes_and_then_catches_a_change(nndyno, tmp_path):
    (tmp_path / "models").mkdir()
    onnx.dense(tmp_path / "models/dense.onnx")
    onnx.identity(tmp_path / "models/text.onnx", str, [2])
    tflite.accumulator(tmp_path / "models/sum.tflite")
    nndyno("suite", "models", "--record", PASS)
    assert [each["test"]["inputs"] for each in nndyno.results("suite", "models", PASS)] == [3, 3, 3]
    nndyno("suite", "models/recorded", "--on", "openvino", "--filter", "dense", PASS)
    onnx.dense(tmp_path / "models/dense.onnx", seed=1)
    nndyno("suite", "models", PASS, status=1)
    nndyno("suite", "models/recorded", "--record", "again", PASS)
    nndyno("suite", "again", PASS)
    assert "did not write" in nndyno.refusal("suite", "models", "--record", "models")


@pytest.fixture
def four_tests(any_model, tmp_path):
    for name in "abcd":
        shutil.copy(any_model, tmp_path / f"model_{name}.onnx")
    return write_suite(tmp_path, *(entry(name, f"model_{name}.onnx", baselineSec=0.001) for name in "abcd"), x=X)


@pytest.mark.sanitize
def test_a_crash_a_hang_and_a_missing_model_stop_no_other(nndyno, four_tests, tmp_path):
    (tmp_path / "model_c.onnx").unlink()
    targets = ("--on", fake("fault=segfault", "only=model_a"), "--on", fake("fault=hang", "only=model_b"))
    document = nndyno.document("suite", four_tests, *targets, PASS, "--timeout", "1s", "--junit", "j.xml", status=3)
    assert [each["status"] for each in document["results"]] == [
        "crashed",
        "ok",
        "ok",
        "hung",
        "failed",
        "failed",
        "ok",
        "ok",
    ]
    assert [each["tests"] for each in document["speedups"]] == [["d"], ["d"]]
    suites = xml.parse(tmp_path / "j.xml").getroot()
    assert [(suite.get("tests"), suite.get("errors")) for suite in suites] == [("4", "2")] * 2
    assert {error.get("type") for error in suites.iter("error")} == {"crashed", "hung", "failed"}


@pytest.mark.sanitize
def test_speed_ups_and_the_mlts_csv(nndyno, four_tests, tmp_path):
    run = (
        "suite",
        four_tests,
        "--filter",
        "^a$",
        "--on",
        fake(),
        "--on",
        fake("offset=1"),
        "--max-iterations",
        30,
        "--compile-cache",
    )
    document = nndyno.document(*run, "--mlts-csv", "m.csv", status=1)
    stamp, comment, baseline, other = csv.reader((tmp_path / "m.csv").read_text().splitlines())
    latency = document["results"][0]["latency"]
    assert len(stamp[0]) == len("20260131_120000") and comment[0].startswith("#")
    assert baseline[:3] == ["a", "TFLite_CPU", "30"] and other[1] == "TFLite_NNAPI"
    assert [float(cell) * 1e9 for cell in baseline[3:6]] == pytest.approx(
        [30 * latency["mean_ns"], latency["min_ns"], (latency["max_ns"] - latency["min_ns"]) / 31]
    )
    assert (baseline[6], sum(map(int, baseline[7:39]))) == ("32", 30)
    assert (baseline[39:44], other[39:43]) == (["0", "1", "0", "0", "true"], ["1", "1", "0", "1"])
    assert (len(baseline), baseline[-1]) == (43 + 3 * 38 + 1, "5")

    document = nndyno.document(
        "suite", four_tests, "--filter", "a|b", "--on", fake("spin=100us"), "--max-iterations", 5
    )
    logs = np.log([[process["rounds"][0]["mean_ns"] for process in each["processes"]] for each in document["results"]])
    variances = logs.var(axis=1, ddof=1) / 5 / 4
    half = stats.t.ppf(0.975, variances.sum() ** 2 / (variances**2 / 4).sum()) * variances.sum() ** 0.5
    mean = stats.gmean([1e6 / each["latency"]["mean_ns"] for each in document["results"]])
    (speedup,) = document["speedups"]
    assert [speedup[key] for key in ("low", "geometric_mean", "high")] == pytest.approx(mean * np.exp([-half, 0, half]))


@pytest.mark.sanitize
def test_shards_merge_into_the_whole(nndyno, four_tests):
    assert [
        line.split()[0] for line in nndyno("suite", four_tests, "--list", "--shard", "2/3").stdout.splitlines()
    ] == ["test", "b"]
    for shard in (1, 2, 3):
        nndyno("suite", four_tests, "--on", fake(), PASS, "--shard", f"{shard}/3", "--json", f"{shard}.json")
    whole = nndyno.document("merge", "3.json", "1.json", "2.json")
    assert [each["name"] for each in whole["results"]] == whole["speedups"][0]["tests"] == list("abcd")
    assert "only these are here: 1, 3" in nndyno("merge", "1.json", "3.json", status=1).stdout
    shutil.copy(nndyno.folder / "1.json", nndyno.folder / "copy.json")
    assert "both hold a" in nndyno.refusal("merge", "1.json", "copy.json")


@pytest.mark.sanitize
def test_resume_after_a_kill_runs_only_what_is_left(nndyno, four_tests, tmp_path):
    run = ("suite", four_tests, "--on", fake("log=runs"), PASS, "--json", "r.json", "--resume")
    with nndyno.start(*run, "--pause", "1h") as host:
        wait_until((tmp_path / "r.json").exists)
        host.kill()
    (first,) = json.loads((tmp_path / "r.json").read_text())["results"]
    assert "same flags" in nndyno.refusal("suite", four_tests, "--resume", "r.json")
    nndyno(*run)
    document = json.loads((tmp_path / "r.json").read_text())
    assert (document["results"][0], len(document["results"]), document["partial"]) == (first, 4, False)
    assert len((tmp_path / "runs").read_text().splitlines()) == 4


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"baselineSec": "fast"}, "baselineSec: expected a number"),
        ({"baselinesec": 1}, "baselinesec: unknown key; did you mean 'baselineSec'?"),
        ({"inputSize": [1, -4]}, "inputSize: a size cannot be negative"),
        ({"inputOutputs": [{"output": "x.npy"}]}, "inputOutputs[0]: input: it is missing"),
        ({"inputOutputs": [{"input": "absent.npy"}]}, "inputOutputs[0]: input: absent.npy: cannot open"),
        ({"evaluator": {"className": "TopX"}}, "evaluator: className: expected one of TopK"),
        ({"evaluator": {"className": "TopK"}}, "evaluator: className: TopK needs a dataset"),
        ({"targets": ["litret"]}, "targets: target 'litret'"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(nndyno, any_model, tmp_path, change, message):
    suite = write_suite(tmp_path, entry("good"), entry("bad") | change, x=X)
    assert f"models_list/suite.json: models[1] (bad): {message}" in nndyno.refusal(
        "suite", suite, "--on", fake("log=runs")
    )
    assert not (tmp_path / "runs").exists()
