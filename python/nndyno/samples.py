"""Writes samples that are in memory as the files that `--input` takes."""

import functools
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nndyno.errors import BadInput

# Arrays by the inputs' names, or a tuple of them in the inputs' order, or one array, or a text.
Sample: TypeAlias = Mapping[str, ArrayLike] | tuple[ArrayLike, ...] | ArrayLike
Samples: TypeAlias = Iterable[Sample] | Sample


def is_tensor(value: Any) -> bool:
    """Told without PyTorch, which need not be installed."""
    return hasattr(value, "detach") and hasattr(value, "numpy")


def is_plain(value: Any) -> bool:
    """Whether as_array would leave it as it is."""
    return type(value) is np.ndarray and not value.dtype.hasobject


def as_array(value: Any, what: str) -> NDArray[Any]:
    if is_plain(value):
        return value  # type: ignore[no-any-return]
    if is_tensor(value):
        value = value.detach().cpu()
        value = (value.float() if str(value.dtype) == "torch.bfloat16" else value).numpy()
    array = np.asarray(value)
    if array.dtype == object and array.size > 0 and all(isinstance(item, str) for item in array.flat):
        return array.astype(str)
    if array.dtype == object:
        raise BadInput(f"{what} is a {type(value).__name__}, which is not an array of numbers or text")
    return array


def each_sample(samples: Any) -> Iterator[Any]:
    """A lone array, mapping or tuple of arrays is one sample, and is not taken apart."""
    if isinstance(samples, str | bytes) or not isinstance(samples, Iterable):
        raise BadInput("inputs takes a list of arrays or texts; name files with input=")
    if hasattr(samples, "columns"):  # a table of pandas, Polars or Arrow, which would give its columns or their names
        raise BadInput(
            f"inputs is a {type(samples).__name__}, and it is unclear what its samples are; give a column of text as "
            "inputs=list(table[NAME]), or its rows of numbers as inputs=list(table.to_numpy())"
        )
    one = isinstance(samples, Mapping) or _is_array(samples) or (isinstance(samples, tuple) and _all_arrays(samples))
    rest = iter([samples] if one else samples)
    for first in rest:
        return chain([first], rest)
    raise BadInput("inputs holds no sample")


def values_of(sample: Any) -> Mapping[str, Any] | Sequence[Any]:
    """By name or by position. A list of arrays is several inputs, and a list of numbers is one."""
    if type(sample) is dict:
        return sample
    several = isinstance(sample, list) and _all_arrays(sample)
    return sample if isinstance(sample, Mapping | tuple) or several else (sample,)


def write_samples(samples: Samples, folder: Path) -> Path:
    rest = each_sample(samples)
    first = next(rest)
    if isinstance(first, str):
        return _write_texts(chain([first], rest), folder / "inputs.jsonl")
    if first is samples:  # as a file of its own, its rows may be the samples
        return _write_arrays(first, folder / "inputs.npz", "inputs")
    with (folder / "inputs.npys").open("wb") as file:
        for index, sample in enumerate(chain([first], rest)):
            add_to_series(file, _arrays_of(sample, f"inputs[{index}]"))
    return folder / "inputs.npys"


def add_to_series(file: BinaryIO, arrays: Mapping[str, NDArray[Any]]) -> None:
    """One more sample of an .npys file: what numpy.save writes for its names, and then for each array."""
    file.write(_saved_names(tuple(arrays)))
    for array in arrays.values():
        file.write(_header(array.dtype, array.shape))
        file.write(array.tobytes())


@functools.lru_cache
def _saved_names(names: tuple[str, ...]) -> bytes:
    array = np.array([str(name).encode() for name in names])
    return _header(array.dtype, array.shape) + array.tobytes()


@functools.lru_cache(4096)
def _header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    text = repr({"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}).encode()
    return np.lib.format.magic(1, 0) + len(text).to_bytes(2, "little") + text


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def _all_arrays(values: Sequence[Any]) -> bool:
    return len(values) > 0 and all(map(_is_array, values))


def _write_texts(texts: Iterable[Any], file: Path) -> Path:
    with file.open("w", encoding="utf-8") as lines:
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise BadInput(f"inputs[{index}] is not text, as inputs[0] is")
            print(json.dumps({"text": text}), file=lines)
    return file


def _arrays_of(sample: Any, what: str) -> dict[str, NDArray[Any]]:
    """By their inputs' names, or by their positions as text."""
    values = values_of(sample)
    if not values:
        raise BadInput(f"{what} holds no array")
    pairs = values.items() if isinstance(values, Mapping) else enumerate(values)
    return {str(name): value if is_plain(value) else as_array(value, f"{what}[{name!r}]") for name, value in pairs}


def _write_arrays(sample: Any, file: Path, what: str) -> Path:
    prefix = "" if isinstance(sample, Mapping) else "arr_"
    with zipfile.ZipFile(file, "w") as archive:  # numpy.savez would take an input called "file" for its own argument
        for name, array in _arrays_of(sample, what).items():
            with archive.open(zipfile.ZipInfo(f"{prefix}{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array)
    return file
