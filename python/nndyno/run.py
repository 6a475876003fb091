"""What a command found."""

import functools
import io
import json
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nndyno.program import INTERRUPTED, Finished, output_of, run_program, scratch_folder
from nndyno.record import dataclass
from nndyno.results import Document

if TYPE_CHECKING:
    import pandas

TEXT_COLUMNS = ("name", "target", "device", "version", "runtime_version", "node", "tensor", "module", "shapes")


@dataclass(init=False, repr=False, eq=False)
class Run(Document):
    """A result document. It prints as the command does, and a notebook shows its report."""

    exit_status: int
    text: str
    json: str

    @functools.cached_property
    def _stored(self) -> Any:
        return json.loads(self.json)

    @property
    def passed(self) -> bool:
        """Whether all that was asked for was checked, and held."""
        return self.exit_status == 0

    @property
    def interrupted(self) -> bool:
        return self.exit_status == INTERRUPTED

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes what `--json` does, for `load`, `compare` and `report`. It never overwrites a model."""
        with scratch_folder() as folder:
            stored = self.store_in(folder)
            before = file_identity(Path(path))
            finished = run_program(["show", "--no-config", f"--json={os.path.abspath(path)}", "--", stored])
            if file_identity(Path(path)) in (None, before):
                raise finished.failure()

    def to_pandas(self) -> "pandas.DataFrame":
        """The table that `--csv` writes. This alone needs pandas."""
        import pandas

        text = io.StringIO(self._report("--csv"))
        table = pandas.read_csv(
            text, dtype=dict.fromkeys(TEXT_COLUMNS, str), keep_default_na=False, na_values=["", "nan"]
        )
        return table.replace(r"^'(?=[=+\-@\t\r])", "", regex=True)  # which only guards a spreadsheet

    def to_html(self) -> str:
        """The page that `--html` writes."""
        return self._report("--html")

    def store_in(self, folder: Path) -> str:
        """Writes the document under a new name in that folder, for the program to read."""
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json", dir=folder, delete=False) as file:
            file.write(self.json)
        return file.name

    def __bool__(self) -> bool:
        return self.passed  # or else `assert nndyno.suite(...)` could never fail

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        import html

        page = html.escape(self.to_html())
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:40em;border:0" srcdoc="{page}"></iframe>'

    def _report(self, flag: str) -> str:
        with scratch_folder() as folder:
            return output_of(["report", "--no-config", f"{flag}=-", "--", self.store_in(folder)])


def load(path: str | os.PathLike[str]) -> Run:
    """Opens a result that `--json` or `Run.save` wrote, in this release or an earlier one."""
    with scratch_folder() as folder:
        document = folder / "result.json"
        finished = run_program(["show", "--no-config", f"--json={document}", "--", os.fspath(path)])
        if not document.exists():
            raise finished.failure()
        return run_of(document, finished)


def run_of(document: Path, finished: Finished) -> Run:
    return Run(exit_status=finished.status, text=finished.output, json=document.read_bytes().decode())


def file_identity(path: Path) -> tuple[int, int] | None:
    """It changes when the program writes the file, which it does by a rename."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None
