from typing import Any


class Error(Exception):
    """A command could not do its work. `run` is the `Run` of what it had measured, or None."""

    def __init__(self, message: str, run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class BadInput(Error, ValueError):
    """A file, an option or a sample is wrong."""
