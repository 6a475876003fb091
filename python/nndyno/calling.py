"""Turns the call of a function in commands.py into a run of the program."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from nndyno import options
from nndyno.errors import BadInput
from nndyno.program import BAD_INPUT, output_of, run_program, scratch_folder
from nndyno.run import Run, file_identity, run_of


def measure(function: Callable[..., Run], arguments: Mapping[str, Any]) -> Run:
    """For a command that gives a result. A failed check or a runtime's crash is a result, and bad input is raised."""
    with scratch_folder() as folder:
        document = folder / "result.json" if arguments["json"] in (None, "-") else Path(arguments["json"])
        before = file_identity(document)
        words = _words(function, {**arguments, "json": document}, folder)
        finished = run_program(words, progress=arguments["progress"])
        if file_identity(document) in (None, before) or finished.status < 0:
            raise finished.failure()
        run = run_of(document, finished)
    if finished.status == BAD_INPUT:
        faults = [result.fault for result in run.results if result.fault and result.fault.kind == "bad_input"]
        message = "; ".join(dict.fromkeys(fault.message for fault in faults)) or finished.last_notice
        raise BadInput(re.sub(r"/\S*/nndyno-\w{8}/", "", message), run)  # the temporary folders are gone
    return run


def perform(function: Callable[..., str], arguments: Mapping[str, Any]) -> str:
    """For any other command. Returns what it prints."""
    with scratch_folder() as folder:
        return output_of(_words(function, arguments, folder), progress=arguments["progress"])


def _words(function: Callable[..., Any], arguments: Mapping[str, Any], folder: Path) -> list[str]:
    if arguments.get("inputs") is not None:
        from nndyno.samples import write_samples  # and with it NumPy

        if arguments["input"] is not None:
            raise BadInput("give only one of input and inputs")
        arguments = {**arguments, "input": write_samples(arguments["inputs"], folder)}
    flags: list[str] = []
    plain: list[str] = []
    defaults = function.__kwdefaults__ or {}
    for name, value in arguments.items():
        if name not in defaults:
            plain += _plain_words(value, folder)
        elif value is not None and value is not defaults[name] and (spell := _speller(function, name)):
            try:
                flags += _flag_words("--" + name.replace("_", "-"), spell(value))
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from None
    return [*function.__name__.split("_"), *flags, "--", *plain]


def _speller(function: Callable[..., Any], name: str) -> Any:
    """What the parameter's type in options.py carries. None for a parameter that is no flag."""
    kind = getattr(options, function.__annotations__[name].removeprefix("options."), None)
    return getattr(kind, "__metadata__", [None])[0]


def _flag_words(flag: str, values: Iterable[str | None]) -> Iterator[str]:
    for value in values:
        if value == "":
            raise BadInput("it is empty")
        yield flag if value is None else f"{flag}={value}"  # in one word, so that no value is taken for a flag


def _plain_words(values: Iterable[Any], folder: Path) -> Iterator[str]:
    for value in values:
        if isinstance(value, Run):
            yield value.store_in(folder)
        elif isinstance(value, str | os.PathLike):
            yield os.fsdecode(value)
        elif isinstance(value, list | tuple) and value:
            yield from _plain_words(value, folder)
        else:
            raise BadInput(f"{value!r:.60} names no file; save the model, and give its path")
