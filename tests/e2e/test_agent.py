"""The agent and the link to it, with a plain shell in place of ssh. test_devices.py has the real programs."""

import sys

import pytest

from tests.devices.ssh import program
from tests.e2e.harness import ONCE, fake, warning_codes

pytestmark = pytest.mark.sanitize


@pytest.fixture
def device(nndyno, tmp_path):
    ssh = program(tmp_path / "bin/ssh", f"cd /; NNDYNO_HOME={tmp_path}/board exec sh")
    nndyno.env["PATH"] = f"{ssh.parent}:{nndyno.env['PATH']}"
    return ("--device", "ssh:board")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("segfault", {"signal": "SIGSEGV"}), ("exit", {"exit_code": 7}), ("error", {"runtime_code": 42})],
)
def test_a_fault_among_turns_that_were_sent_ahead_spoils_no_other(nndyno, device, any_model, fault, expected):
    targets = ("--on", fake(f"fault={fault}", "at=30", "spin=2ms"), "--on", fake("spin=2ms"))
    work = ("--iterations", 50, "--warmup", 0, "--processes", 1)
    dead, alive = nndyno.results("bench", any_model, *targets, *work, *device, status=3)
    assert dead["fault"].items() >= {"iteration": 30, **expected}.items()
    assert f"planted {fault}" in dead["fault"]["stderr_tail"]
    assert 0 < dead["latency"]["count"] < 30 and (alive["status"], alive["latency"]["count"]) == ("ok", 50)


def test_printing_in_timed_runs_is_noticed_there_too(nndyno, device, any_model):
    targets = ("--on", fake("fault=chatter"), "--on", fake())
    noisy, quiet = nndyno.results("bench", any_model, *targets, "--iterations", 2000, "--processes", 1, *device)
    assert ("noisy_runtime" in warning_codes(noisy), "noisy_runtime" in warning_codes(quiet)) == (True, False)


def test_the_compile_cache_is_on_the_device_and_does_not_stay(nndyno, device, any_model, tmp_path):
    (result,) = nndyno.results("bench", any_model, "--on", fake("stale=1"), *ONCE, "--compile-cache", *device, status=1)
    assert (result["cache"]["size_bytes"], result["cache"]["same_outputs"]) == (5, False)
    assert not list(tmp_path.rglob("cache"))
    nndyno("devices", "clean", *device)
    assert not list((tmp_path / "board").iterdir())


@pytest.mark.parametrize("far", [False, True])
def test_a_killed_worker_is_named_so_where_sigchld_is_ignored(nndyno, device, any_model, tmp_path, far):
    ignoring = (
        "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.execv(sys.argv[1], sys.argv[1:])"
    )
    launcher = program(tmp_path / "launcher", f"exec {sys.executable} -c '{ignoring}' \"$@\"")
    nndyno.program = program(tmp_path / "nndyno", f'exec {launcher} {nndyno.program} "$@"')
    nndyno.env["NNDYNO_LAUNCHER"] = str(launcher)
    (dead,) = nndyno.results("bench", any_model, "--on", fake("fault=kill"), *(device if far else ()), status=3)
    assert dead["fault"]["signal"] == "SIGKILL"
