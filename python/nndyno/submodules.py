"""Finds where a PyTorch module first departs from its export, by holding each call against the export's dump."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nndyno.reference import leaves
from nndyno.samples import as_array, is_tensor

# What `diff` allows one layer in float32. A tenth of what the outputs may have, so that a fault shows where it begins.
ROUNDING = 1e-4


@dataclass(frozen=True)
class Departure:
    module: str | None = None
    account: str = ""


@dataclass(frozen=True)
class Mismatch:
    """A tensor that went into a submodule or came out of one, and that the export does not hold."""

    module: str
    caller: str | None  # set if it went in
    layer: int | None  # the nearest of those that should hold it; None if no operator bears the module's name
    error: float = 0


class Export:
    """A dump's float tensors, each with the module whose operator computed it."""

    def __init__(self, folder: Path) -> None:
        manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
        self.exact = manifest["graph"]["precision"] == "float32" and not manifest["graph"]["quantized"]
        self.layers: list[dict[str, Any]] = manifest["graph"]["layers"]
        self.files: dict[int, Path] = {}
        self.norms: dict[tuple[int, ...], dict[int, float]] = defaultdict(dict)
        self.agreeing: set[int] = set()
        for at, entry in enumerate(manifest["tensors"]):
            if entry["dtype"].startswith("float"):
                layer = entry.get("order", -1 - at)  # an input of the model has no place among the layers
                self.files[layer] = folder / entry["file"]
                self.norms[tuple(entry["shape"])][layer] = _norm(np.load(self.files[layer]))

    def within(self, module: str) -> set[int]:
        return {at for at, layer in enumerate(self.layers) if (layer.get("module", "") + ".").startswith(module + ".")}

    def read_by(self, inside: set[int]) -> set[int]:
        return {read for at in inside for read in self.layers[at]["reads"]} - inside

    def error(self, array: NDArray[Any], layer: int) -> float:
        other = np.load(self.files[layer])
        if not np.array_equal(np.isfinite(array), np.isfinite(other)):
            return np.inf
        return _norm(_finite(array) - _finite(other)) / max(_norm(array), 1e-30)

    def holds(self, array: NDArray[Any]) -> bool:
        """Anywhere, since a fused operator bears the name of only one of its modules."""
        norm = _norm(array)
        near = (layer for layer, other in self.norms[array.shape].items() if abs(other - norm) <= ROUNDING * norm)
        same = {layer for layer in near if self.error(array, layer) <= ROUNDING}
        self.agreeing |= same
        return bool(same)

    def nearest(self, array: NDArray[Any], layers: set[int]) -> tuple[int, float] | None:
        errors = {layer: self.error(array, layer) for layer in sorted(self.norms[array.shape].keys() & layers)}
        return min(errors.items(), key=lambda each: each[1], default=None)

    def harmless(self) -> set[int]:
        """The layers that agree, or from which only such layers follow."""
        cleared = set(self.agreeing)
        readers: dict[int, list[int]] = defaultdict(list)
        for at, layer in reversed(list(enumerate(self.layers))):
            if "output" not in layer and readers[at] and cleared.issuperset(readers[at]):
                cleared.add(at)
            for read in layer["reads"] if layer["type"] not in ("Shape", "Size") else ():
                readers[read].append(at)
        return cleared


def first_departure(root: Any, run: Callable[[], Mapping[str, NDArray[Any]]], dump: Path) -> Departure:
    export = Export(dump)
    if not export.exact:
        return Departure(
            account="No submodule is named, since the export does not compute in float32 and so differs in every "
            "layer. Check the float export, and then give the two to diff."
        )
    if not any(export.within(name) for name, _ in root.named_modules() if name):
        return Departure(account="No submodule is named, since the export's operators do not bear their names.")
    if any(hasattr(module, "inlined_graph") for module in root.modules()):
        return Departure(account="No submodule is named, since TorchScript does not let its calls be watched.")
    with _watching(root, export) as seen:
        outputs = [array for array in run().values() if array.dtype.kind == "f"]
    if outputs and all([export.holds(array) for array in outputs]):
        return Departure(
            account="No submodule is named, since the two agree to 0.01% while their layers are watched. The "
            "difference is either that small, or lies in a fused path that watching turns off on one side."
        )
    harmless = export.harmless()
    for at, mismatch in enumerate(seen):
        if mismatch and mismatch.layer is not None and mismatch.layer not in harmless:
            return _blame(mismatch, seen[:at], seen[at + 1 :])
    return Departure("", "Every submodule that the export names agrees, so look at the model's own forward().")


def _blame(first: Mismatch, earlier: list[Mismatch | None], later: list[Mismatch | None]) -> Departure:
    def without_operators(neighbours: Iterable[Mismatch | None]) -> list[str]:
        return [each.module for each in takewhile(lambda each: each and each.layer is None, neighbours) if each]

    before = without_operators(reversed(earlier))[::-1]
    if first.caller is not None and not before:
        whose = first.caller or "the model"
        return Departure(
            first.caller, f"The difference begins in {whose}'s own code, before it calls '{first.module}'."
        )
    suspects = before if first.caller is not None else [*before, first.module, *without_operators(later)]
    account = f"The first submodule that disagrees is {' or '.join(suspects)}, by {100 * first.error:.3g}%."
    if unnamed := [name for name in suspects if name != first.module]:
        account += f" No operator of the export is named after {', '.join(unnamed)}, so it is fused or missing."
    return Departure(suspects[0], account)


@contextlib.contextmanager
def _watching(root: Any, export: Export) -> Iterator[list[Mismatch | None]]:
    """Lists what the submodules take and give, in order, with None for a tensor that agrees.

    Each is judged at once, since a later call may work in place.
    """
    seen: list[Mismatch | None] = []
    running: list[tuple[str, list[NDArray[Any]]]] = [("", [])]
    names = {module: name for name, module in root.named_modules() if name}

    def enter(module: Any, arguments: Any, keywords: Any) -> None:
        name, first = names[module], [array.copy() for array in _float_arrays((arguments, keywords))[:1]]
        for array in first:
            if export.holds(array):
                seen.append(None)
            elif nearest := export.nearest(array, export.read_by(export.within(name))):
                seen.append(Mismatch(name, running[-1][0], *nearest))
        running.append((name, first))

    def leave(module: Any, arguments: Any, returned: Any) -> None:
        name, first = running.pop()
        inside = export.within(name)
        for array in _float_arrays(returned):
            if export.holds(array):
                seen.append(None)
            elif nearest := export.nearest(array, inside):
                seen.append(Mismatch(name, None, *nearest))
            elif not inside and not any(np.array_equal(array, given) for given in first):
                seen.append(Mismatch(name, None, None))

    with contextlib.ExitStack() as hooks:
        for module in names:
            hooks.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
            hooks.enter_context(module.register_forward_hook(leave))
        yield seen


def _float_arrays(value: Any) -> list[NDArray[Any]]:
    return [as_array(leaf, name) for name, leaf in leaves(value) if is_tensor(leaf) and leaf.is_floating_point()]


def _finite(array: NDArray[Any]) -> NDArray[np.float64]:
    return np.nan_to_num(array.astype(np.float64), nan=0, posinf=0, neginf=0)


def _norm(array: NDArray[Any]) -> float:
    return float(np.linalg.norm(_finite(array).ravel()))
