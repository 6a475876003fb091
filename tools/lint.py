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
        return name.endswith(".bash") or file.readline().startswith(b"#!/usr/bin/env bash")


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def translation_units(files: list[str]) -> list[str]:
    """What the build compiles these files as, which is mostly a unity source that includes them. The largest first."""
    wanted = {Path(name).resolve() for name in files}
    unread = {source for source in wanted if source.suffix == ".cpp"}
    sizes = {}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        unit = Path(entry["file"])
        included = re.findall(r'#include "(.*\.cpp)"', unit.read_text())
        # Generated sources are named from the unit, and the others from the root.
        sources = {Path(unit.parent if name.startswith("..") else "", name).resolve() for name in included} or {unit}
        if sources & wanted:
            sizes[str(unit)] = sum(source.stat().st_size for source in sources)
        unread -= sources
    if unread:
        sys.exit(f"lint: the build compiles none of these, so clang-tidy cannot read them: {sorted(map(str, unread))}")
    return sorted(sizes, key=sizes.__getitem__, reverse=True)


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

    tidy = ["clang-tidy", "--quiet", "-p", "build", "--config-file=.clang-tidy"]
    tidy += ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error", "--extra-arg=-Qunused-arguments"]
    jobs = [
        (["clang-format", "--dry-run", "--Werror"], cpp),
        (["ruff", "check"], python),
        (["ruff", "format", "--check"], python),
        (["mypy"], [name for name in python if not name.startswith("tests/")]),
        (["shellcheck"], [name for name in files if is_shell(name)]),
        (["actionlint"], [name for name in files if name.startswith((".github/workflows/", "examples/gate/"))]),
        *((tidy, [unit]) for unit in translation_units(cpp)),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, [tool + names for tool, names in jobs if names]))
    print(f"lint: {results.count(False)} of {len(results)} checks failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:] or project_files()))
