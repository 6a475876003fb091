"""Each detector of `stress` against a planted fault, and each scenario on the real runtimes."""

import shlex
import signal
import uuid
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.e2e.harness import fake, wait_for_runs, warning_codes
from tests.models import onnx
from tests.models.cases import RUNTIMES, model, python_outputs

BRIEF = ("--threads", 2, "--duration", "100ms")
UNTIL_IT_FAILS = ("--threads", 2, "--duration", "60s")


def processes_with(mark):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark.encode() in (folder / "environ").read_bytes():
                found.append(folder)
        except OSError:
            continue
    return found


@pytest.fixture
def mark(nndyno):
    """Is in the environment of all that the test starts, none of which may outlive it."""
    nndyno.env["STRESS_TEST"] = text = uuid.uuid4().hex
    yield text
    assert not processes_with(text)


@pytest.fixture
def stress(nndyno, any_model, mark):
    """The one result on the fake adapter, whose options are separated by spaces."""

    def run(options, *flags, status=0):
        (result,) = nndyno.results("stress", any_model, "--on", fake(*options.split()), *flags, status=status)
        return result

    return run


@pytest.mark.parametrize(
    ("fault", "status", "expected", "frame"),
    [
        ("segfault", "crashed", {"signal": "SIGSEGV"}, "misbehave"),
        ("abort", "crashed", {"signal": "SIGABRT"}, "abort"),
        ("overflow", "crashed", {"signal": "SIGSEGV"}, "overflow_stack"),
        ("exit", "crashed", {"exit_code": 7}, "misbehave"),
        ("deadlock", "hung", {}, "pthread_mutex_lock"),
        ("deaf", "hung", {}, None),
        ("error", "failed", {"runtime_code": 42}, None),
        ("exhaust", "failed", {}, None),
    ],
)
def test_a_failure_is_placed(stress, fault, status, expected, frame):
    result = stress(f"fault={fault} at=100", *UNTIL_IT_FAILS, "--timeout", "1s", status=3)
    assert result["status"] == status
    assert result["fault"].items() >= {"phase": "run", "iteration": 100, **expected}.items()
    assert result["fault"]["thread"] in (1, 2)
    assert f"planted {fault}" in result["fault"]["stderr_tail"]
    assert frame is None or frame in "".join(result["fault"]["stack"])


def test_a_failure_in_the_quiet_run_points_to_the_inputs(stress):
    reason = stress("fault=error", status=3)["reason"]
    assert reason.startswith("before any stress: the planted error; the inputs were generated")


def test_the_kernels_kill_is_put_down_to_memory(stress):
    assert "memory ran out" in stress("fault=kill at=100", *UNTIL_IT_FAILS, status=3)["reason"]


def test_a_hang_on_the_way_out_is_found(stress):
    result = stress("fault=hang in=unload at=30 sleep=10us", *BRIEF, "--timeout", "500ms", status=3)
    assert (result["status"], result["fault"]["phase"]) == ("hung", "unload")


def test_the_printed_command_repeats_a_crash(nndyno, any_model):
    path = any_model.rename(any_model.with_name("it's a net.onnx"))
    run = ("stress", path, "--on", fake("fault=abort", "at=100"), "--fill", "x=1..2", "--no-mmap")
    text = nndyno(*run, "--junit", "j.xml", status=3).stdout
    (again,) = nndyno.results(*shlex.split(text.split("to repeat the finding")[1].splitlines()[1])[1:], status=3)
    assert (again["fault"]["iteration"], again["runtime"]["mmap"]) == (100, False)
    case = ElementTree.parse(nndyno.folder / "j.xml").find(".//testcase")
    assert case.get("name") == "it's a net (infer)"
    assert "misbehave" in case.find("error").text


def test_keep_going_groups_like_crashes(stress):
    result = stress("fault=segfault at=100", "--threads", 2, "--duration", "1s", "--keep-going", status=3)
    (finding,) = result["stress"]["findings"]
    assert finding["count"] > 1


def test_one_wrong_element_in_ten_thousand_runs(stress):
    result = stress("fault=wrong at=10000", *UNTIL_IT_FAILS, status=1)
    assert result["status"] == "wrong_output"
    assert "iteration 10000" in result["reason"]
    assert "element 2" in result["reason"]


def test_a_race_needs_two_threads(stress):
    assert stress("race sleep=100us", "--threads", 1, "--duration", "100ms")["stress"]["checked"] > 0
    assert stress("race sleep=100us", *UNTIL_IT_FAILS, status=1)["status"] == "wrong_output"


@pytest.mark.parametrize(
    ("options", "scenario", "of", "per_iteration"),
    [
        ("leak=memory sleep=50us", "infer", "heap_bytes", 1024),
        ("leak=input sleep=50us", "leak", "heap_bytes", (1024 + 64) * 7 / 8),  # one run in eight has a known input
        ("leak=descriptor sleep=5ms", "infer", "descriptors", 1),
        ("leak=thread sleep=5ms", "compile", "threads", 1),
    ],
)
def test_a_leak_is_measured(stress, options, scenario, of, per_iteration):
    result = stress(options, "--scenario", scenario, "--threads", 2, "--duration", "1s", status=1)
    assert result["status"] == "leaked"
    assert result["stress"]["leak"] == {"of": of, "per_iteration": pytest.approx(per_iteration, rel=0.1)}


@pytest.mark.parametrize(("options", "scenario"), [("leak=cache", "leak"), ("leak=input", "infer")])
def test_what_levels_off_is_no_leak(stress, options, scenario):
    record = stress(f"{options} sleep=50us", "--scenario", scenario, "--threads", 2, "--duration", "1s")["stress"]
    assert len(record["timeline"]) >= 30, "there was enough to judge"


def test_a_model_too_slow_to_show_a_leak_gets_a_warning(stress, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    one_input = ("--input", "x.npy", "--input-count", 1)  # which keeps the quiet run short
    result = stress("leak=descriptor sleep=500ms", *one_input, "--threads", 1, "--duration", "10s")
    assert warning_codes(result) == ["leaks_unchecked"]


def test_a_driver_that_a_killed_client_spoils(stress, tmp_path):
    (tmp_path / "markers").mkdir()
    assert stress("sleep=100us", "--scenario", "kill", *BRIEF)["stress"]["kills"] > 0
    result = stress(f"marker={tmp_path / 'markers'}", "--scenario", "kill", *UNTIL_IT_FAILS, status=3)
    assert result["reason"] == "the device is busy, after a client was killed"


def test_runs_that_wait_for_a_compiler_are_degraded(stress):
    flags = ("--scenario", "degrade", "--threads", 1, "--duration", "500ms", "--max-slowdown", "200%")
    assert stress("sleep=2ms compile_time=30ms", *flags)["status"] == "ok"
    assert stress("sleep=2ms compile_time=30ms lock", *flags, status=1)["stress"]["slowdown"] > 2


def test_each_process_works(stress, tmp_path):
    stress(f"sleep=1ms log={tmp_path / 'log'}", *BRIEF, "--processes", 3)
    runs = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    assert len({run[0] for run in runs}) == 3 + 1, "and one for the quiet run"
    assert len({run[3] for run in runs}) == 8, "distinct inputs"


def test_supported_only_skips_refusals_and_not_failures(nndyno, any_model):
    for name in ("picked_odd", "picked_plain"):
        any_model.with_name(f"{name}.onnx").write_bytes(any_model.read_bytes())
    for fault, status, outcome in [("unsupported", 0, "skipped"), ("error", 3, "failed")]:
        target = fake(f"fault={fault}", "in=compile", "only=_odd")
        flags = ("--on", target, "--filter", "picked", "--supported-only", *BRIEF)
        results = nndyno.results("stress", ".", *flags, status=status)
        assert {each["name"]: each["status"] for each in results} == {"picked_odd": outcome, "picked_plain": "ok"}


def test_an_interrupt_keeps_the_result(nndyno, any_model, mark):
    log = nndyno.folder / "log"
    target = fake("sleep=1ms", f"log={log}")
    with nndyno.start("stress", any_model, "--on", target, "--duration", "1h", "--csv", "-") as process:
        wait_for_runs(log, 2000)
        process.send_signal(signal.SIGINT)
        row = process.communicate()[0].splitlines()[1].split("infer,")[1].split(",")
    assert (process.returncode, row[0]) == (130, "interrupted")
    assert int(row[1]) > 0


def test_in_process_has_no_child(nndyno, any_model):
    log = nndyno.folder / "log"
    with nndyno.start("stress", any_model, "--on", fake("sleep=1ms", f"log={log}"), "--in-process", *BRIEF) as process:
        assert process.communicate()[0].startswith("passed")
    assert {line.split()[0] for line in log.read_text().splitlines()} == {str(process.pid)}
    nndyno("stress", any_model, "--on", fake("fault=segfault", "at=100"), "--in-process", status=-signal.SIGSEGV)
    nndyno("stress", any_model, "--on", fake("fault=wrong", "at=100"), "--in-process", status=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--threads", 0), "--threads must be"),
        (("--duration", 0), "--duration must be"),
        (("--scenario", "leek"), "did you mean 'leak'"),
        (("--scenario", "random"), "makes its own models"),
        (("--in-process", "--processes", 2), "one process"),
        (("--in-process", "--json", "-"), "--json"),
    ],
)
def test_wrong_usage(nndyno, any_model, flags, message):
    assert message in nndyno.refusal("stress", any_model, *flags)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_real_runtime_passes(nndyno, tmp_path, runtime):
    scenarios = [f"--scenario={name}" for name in ("infer", "compile", "kill", "leak")]
    path = model(runtime, "dense", tmp_path)
    results = nndyno.results("stress", path, "--on", runtime, *scenarios, *BRIEF, "--shared")
    assert [each["stress"]["checked"] > 0 for each in results] == [True] * 4
    shares = runtime in ("onnxruntime", "openvino")
    assert (results[0]["stress"]["shared"], "not_shared" in warning_codes(results[0])) == (shares, not shares)


def test_all_scenarios_on_a_suites_inputs(nndyno, any_model, tmp_path):
    np.save(tmp_path / "x.npy", np.full((1, 4), 7, np.float32))
    (tmp_path / "suite.json").write_text('{"models": [{"name": "net.onnx", "inputOutputs": [{"input": "x.npy"}]}]}')
    results = nndyno.results(
        "stress",
        "suite.json",
        "--on",
        fake("sleep=100us", "log=runs"),
        "--scenario",
        "all",
        "--graphs",
        1,
        *BRIEF,
        status=None,
    )
    assert {each["stress"]["scenario"] for each in results} == {"infer", "compile", "kill", "degrade", "leak", "random"}
    assert (tmp_path / "runs").read_text().split()[3] == "7"


def test_a_models_state_is_no_wrong_output(nndyno, tmp_path):
    (result,) = nndyno.results("stress", model("litert", "accumulator", tmp_path), "--on", "litert", *BRIEF)
    assert result["stress"]["checked"] > 0


def test_a_model_that_never_repeats_itself_is_not_checked(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [4]) for name in "xy")
    path = onnx.build(tmp_path / "dice.onnx", [onnx.node("RandomUniformLike", ["x"], ["y"])], [x], [y])
    (result,) = nndyno.results("stress", path, *BRIEF)
    assert (result["stress"]["checked"], warning_codes(result)) == (0, ["unchecked"])


def test_leak_tries_new_shapes(nndyno, tmp_path):
    """The model declares any size, and takes only 4."""
    x, y = onnx.value("x", np.float32, ["n", 4]), onnx.value("y", np.float32, [4])
    path = onnx.build(tmp_path / "r.onnx", [onnx.node("Reshape", ["x", "to"], ["y"])], [x], [y], {"to": [4]})
    (result,) = nndyno.results("stress", path, "--scenario", "leak", *BRIEF)
    assert result["stress"]["declined"] > 0


def test_random_graphs_mean_the_same_in_both_formats(nndyno):
    results = nndyno.results("stress", "--scenario", "random", "--on", "onnxruntime", "--graphs", 100)
    assert [each["stress"]["checked"] for each in results] == [100]


def test_a_failing_graph_is_shrunk_and_saved(nndyno):
    flags = ("--scenario", "random", "--on", fake("fault=abort", "in=compile"), "--seed", 5)
    (result,) = nndyno.results("stress", *flags, status=3)
    (finding,) = result["stress"]["findings"]
    assert len(finding["reason"].split("graph is ")[1].split()) == 1
    assert nndyno.results(*shlex.split(finding["repeat"])[1:], status=3)[0]["reason"] == finding["reason"]

    folder = nndyno.folder / finding["saved"]
    declared = nndyno.results("inspect", folder / "graph.onnx")[0]["summary"]["signatures"][0]["inputs"]
    inputs = [np.fromfile(folder / f"{each['name']}.raw", np.float32).reshape(each["shape"]) for each in declared]
    from_onnx = python_outputs("onnxruntime", folder / "graph.onnx", inputs)
    np.testing.assert_allclose(from_onnx, python_outputs("litert", folder / "graph.tflite", inputs), atol=1e-5)


def test_a_graphs_outputs_are_held_against_the_reference(nndyno):
    flags = ("--scenario", "random", "--graphs", 3, "--reference", "onnxruntime", "--on", "litert")
    assert nndyno.results("stress", *flags)[0]["stress"]["checked"] == 3
    flags = ("--scenario", "random", "--on", fake("random_graph"))
    assert nndyno.results("stress", *flags, status=1)[0]["status"] == "wrong_output"
