"""The base of the classes in results.py."""

import functools
import math
import types
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass
else:

    def dataclass(**options: bool) -> Callable[[type], type]:
        """Makes a dataclass once something asks for its fields, since making them all takes a third of the import."""

        def postpone(kind: type) -> type:
            class Fields:
                def __get__(self, *_: object) -> Any:
                    import dataclasses

                    del kind.__dataclass_fields__
                    return dataclasses.dataclass(kind, **options).__dataclass_fields__

            kind.__dataclass_fields__ = Fields()
            return kind

        return postpone


class Record:
    """A frozen dataclass's methods, written once. Generating them for each class would take most of an import.

    A member is made from the JSON when it is first read, since most of a large result never is.
    """

    def __init__(self, **members: Any) -> None:
        vars(self).update(members)

    def _members(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _kinds_in(type(self))}

    if not TYPE_CHECKING:  # or a misspelt member would pass

        def __getattr__(self, name: str) -> Any:
            kinds = _kinds_in(type(self))
            if name not in kinds:
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            return vars(self).setdefault(name, _decoder(kinds[name])(self._stored.get(name)))

    def __dir__(self) -> list[str]:
        return [*{*super().__dir__(), *_kinds_in(type(self))}]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        from dataclasses import FrozenInstanceError

        raise FrozenInstanceError(f"cannot change field {name!r}")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and type(other) is type(self) and other._members() == self._members()

    def __hash__(self) -> int:
        return hash(frozenset(self._members().items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._members().items())})"


_kinds_in: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


@functools.cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    """JSON has no key for a member that is absent, and null for a number that is not finite."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return lambda value: None if value is None else _decoder(inner[0])(value)
    if origin is list and inner[0] in (int, str):
        return lambda value: value or []
    if origin is list:
        return lambda value: list(map(_decoder(inner[0]), value or ()))
    if origin is dict:
        return lambda value: {key: _decoder(inner[1])(item) for key, item in (value or {}).items()}
    if isinstance(kind, type) and issubclass(kind, Record):
        return lambda value: kind(_stored=value)
    return (lambda value: math.nan if value is None else value) if kind is float else (lambda value: value)
