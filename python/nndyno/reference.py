"""Calls the code that a model was exported from, and gives its inputs and outputs the model's names."""

import contextlib
import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nndyno.errors import BadInput
from nndyno.results import Signature, Tensor
from nndyno.samples import as_array, is_plain, is_tensor, values_of

_FLOATS = {name: np.dtype(name) for name in ("float16", "float32")}


def is_module(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """What a function returned, flattened as PyTorch's exporters do it. Only a key or a field gives a name."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif dataclasses.is_dataclass(value) and not isinstance(value, Mapping):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, str(key))
    elif isinstance(value, tuple) or (isinstance(value, list) and any(hasattr(item, "shape") for item in value)):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield name, value


class Reference:
    def __init__(self, function: Any, signature: Signature, outputs: Sequence[str] | None) -> None:
        self.function = function
        self._inputs = signature.inputs
        self._outputs = signature.outputs if outputs is None else _chosen(signature.outputs, outputs)
        self._names = [info.name for info in self._inputs]
        self._takes: dict[tuple[str, ...], bool] = {}  # whether the function takes these keywords

    def named(self, sample: Any, what: str) -> dict[str, Any]:
        """The sample by names: first the model's inputs, in their order, and then any that only the reference takes."""
        if isinstance(sample, str) and [info.dtype for info in self._inputs] != ["string"]:
            raise BadInput(f"{what} is text, and check takes the arrays that the model does; tokenise it first")
        values = values_of(sample)
        names = self._names
        if not isinstance(values, Mapping):
            if len(values) != len(names):
                raise BadInput(f"{what} has {len(values)} arrays, and the model takes {_listed(names)}")
            values = dict(zip(names, values, strict=True))
        if list(values) == names:
            return {info.name: _fitted(values[info.name], info, what) for info in self._inputs}
        keys = [_key_of(info, values) for info in self._inputs]
        if lacked := [name for name, key in zip(names, keys, strict=True) if key is None]:
            raise BadInput(f"{what} lacks the model's {_listed(lacked)}; it has {_listed(list(values))}")
        fitted = {key: _fitted(values[key], info, what) for key, info in zip(keys, self._inputs, strict=True) if key}
        return fitted | {key: value for key, value in values.items() if key not in fitted}

    def for_model(self, sample: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        pairs = zip(self._inputs, sample.values(), strict=False)
        return {info.name: _as_stored(as_array(value, info.name), info) for info, value in pairs}

    def __call__(self, sample: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        """The reference gets copies, since it may work in place."""
        if not is_module(self.function):
            copies = {name: _copy(value) for name, value in sample.items()}
            return self._as_outputs(self._call(self.function, copies))
        with _for_inference(self.function):
            tensors = {name: _tensor_for(self.function, value) for name, value in sample.items()}
            return self._as_outputs(self._call(self.function.forward, tensors))

    def _call(self, declared: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
        """By name. An exporter may have renamed the arguments, and then their order is all that is left."""
        keywords = tuple(inputs)
        if keywords not in self._takes:
            self._takes[keywords] = _takes(declared, inputs)
        return self.function(**inputs) if self._takes[keywords] else self.function(*inputs.values())

    def _as_outputs(self, returned: Any) -> dict[str, NDArray[Any]]:
        """By name where both have it. The others go by position, but only if that leaves none over."""
        if is_plain(returned) and len(self._outputs) == 1:
            return {self._outputs[0].name: returned}
        values = list(leaves(returned))
        by_name = {name: value for name, value in values if name}
        keys = {info.name: _key_of(info, by_name) for info in self._outputs}
        unnamed = [name for name, key in keys.items() if key is None]
        rest = [value for name, value in values if not name or name not in keys.values()]
        if unnamed and len(rest) != len(unnamed):
            raise BadInput(
                f"the reference returns {len(values)} values ({_listed(list(by_name)) or 'with no names'}), and the "
                f"model gives {_listed(list(keys))}; return a dict by those names, or choose some with outputs="
            )
        matched = {name: by_name[key] for name, key in keys.items() if key} | dict(zip(unnamed, rest, strict=False))
        return {name: as_array(matched[name], f"the reference's value for '{name}'") for name in keys}


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(repr, names))


def _key_of(info: Tensor, values: Mapping[str, Any]) -> str | None:
    return next((name for name in (info.name, info.alias) if name in values), None)


def _chosen(outputs: Sequence[Tensor], names: Sequence[str]) -> list[Tensor]:
    known = {name: info for info in outputs for name in (info.alias, info.name)}
    names = [names] if isinstance(names, str) else names
    if not names or not known.keys() >= set(names):
        raise BadInput(f"outputs: name one or more of {_listed([info.name for info in outputs])}")
    return [known[name] for name in names]


def _fitted(value: Any, info: Tensor, what: str) -> Any:
    """NumPy makes float64 unless told, and both sides must get the same numbers."""
    if (is_plain(value) and value.dtype == _FLOATS.get(info.dtype, bool)) or is_tensor(value):
        return value
    array = as_array(value, f"{what}[{info.name!r}]")
    return array.astype(info.dtype) if array.dtype.kind == "f" and info.dtype in _FLOATS else array


def _as_stored(array: NDArray[Any], info: Tensor) -> NDArray[Any]:
    """The reference takes real values, and a quantised model may take their steps."""
    if array.dtype.kind != "f" or not info.quantization or len(info.quantization.scales) != 1:
        return array
    limits = np.iinfo(info.dtype)
    steps = np.round(array / info.quantization.scales[0]) + info.quantization.zero_points[0]
    return np.asarray(np.clip(steps, limits.min, limits.max), info.dtype)


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value.clone() if is_tensor(value) else value


def _tensor_for(module: Any, value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return _copy(value)
    place = next((weights.device for weights in module.parameters()), "cpu")
    return sys.modules["torch"].from_numpy(value.copy()).to(place)


@contextlib.contextmanager
def _for_inference(module: Any) -> Iterator[None]:
    """As an exporter runs it. In training, a call would also change the batch norms' statistics."""
    modes = [(part, part.training) for part in module.modules()]
    for part, _ in modes:
        part.training = False
    try:
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training


def _takes(function: Callable[..., Any], keywords: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(**keywords)
    except (TypeError, ValueError):
        return False
    return True
