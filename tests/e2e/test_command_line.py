"""Help, completion, and what those who come from other tools are told."""

import json
import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from tests.e2e.harness import PROGRAM, ROOT, wait_until


def offered(nndyno, *words):
    return [line.split("\t")[0] for line in nndyno("completion", "--next", "--", *words).stdout.splitlines()]


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("words", "tool", "ours"),
    [
        ("bench --graph=net.tflite --num_threads=4", "benchmark_model", "threads=N"),
        ("--graph=net.tflite", "benchmark_model", "nndyno bench MODEL"),
        ("bench -e cpu -m times -r 100 net.onnx", "onnxruntime_perf_test", "-r is `--iterations N`"),
        ("bench -m net.xml -hint latency", "benchmark_app", "--concurrency N"),
        ("bench --num_iter 50", "minibench", "--iterations N"),
        ("performance-degradation-stress", "MLTS", "--scenario degrade"),
    ],
)
def test_another_tools_flag_gets_our_spelling(nndyno, words, tool, ours):
    message = nndyno.refusal(*words.split())
    assert re.findall(r"(?:here,|and) (\w+)'s", message) == [tool]
    assert ours in message


def test_what_follows_two_dashes_is_a_file(nndyno, any_model):
    any_model.rename(any_model.with_name("-t"))
    assert [
        result["status"] for result in json.loads(nndyno("inspect", "--json", "-", "--", "-t").stdout)["results"]
    ] == ["ok"]


def test_our_side_of_the_tables_names_only_flags_that_exist(nndyno):
    rows = [row.split("|") for row in (ROOT / "docs/switching.md").read_text().splitlines() if row.startswith("| `")]
    assert len(rows) > 50
    for _, _, ours, _ in rows:
        command = (re.findall(r"nndyno (\w+)", ours) or ["bench"])[0]
        assert set(re.findall(r"--[a-z-]+", ours)) <= set(offered(nndyno, command, "--")), ours


def test_every_command_has_examples_of_its_own_flags(nndyno):
    commands = [[name] for name in offered(nndyno, "")] + [["runtimes", "install"], ["devices", "clean"]]
    assert len(commands) > 15
    for command in commands:
        examples = nndyno(*command, "--help").stdout.partition("Examples:\n")[2].splitlines()
        assert examples, command
        for example in examples:
            words = shlex.split(example)
            assert words[: 1 + len(command)] == ["nndyno", *command]
            assert {word for word in words if word.startswith("--")} <= set(offered(nndyno, *words[1:3], "--")), example


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["s"], ["suite", "support", "stress", "score", "show"]),
        (["runtimes", "install", "o"], ["onnxruntime", "openvino"]),
        (["bench", "net.onnx", "--it"], ["--iterations"]),
        (["bench", "--on", "l"], ["litert", "llama.cpp"]),
        (["eval", "--task", ""], ["agree", "classify", "detect", "embed", "lm", "segment", "transcribe"]),
        (["suite", "--preset", ""], ["short", "repeatable", "compilation"]),
        (["bench", "--json", ""], []),
        (["bench", ""], []),
    ],
)
def test_completes(nndyno, words, expected):
    assert offered(nndyno, *words) == expected


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source <(nndyno completion bash)"),
        pytest.param(
            "zsh -f", "autoload compinit; compinit -uD; source <(nndyno completion zsh)", marks=pytest.mark.system
        ),
        pytest.param("fish -N", "nndyno completion fish | source", marks=pytest.mark.system),
    ],
)
def test_a_real_shell_completes_on_tab(shell, setup, tmp_path):
    (tmp_path / "model.onnx").touch()
    terminal, theirs = pty.openpty()
    environment = {"PATH": f"{PROGRAM.parent}:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "xterm"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)

    def typed(keys, file):
        os.write(terminal, keys.encode())

        def written():
            while select.select([terminal], [], [], 0.05)[0]:
                os.read(terminal, 65536)
            return (tmp_path / file).exists() and (tmp_path / file).read_text()

        return wait_until(written)

    with subprocess.Popen(["setsid", "-wc", *shell.split()], cwd=tmp_path, env=environment, **streams):
        try:
            typed(f"{setup}; echo yes > ready\n", "ready")
            # Ctrl-A and Ctrl-E make the completed line an argument of echo.
            line = typed("nndyno ben\tmod\t--on lit\t--iter\t\x01echo \x05 > line\n", "line")
        finally:
            os.close(terminal)
            os.close(theirs)
    assert line.split() == ["nndyno", "bench", "model.onnx", "--on", "litert", "--iterations"]
