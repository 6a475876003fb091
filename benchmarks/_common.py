"""What the benchmarks share."""

import json
import subprocess
from pathlib import Path
from typing import Any

BUILD = Path(__file__).parents[1] / "build"
PROGRAM = BUILD / "bin/nndyno"


def nndyno(*args: object) -> dict[str, Any]:
    """The result document of a command, whatever its exit status."""
    done = subprocess.run([str(PROGRAM), *map(str, args), "--json", "-"], capture_output=True, text=True, check=False)
    if not done.stdout:
        raise RuntimeError(done.stderr)
    document: dict[str, Any] = json.loads(done.stdout)
    return document
