"""Bad input and dying workers."""

import json
import signal

import pytest

from tests.e2e.harness import ONCE, fake, process_state, wait_until, warning_codes

pytestmark = pytest.mark.sanitize


@pytest.mark.parametrize(
    ("fault", "status", "expected"),
    [
        ("segfault", "crashed", {"signal": "SIGSEGV", "iteration": 30}),
        ("abort", "crashed", {"signal": "SIGABRT", "iteration": 30}),
        ("overflow", "crashed", {"signal": "SIGSEGV", "iteration": 30}),
        ("exit", "crashed", {"exit_code": 7, "iteration": 30}),
        ("kill", "crashed", {"signal": "SIGKILL"}),
        ("hang", "hung", {"iteration": 30}),
        ("flood", "hung", {"iteration": 30}),
        ("error", "failed", {"runtime_code": 42, "iteration": 30}),
    ],
)
def test_a_dying_worker_is_a_result_and_the_others_go_on(nndyno, any_model, fault, status, expected):
    targets = ("--on", fake(f"fault={fault}", "at=30", "spin=2ms"), "--on", fake())
    work = ("--iterations", 50, "--warmup", 0, "--processes", 1, "--timeout", "1s")
    dead, alive = nndyno.results("bench", any_model, *targets, *work, status=3)
    assert dead["status"] == status
    assert dead["fault"].items() >= {"phase": "run", **expected}.items()
    assert ("flood" if fault == "flood" else f"planted {fault}") in dead["fault"]["stderr_tail"]
    assert len(dead["fault"]["stderr_tail"]) <= 4096
    assert 0 < dead["latency"]["count"] < 30, "what came before is kept"
    assert (alive["status"], alive["latency"]["count"]) == ("ok", 50)


@pytest.mark.parametrize("phase", ["load", "compile"])
def test_a_crash_names_its_phase(nndyno, any_model, phase):
    text = nndyno("bench", any_model, "--on", fake("fault=abort", f"in={phase}"), status=3).stdout
    assert f"crashed with SIGABRT (Aborted) during {phase}" in text
    assert "planted abort" in text


def test_printing_on_stdout_spoils_only_the_time(nndyno, any_model):
    (result,) = nndyno.results("bench", any_model, "--on", fake("fault=chatter"), "--iterations", 20_000)
    assert warning_codes(result) == ["noisy_runtime"]


def test_a_failure_on_generated_inputs_says_so(nndyno, any_model):
    (nndyno.folder / "x.raw").write_bytes(bytes(16))
    run = ("bench", any_model, "--on", fake("fault=error"))
    assert "--input, --shape, --dim or --fill" in nndyno(*run, status=3).stdout
    assert "--fill" not in nndyno(*run, "--input", "x.raw", status=3).stdout


def test_an_accelerator_that_was_named_and_took_nothing_is_an_error(nndyno, any_model):
    targets = ("--on", fake("delegation=none"), "--on", fake("delegation=none", accelerator="npu"))
    default, named = nndyno.results("bench", any_model, *targets, *ONCE, status=3)
    assert warning_codes(default) == ["no_delegate"]
    assert (named["status"], named["latency"]) == ("unsupported", None)
    assert "npu took no part of the model" in named["reason"]


def workers_of(nndyno):
    log = nndyno.folder / "runs"
    return {line.split()[0] for line in log.read_text().splitlines()} if log.exists() else set()


def test_ctrl_c_keeps_what_was_measured(nndyno, any_model):
    run = (
        "bench",
        any_model,
        "--on",
        fake("spin=1ms", "log=runs"),
        "--duration",
        "100s",
        "--processes",
        1000,
        "--json",
        "r.json",
    )
    with nndyno.start(*run) as host:
        wait_until(lambda: len(workers_of(nndyno)) > 1)
        host.send_signal(signal.SIGINT)
        assert "median" in host.communicate()[0]
    assert host.returncode == 130
    document = json.loads((nndyno.folder / "r.json").read_text())
    assert document["partial"]
    assert document["results"][0]["status"] == "interrupted"
    assert document["results"][0]["latency"]["count"] > 0
    assert not any(map(process_state, workers_of(nndyno)))


def test_neither_a_stopped_nor_a_hung_worker_outlives_a_killed_host(nndyno, any_model):
    with nndyno.start(
        "bench", any_model, "--on", fake("log=runs"), "--on", fake("log=runs", "fault=hang"), *ONCE
    ) as host:
        wait_until(lambda: len(workers_of(nndyno)) == 2)
        host.kill()
    wait_until(lambda: not any(map(process_state, workers_of(nndyno))))


def test_one_bad_model_stops_no_other(nndyno, any_model):
    files = {
        "empty.onnx": (b"", "is empty"),
        "cut.onnx": (any_model.read_bytes()[:30], "truncated"),
        "lfs.tflite": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        "text.pte": (b"hello, world", "not a TFLite"),
    }
    for name, (content, _) in files.items():
        (nndyno.folder / name).write_bytes(content)
    *bad, missing, good = nndyno.results("bench", *files, "missing.onnx", any_model, "--on", fake(), *ONCE, status=2)
    for result, (name, (_, cause)) in zip(bad, files.items(), strict=True):
        assert name in result["reason"] and cause in result["reason"]
    assert "No such file" in missing["reason"]
    assert good["status"] == "ok"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--on", "onxruntime"], "did you mean 'onnxruntime'?"),
        (["--on", fake("thread=2")], "did you mean 'threads'?"),
        (["--on", "litert"], "litert does not read onnx files; use --on onnxruntime"),
        (["--on", "mine,adapter=absent.so"], "absent.so does not exist"),
        (["--iteration", "5"], "did you mean --iterations?"),
        (["--iterations", "0"], "at least 1"),
        (["--max-time", "5"], "with a unit"),
        (["--precision", "2"], "like 2%"),
        (["--duration", "1s", "--precision", "1%"], "--precision cannot apply"),
        (["--device", "pi4"], "write local, ssh:HOST"),
        (["--device", "local", "--device", "local"], "given twice"),
        (["--cool-to", "100F"], "like 40C"),
        (["--env", "NAME"], "KEY=VALUE"),
        (["--json", "absent/r.json"], "absent/r.json: cannot write"),
        (["--json", "net.onnx"], "would overwrite"),
        (["--json", "r", "--csv", "./r"], "another output goes there"),
        (["--save-outputs", "."], "did not write"),
    ],
)
def test_wrong_usage_is_named_and_changes_nothing(nndyno, any_model, arguments, message):
    before = any_model.read_bytes()
    assert message in nndyno.refusal("bench", any_model, *arguments)
    assert list(nndyno.folder.iterdir()) == [any_model]
    assert any_model.read_bytes() == before
