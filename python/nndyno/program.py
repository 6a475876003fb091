"""Runs the `nndyno` program. No runtime is loaded into the interpreter, so none can take it down."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from nndyno.errors import BadInput, Error

BAD_INPUT = 2
INTERRUPTED = 130
NOTICE = "nndyno: "
SECONDS_TO_TIDY_UP = 5


class Finished(NamedTuple):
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


@contextmanager
def _if_we_are_killed(*command: str) -> Iterator[None]:
    """A shell runs the command if the interpreter ends within the block, as by SIGTERM, which runs no `finally`.

    A signal handler would serve neither other threads nor SIGKILL, and would displace the application's own.
    """
    script = 'trap "" HUP INT TERM; read -r _ || "$@"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        try:
            yield
        finally:
            shell.communicate(b"\n")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It holds the user's samples, so it goes however the interpreter ends."""
    folder = tempfile.TemporaryDirectory(prefix="nndyno-")
    remove = 'mv -- "$0" "$0.gone" && rm -rf -- "$0.gone"'  # moved first, since nndyno may still be writing into it
    with _if_we_are_killed("sh", "-c", remove, folder.name), folder:
        yield Path(folder.name)


def run_program(words: Sequence[str], *, progress: bool = False) -> Finished:
    """The first Ctrl-C asks the program to stop and keep what it has. A second one ends it, and is raised."""
    notices = []
    interrupted = False
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output,
        subprocess.Popen(
            [find_program(), *words],
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env={"NNDYNO_PYTHON": sys.executable, **os.environ},
        ) as process,
        _if_we_are_killed("kill", "-INT", str(process.pid)),  # not SIGTERM: it may have had that, and a second is final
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
            try:
                if not interrupted:  # as when the application's handler raises SystemExit
                    process.send_signal(signal.SIGINT)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(SECONDS_TO_TIDY_UP)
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
