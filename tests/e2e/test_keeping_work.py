"""What was measured reaches its files whatever else goes wrong, in no more memory than it needs."""

import json
import os
import resource
import shutil
import subprocess
import xml.etree.ElementTree as xml

import numpy as np
import pytest

from tests.e2e.harness import ONCE, PROGRAM, children_of, fake, wait_until
from tests.e2e.test_suite import PASS, X, entry, write_suite
from tests.models import onnx

sanitize = pytest.mark.sanitize
INPUT_BYTES = 200_000_000


@sanitize
def test_a_closed_pipe_loses_neither_the_result_nor_the_verdict(any_model, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [PROGRAM, "suite", any_model, "--on", fake(), PASS, "--record", "--json", "r.json"]
    assert subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer, check=False).returncode == 0
    os.close(writer)
    assert not json.loads((tmp_path / "r.json").read_text())["partial"]


@sanitize
def test_a_checkpoint_that_fails_stops_no_test(nndyno, any_model, tmp_path):
    (tmp_path / "out").mkdir()
    suite = write_suite(tmp_path, *map(entry, "abc"), x=X)
    os.mkfifo(tmp_path / "held")  # the worker waits there for a reader
    with nndyno.start("suite", suite, "--on", fake("log=held"), PASS, "--json", "out/r.json") as host:
        wait_until(lambda: children_of(host.pid))
        (tmp_path / "out").rename(tmp_path / "gone")
        with open(tmp_path / "held", "r+b", buffering=0):
            table, errors = host.communicate()
    assert host.returncode == 2 and "3 passed" in table and "out/r.json: cannot write" in errors


@sanitize
def test_control_characters_reach_no_terminal_and_break_no_file(nndyno, any_model, tmp_path):
    controls = "\x1b\x9b\u202e\u2066\uffff"
    name = f"é{controls}模"
    shutil.copy(any_model, tmp_path / f"{name}.onnx")
    run = ("suite", f"{name}.onnx", "--on", fake("fault=error"), PASS)
    for flag in ("--json", "--csv", "--markdown", "--junit", "--html", None):
        done = nndyno(*run, *([flag, "-"] if flag else []), status=3)
        assert not set(controls) & set(done.stdout + done.stderr), flag
        assert "é" in done.stdout and "模" in done.stdout
    assert nndyno.results(*run, status=3)[0]["name"] == name
    case = xml.fromstring(nndyno(*run, "--junit", "-", status=3).stdout).find(".//testcase")
    assert case.get("name") == r"é\x1b\u009b\u202e\u2066\uffff模"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    x, y = onnx.value("x", np.float32, [INPUT_BYTES // 4]), onnx.value("y", np.float32, [])
    onnx.build(folder / "net.onnx", [onnx.node("ReduceMax", ["x"], ["y"], keepdims=0)], [x], [y])
    np.save(folder / "x.npy", np.arange(INPUT_BYTES // 4, dtype="f4"))
    return folder


def run_in_memory(folder, command, limit_bytes):
    """The limit is on the host's heap. Its workers raise it again."""
    worker = folder / "lib/nndyno-worker"
    if not worker.exists():
        real = PROGRAM.parents[1] / "lib/nndyno"
        worker.parent.mkdir()
        (worker.parent / "adapter-onnxruntime.so").symlink_to(real / "adapter-onnxruntime.so")
        worker.write_text(f'#!/bin/sh\nulimit -S -d unlimited\nexec "{real}/nndyno-worker"\n')
        worker.chmod(0o755)
    return subprocess.run(
        [PROGRAM, command[0], "net.onnx", "--input", "x.npy", *map(str, command[1:])],
        cwd=folder,
        env=os.environ | {"NNDYNO_LIB": str(worker.parent)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, resource.RLIM_INFINITY)),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(
    "command",
    [("bench", *ONCE), ("suite", "--max-iterations", 1), ("stress", "--threads", 1, "--duration", "1ms")],
    ids=lambda command: command[0],
)
def test_the_host_needs_little_more_than_twice_an_input(large, command):
    done = run_in_memory(large, command, int(2.2 * INPUT_BYTES))
    assert done.returncode == 0, done.stderr
    done = run_in_memory(large, command, INPUT_BYTES // 2)
    assert done.returncode == 3 and "ran out of memory for x.npy" in done.stderr
