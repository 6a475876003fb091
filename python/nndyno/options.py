"""The types that options take. Each carries the function that spells a value as its flag's, once for each item."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from nndyno.errors import BadInput

# NumPy takes longer to import than most commands take to run, so only arrays bring it in.
if TYPE_CHECKING:
    from nndyno.samples import Samples as Samples
else:
    Samples = Any

FilePath: TypeAlias = str | os.PathLike[str]
Scalar: TypeAlias = FilePath | float
Value: TypeAlias = Scalar | Sequence[Scalar] | Sequence[Sequence[int]]


def _of_numpy(value: Any, kind: str) -> bool:
    return "numpy" in sys.modules and isinstance(value, getattr(sys.modules["numpy"], kind))


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool) or _of_numpy(value, "bool_")


def _word(value: Any, separators: str = "") -> str:
    """A list is joined by the first of the separators, and a list within it by the second."""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if _is_bool(value):
        return "true" if value else "false"
    if isinstance(value, int | float) or _of_numpy(value, "number"):
        return str(value)
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    if separators and (isinstance(value, Sequence) or _of_numpy(value, "ndarray")) and not isinstance(value, bytes):
        return separators[0].join(_word(item, separators[1:]) for item in value)
    raise BadInput(f"it takes no {type(value).__name__}")


def _switch(value: Any) -> list[None]:
    if not _is_bool(value):
        raise BadInput("it takes True or False")
    return [None] if value else []


def _switch_or_one(value: Any) -> Sequence[str | None]:
    return _switch(value) if isinstance(value, bool) else _one(value)


def _one(value: Any) -> list[str]:
    return [_word(value)]


def _joined(value: Any) -> list[str]:
    return [_word(value, ",")]


def _sides(value: Any) -> list[str]:
    return [_word(value, "x")]


def _bytes(value: Any) -> list[str]:
    return [value if isinstance(value, str) else _word(value) + "B"]


def _each(value: Any, separators: str = ",x") -> list[str]:
    if isinstance(value, Mapping):
        words = [f"{name}={_word(item, separators)}" for name, item in value.items()]
    else:
        words = [_word(item) for item in (value if _is_list(value) else [value])]
    if not words:
        raise BadInput("it is empty; None gives the default")
    return words


def _shapes(value: Any) -> list[str]:
    one_shape = _is_list(value) and len(value) > 0 and not isinstance(value[0], str)
    return _sides(value) if one_shape else _each(value, "x")


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


Switch: TypeAlias = Annotated[bool, _switch]
SwitchOrPath: TypeAlias = Annotated[bool | FilePath, _switch_or_one]
Text: TypeAlias = Annotated[str | None, _one]
Texts: TypeAlias = Annotated[str | Sequence[str] | Mapping[str, str] | None, _each]
Path: TypeAlias = Annotated[FilePath | None, _one]
Paths: TypeAlias = Annotated[FilePath | Sequence[FilePath] | Mapping[str, FilePath] | None, _each]
Count: TypeAlias = Annotated[int | None, _one]
Number: TypeAlias = Annotated[float | None, _one]
Items: TypeAlias = Annotated[Scalar | Sequence[Scalar] | None, _joined]
Share: TypeAlias = Annotated[float | str | None, _one]
Time: TypeAlias = Annotated[timedelta | str | None, _one]
CountOrTime: TypeAlias = Annotated[int | timedelta | str | None, _one]
Bytes: TypeAlias = Annotated[int | str | None, _bytes]
Sides: TypeAlias = Annotated[int | str | Sequence[int] | None, _sides]
Shapes: TypeAlias = Annotated[str | Sequence[int] | Mapping[str, Sequence[int] | str] | None, _shapes]
Pairs: TypeAlias = Annotated[Scalar | Sequence[str] | Mapping[str, Value] | None, _each]
