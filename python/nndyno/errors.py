from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nndyno.run import Run


class Error(Exception):
    """A command could not do its work. `run` holds what it had measured, if anything."""

    def __init__(self, message: str, run: "Run | None" = None) -> None:
        super().__init__(message)
        self.run = run


class BadInput(Error, ValueError):
    """A file, an option or a sample is wrong."""
