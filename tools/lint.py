"""Run the linters, or the formatters, on the given files or on all that git knows.

Usage: lint.py lint|format [FILE...]
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def project_files() -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    return [name for name in subprocess.check_output(command, text=True).splitlines() if Path(name).is_file()]


def is_shell(name: str) -> bool:
    with open(name, "rb") as file:
        return file.readline().startswith(b"#!/usr/bin/env bash")


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def write_tidy_database() -> set[str]:
    """The build's commands without the precompiled headers, which are another compiler's. Returns their files."""
    commands = re.sub(r"-include \S*cmake_pch\.hxx", "", Path("build/compile_commands.json").read_text())
    Path("build/tidy").mkdir(exist_ok=True)
    Path("build/tidy/compile_commands.json").write_text(commands)
    return {entry["file"] for entry in json.loads(commands)}


def main(mode: str, files: list[str]) -> int:
    cpp = [name for name in files if name.endswith((".c", ".cpp", ".h"))]
    python = [name for name in files if name.endswith(".py")]
    if mode == "format":
        jobs = [
            (["clang-format", "-i"], cpp),
            (["ruff", "check", "--fix-only"], python),
            (["ruff", "format"], python),
        ]
        return 0 if all(passes(tool + names) for tool, names in jobs if names) else 1

    compiled = write_tidy_database()
    tidy = [
        "clang-tidy",
        "--quiet",
        "-p",
        "build/tidy",
        "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-Wno-error",
    ]
    jobs = [
        (["clang-format", "--dry-run", "--Werror"], cpp),
        (["ruff", "check"], python),
        (["ruff", "format", "--check"], python),
        (["mypy"], [name for name in python if not name.startswith("tests/")]),
        (["shellcheck"], [name for name in files if is_shell(name)]),
        *((tidy, [name]) for name in cpp if str(Path(name).resolve()) in compiled),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, [tool + names for tool, names in jobs if names]))
    print(f"lint: {results.count(False)} of {len(results)} checks failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:] or project_files()))
