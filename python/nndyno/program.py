"""Runs the `nndyno` program. No runtime is loaded into the interpreter, so none can take it down."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nndyno.errors import BadInput, Error

BAD_INPUT = 2
INTERRUPTED = 130
NOTICE = "nndyno: "


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    last_notice: str

    def failure(self) -> BaseException:
        if self.status == INTERRUPTED:
            return KeyboardInterrupt()
        if self.status < 0:
            return Error(f"nndyno was ended by {signal.Signals(-self.status).name}")
        return (BadInput if self.status == BAD_INPUT else Error)(self.last_notice)


def find_program() -> Path:
    """The one that came with this package, in an installation or a checkout. One on the PATH may be another release."""
    if named := os.environ.get("NNDYNO_PROGRAM"):
        return Path(named)
    for folder in Path(__file__).resolve().parents:
        for prefix in (folder, folder / "build"):
            if (prefix / "bin/nndyno").is_file():
                return prefix / "bin/nndyno"
    raise Error("the nndyno program is not beside this package; install the wheel, or set NNDYNO_PROGRAM")


def run_program(words: Sequence[str], *, progress: bool = False) -> Finished:
    """The first Ctrl-C asks the program to stop and keep what it has. A second one ends it, and is raised."""
    notices = []
    interrupted = False
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output,
        subprocess.Popen(
            [find_program(), *words], stdout=output, stderr=subprocess.PIPE, encoding="utf-8", errors="replace"
        ) as process,
    ):
        try:
            while process.returncode is None:
                try:
                    for line in process.stderr or ():
                        notices.append(line)
                        if progress:
                            print(line, end="", file=sys.stderr, flush=True)
                    process.wait()
                except KeyboardInterrupt:
                    if interrupted:
                        raise
                    interrupted = True
                    process.terminate()  # not SIGINT: a terminal has sent that already, and a second one is final
        finally:
            process.kill()
        output.seek(0)
        last_notice = ("\n" + "".join(notices)).rpartition("\n" + NOTICE)[2].strip()
        return Finished(INTERRUPTED if interrupted else process.returncode, output.read(), last_notice)


def output_of(words: Sequence[str], *, progress: bool = False) -> str:
    """For a command that gives no result."""
    finished = run_program(words, progress=progress)
    if finished.status != 0:
        raise finished.failure()
    return finished.output
