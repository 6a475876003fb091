"""What the benchmarks share."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

BUILD = Path(__file__).parents[1] / "build"
PROGRAM = Path(os.environ.get("NNDYNO_PROGRAM", BUILD / "bin/nndyno"))


def nndyno(*args: object) -> dict[str, Any]:
    """The result document of a command, whatever its exit status."""
    done = subprocess.run([str(PROGRAM), *map(str, args), "--json", "-"], capture_output=True, text=True, check=False)
    if not done.stdout:
        raise RuntimeError(done.stderr)
    document: dict[str, Any] = json.loads(done.stdout)
    return document


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def cost_of(*command: object) -> Cost:
    """The peak is read while the process lives: that mark starts anew at exec, unlike the one in rusage."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=subprocess.DEVNULL)
        peak = 0
        while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
            time.sleep(0.002)
        seconds = time.perf_counter() - start
        if process.wait() != 0:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return Cost(seconds, peak * 1024 / 1e6, output.read())
