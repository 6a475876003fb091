"""Runs the built program as a user would."""

import contextlib
import functools
import json
import os
import re
import subprocess
import time
from pathlib import Path

import jsonschema

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("NNDYNO_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin/nndyno"
QUANTIZERS_PYTHON = Path(os.environ["NNDYNO_DEPS"]) / "quantize/bin/python"
ONCE = ("--iterations", "1", "--warmup", "0")


@functools.cache
def schema_validator():
    """Stricter than the published schema, so that no key goes undocumented."""
    schema = json.loads((ROOT / "docs/result.schema.json").read_text())
    for definition in [schema, *schema["$defs"].values()]:
        if "properties" in definition:
            definition["additionalProperties"] = False
    return jsonschema.Draft202012Validator(schema)


def fake(*options, accelerator=None):
    """A target on the adapter in tests/adapters/fake.cpp."""
    head = f"fake:{accelerator}" if accelerator else "fake"
    return ",".join([head, *options, f"adapter={BUILD / 'tests/adapter-fake.so'}"])


def warning_codes(holder):
    return [warning["code"] for warning in holder["warnings"]]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def wait_for_runs(log, count):
    """Until the fake adapter has begun that many, by the file of its option `log`."""
    wait_until(lambda: log.exists() and log.read_text().count("\n") >= count)


def children_of(pid):
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]


@contextlib.contextmanager
def busy_cores():
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def process_state(pid):
    """R, S, T and so on, or None once the process has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except OSError:
        return None
    return None if state in "ZX" else state


class Nndyno:
    def __init__(self, folder):
        self.folder = folder
        self.program = PROGRAM
        self.env = os.environ | {"NNDYNO_PYTHON": str(QUANTIZERS_PYTHON)}

    def start(self, *args):
        command = [self.program, *map(str, args)]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdout=pipe, stderr=pipe, text=True, errors="replace"
        )

    def __call__(self, *args, status=0):
        """Returns the finished process, whose exit status must be `status` unless that is None.

        In its `stdout` a wrapped sentence is one line again, and its `screen` is the text as it was printed.
        """
        with self.start(*args) as process:
            try:
                stdout, stderr = process.communicate(timeout=600)
            finally:
                process.kill()
        assert status in (None, process.returncode), (
            f"exit status {process.returncode}\n{stderr[-2000:] or stdout[-2000:]}"
        )
        is_page = not {"-", "--help", "completion"} & set(map(str, args))
        sentences = re.sub(r"\n  (?=\S)", " ", stdout) if is_page else stdout
        done = subprocess.CompletedProcess(args, process.returncode, sentences, stderr)
        done.screen = stdout
        return done

    def document(self, *args, status=0):
        """Returns the result document, checked against the schema."""
        document = json.loads(self(*args, "--json", "-", status=status).stdout)
        schema_validator().validate(document)
        return document

    def results(self, *args, status=0):
        return self.document(*args, status=status)["results"]

    def refusal(self, *args):
        """Returns the message of a run that must end as bad input."""
        return self(*args, status=2).stderr
