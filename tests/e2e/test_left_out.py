"""Whatever is passed over is named and counted, and a verdict that depends on it fails."""

import json
import shlex
import shutil

import numpy as np
import pytest

from tests.e2e.harness import ONCE, fake, warning_codes
from tests.e2e.test_inspect import IR
from tests.e2e.test_suite import PASS, X, entry, write_suite
from tests.models import onnx

FAKE = ("--on", fake())
sanitize = pytest.mark.sanitize


@pytest.fixture
def models(any_model, tmp_path):
    (tmp_path / "models").mkdir()
    shutil.copy(any_model, tmp_path / "models/first.onnx")
    return tmp_path / "models"


def messages(document, code):
    return " ".join(each["message"] for each in document["warnings"] if each["code"] == code)


@sanitize
def test_a_model_added_after_recording_fails_until_it_is_recorded(nndyno, any_model, models):
    nndyno("suite", "models", *FAKE, PASS, "--record")
    shutil.copy(any_model, models / "second.onnx")
    first, second = nndyno.results("suite", "models", *FAKE, PASS, status=1)
    assert (first["status"], second["name"]) == ("ok", "second")
    assert "no golden outputs" in second["reason"] and "--record --filter" in second["reason"]
    assert len(nndyno.results("support", "models", *FAKE)) == 2
    nndyno("suite", "models/recorded", *FAKE, PASS)

    # Recording it leaves the first one's golden outputs as they were.
    nndyno("suite", "models", "--on", fake("offset=1"), PASS, "--record", "--filter", "second")
    results = nndyno.results("suite", "models", *FAKE, PASS, status=1)
    assert [each["status"] for each in results] == ["ok", "wrong_output"]


@sanitize
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("suite.json", '{"Models": []}'),
        ("Suite.JSON", "models:"),
        ("nightly.json", '{"MODELS" : [{}]}'),
        ("nightly.json", '{"tests": [{"modelFile": "first.onnx"}]}'),
        ("nightly.json", json.dumps({"note": "x" * 5000, "models": [{}]})),
    ],
)
def test_a_suite_with_a_mistake_is_not_taken_for_other_json(nndyno, models, name, text):
    (models / name).write_text(text)
    assert name in nndyno.refusal("suite", "models", *FAKE, PASS)


@sanitize
def test_a_run_with_no_golden_outputs_says_so(nndyno, models):
    (models / "vocab.json").write_text('{"models": 5, "model": 6}')
    nndyno("suite", "models", *FAKE, PASS, "--json", "models/suite.json")
    document = nndyno.document("suite", "models", *FAKE, PASS)
    assert "1 of 1 tests" in messages(document, "no_golden_outputs")


@sanitize
def test_golden_outputs_in_a_subfolder_are_not_ignored(nndyno, models):
    nndyno("suite", "models", *FAKE, PASS, "--record", "models/golden")
    assert "models/golden/suite.json" in nndyno.refusal("suite", "models", *FAKE, PASS)
    assert warning_codes(nndyno.document("suite", "models/golden/suite.json", *FAKE, PASS)) == []


@sanitize
def test_models_and_keys_that_a_written_suite_leaves_out_are_named(nndyno, models, tmp_path):
    np.save(models / "x.npy", X)
    shutil.copy(models / "first.onnx", models / "second.onnx")
    (models / "suite.json").write_text(json.dumps({"atol": 1, "models": [entry("t", "first.onnx")]}))
    document = nndyno.document("suite", "models", *FAKE, PASS)
    assert "(1): second.onnx" in messages(document, "passed_over")
    assert "atol" in messages(document["results"][0], "unknown_key")


def test_an_output_with_no_golden_file_is_named(nndyno, tmp_path):
    x, y, z = (onnx.value(name, np.float32, [1, 4]) for name in "xyz")
    nodes = [onnx.node("Identity", ["x"], ["y"]), onnx.node("Neg", ["x"], ["z"])]
    onnx.build(tmp_path / "net.onnx", nodes, [x], [y, z])
    (result,) = nndyno.results("suite", write_suite(tmp_path, entry("t"), x=X), PASS)
    assert messages(result, "unchecked_outputs").endswith(": z")


@sanitize
@pytest.mark.parametrize("command", [("inspect",), ("bench", *FAKE, *ONCE), ("suite", *FAKE, PASS), ("support", *FAKE)])
def test_links_and_other_formats_in_a_folder(nndyno, any_model, models, tmp_path, command):
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(any_model, tmp_path / "elsewhere/far.onnx")
    for name, target in {"loop": "loop", "up": "..", "here": ".", "linked": "../elsewhere"}.items():
        (models / name).symlink_to(target)
    for name in ("chat.h5", "old.onnx.gz", "._first.onnx", "notes.txt"):
        (models / name).write_text("?")
    document = nndyno.document(command[0], "models", *command[1:])
    assert [each["name"] for each in document["results"]] == ["first", "linked/far"]
    said = messages(document, "passed_over")
    assert "(2): chat.h5, old.onnx.gz" in said and "links (3)" in said and "loop" in said

    (models / "broken.onnx").symlink_to("broken.onnx")
    (models / "no_weights.xml").write_text(IR)
    statuses = {each["name"]: each["status"] for each in nndyno.results(command[0], "models", *command[1:], status=2)}
    assert statuses == {"broken": "failed", "first": "ok", "linked/far": "ok", "no_weights": "failed"}


def test_a_tolerance_holds_models_against_the_first(nndyno, tmp_path):
    for name, seed in {"a": 0, "same": 0, "other": 1}.items():
        onnx.dense(tmp_path / f"{name}.onnx", seed=seed)
    run = ("bench", "a.onnx", "same.onnx", "other.onnx", *ONCE)
    _, same, other = nndyno.results(*run, "--tolerance", "0.1%", status=1)
    assert same["output_checks"][0]["passed"] and other["reason"].startswith("against a, output 'y' is off by")
    nndyno(*run)
    assert "nothing to compare" in nndyno.refusal("bench", "a.onnx", "--tolerance", "0.1%")


def test_a_tolerance_fails_where_the_outputs_cannot_be_compared(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [1, 64]) for name in "xy")
    onnx.build(tmp_path / "noise.onnx", [onnx.node("RandomUniformLike", ["x"], ["y"])], [x], [y])
    run = ("bench", "noise.onnx", "--on", "onnxruntime", "--on", "onnxruntime", *ONCE)
    nndyno(*run)
    assert "cannot be held" in nndyno.results(*run, "--tolerance", "1%", status=1)[1]["reason"]


@pytest.mark.parametrize("command", [("bench", *ONCE), ("suite", PASS), ("profile", "--iterations", 1)])
def test_an_input_flag_must_fit_at_least_one_of_the_models(nndyno, tmp_path, command):
    onnx.dense(tmp_path / "a.onnx", batch="batch")
    onnx.dense(tmp_path / "b.onnx")
    run = (command[0], "a.onnx", "b.onnx", *command[1:])
    assert [each["inputs"][0]["shape"][0] for each in nndyno.results(*run, "--dim", "batch=3")] == [3, 1]
    assert "'bacth'; it fits none of the models" in nndyno.refusal(*run, "--dim", "bacth=3")


@sanitize
@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("stress net.onnx --in-process", "--html page.html"),
        ("stress net.onnx --in-process", "--keep-going"),
        ("stress net.onnx", "--max-slowdown 10%"),
        ("stress net.onnx", "--compile-only"),
        ("stress net.onnx", "--graphs 5"),
        ("stress net.onnx", "--reference openvino"),
        ("stress net.onnx --mmap", "--no-mmap"),
        ("stress net.onnx --scenario compile", "--shared"),
        ("stress --scenario random", "--dim batch=2"),
        ("stress --scenario random", "--threads 8"),
        ("stress models_list", "--shape 1x4"),
        ("suite models_list", "--input x.npy"),
        ("suite models_list --list", "--record"),
        ("suite models_list --list", "--junit junit.xml"),
        ("suite models_list --on all", "--record"),
    ],
)
def test_a_flag_that_asks_for_what_would_not_happen_is_refused(nndyno, any_model, tmp_path, command, flags):
    write_suite(tmp_path, entry("t"), x=X)
    assert flags.split()[0] in nndyno.refusal(*command.split(), *flags.split())


@sanitize
@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (("bench", *ONCE), "--margin 5%"),
        (("bench", *ONCE), "--cool-limit 1s"),
        (("bench", *ONCE), "--preprocess ovic"),
        (("suite", PASS), "--check-every 5"),
        (("suite", PASS), "--preset repeatable"),
    ],
)
def test_a_flag_that_had_nothing_to_tune_is_named(nndyno, any_model, command, flags):
    document = nndyno.document(command[0], any_model, *FAKE, *command[1:], *flags.split())
    assert messages(document, "unused_option").startswith(flags.split()[0])


@sanitize
def test_a_flag_before_a_subcommand_counts(nndyno):
    assert "nowhere" in nndyno.refusal("devices", "--device", "nowhere", "clean")


def test_a_leak_is_found_however_short_the_duration(nndyno, any_model):
    run = ("stress", any_model, "--scenario", "leak", "--duration", "1ms", "--threads", 1)
    (result,) = nndyno.results(*run, "--on", fake("leak=descriptor", "sleep=20ms"), status=1)
    assert result["stress"]["leak"] == {"of": "descriptors", "per_iteration": pytest.approx(1, rel=0.2)}


@sanitize
def test_a_recorded_link_is_followed_to_where_it_points_today(nndyno, any_model, models):
    shutil.copy(any_model, models / "second.onnx")
    (models / "latest.onnx").symlink_to("first.onnx")
    nndyno("suite", "models", *FAKE, PASS, "--record")
    (models / "latest.onnx").unlink()
    (models / "latest.onnx").symlink_to(onnx.add(models.parent / "other.onnx"))
    (models / "third.onnx").symlink_to("first.onnx")
    results = {each["name"]: each for each in nndyno.results("suite", "models", *FAKE, PASS, status=1)}
    assert results["latest"]["model"]["sha256"] != results["first"]["model"]["sha256"]
    assert [name for name, each in results.items() if each["status"] != "ok"] == ["third"]


@sanitize
def test_a_folder_does_not_pass_without_its_recording(nndyno, models):
    (models / "suite.json").write_text('{"models": [{"name": "first", "modelFile": "first.onnx"}]}')
    nndyno("suite", "models", *FAKE, PASS, "--record")
    assert "recorded/suite.json is there too" in nndyno.refusal("suite", "models", *FAKE, PASS)
    (models / "suite.json").unlink()
    (models / "recorded/suite.json").unlink()
    assert "recorded/suite.json is missing" in nndyno.refusal("suite", "models", *FAKE, PASS)


@sanitize
def test_recording_again_keeps_the_tolerances_and_names_what_it_drops(nndyno, models, tmp_path):
    np.save(tmp_path / "x.npy", X)
    nndyno("suite", "models", *FAKE, PASS, "--record", "--input", "x.npy")
    file = models / "recorded/suite.json"
    file.write_text(file.read_text().replace('"name"', '"atol": 1e-9, "name"'))
    for codes in (["replaced_inputs"], []):
        assert warning_codes(nndyno.results("suite", "models", *FAKE, PASS, "--record")[0]) == codes
    assert json.loads(file.read_text())["models"][0]["atol"] == 1e-9


@sanitize
def test_golden_outputs_that_zeros_would_match_are_named(nndyno, models, tmp_path):
    np.save(tmp_path / "x.npy", np.full((1, 4), 1e-7, np.float32))
    (result,) = nndyno.results("suite", "models", *FAKE, PASS, "--record", "--input", "x.npy")
    assert warning_codes(result) == ["tiny_outputs"]


@sanitize
def test_a_key_that_is_given_twice_is_refused(nndyno, models):
    (models / "suite.json").write_text('{"models": [{"name": "gone"}], "models": [{"name": "first.onnx"}]}')
    assert 'the key "models" twice' in nndyno.refusal("suite", "models", *FAKE, PASS)


@sanitize
@pytest.mark.parametrize("command", [("bench", *ONCE), ("stress", "--duration", "50ms"), ("suite", PASS, "--record")])
def test_an_output_that_is_listed_and_never_sent_fails(nndyno, models, command):
    (result,) = nndyno.results(*command[:1], "models", *command[1:], "--on", fake("fault=mute"), status=3)
    assert "sent 0 of the 1 outputs" in result["reason"]


@sanitize
def test_the_advised_commands_record_and_replay_an_odd_name(nndyno, any_model, models):
    replay = nndyno("suite", "models", *FAKE, PASS, "--record").stderr.split("run them with: nndyno")[1].splitlines()[0]
    shutil.copy(any_model, models / "it's (1).onnx")
    reason = nndyno.results(*shlex.split(replay), PASS, status=1)[1]["reason"]
    nndyno("suite", "models", *FAKE, PASS, *shlex.split(reason.split("record them with")[1].split(", or")[0]))
    nndyno(*shlex.split(replay), PASS)
