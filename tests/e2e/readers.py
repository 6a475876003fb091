"""The readers of text and audio, through tests/programs/read_samples.cpp."""

import json
import subprocess

from tests.e2e.harness import BUILD


def run_reader(*args, status):
    done = subprocess.run([BUILD / "tests/read_samples", *map(str, args)], capture_output=True, timeout=100)
    assert done.returncode == status, done.stderr
    return done


def read(*args):
    return [json.loads(line) for line in run_reader(*args, status=0).stdout.splitlines()]


def refusal(*args):
    return run_reader(*args, status=2).stderr.decode(errors="replace")
