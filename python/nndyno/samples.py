"""Writes samples that are in memory as the files that `--input` takes."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nndyno.errors import BadInput

# Arrays by the inputs' names, or a tuple of them in the inputs' order, or one array, or a text.
Sample: TypeAlias = Mapping[str, ArrayLike] | tuple[ArrayLike, ...] | ArrayLike
Samples: TypeAlias = Iterable[Sample] | Sample


def is_tensor(value: Any) -> bool:
    """Told without PyTorch, which need not be installed."""
    return hasattr(value, "detach") and hasattr(value, "numpy")


def as_array(value: Any, what: str) -> NDArray[Any]:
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
    several = isinstance(sample, list) and _all_arrays(sample)
    return sample if isinstance(sample, Mapping | tuple) or several else (sample,)


def write_samples(samples: Samples, folder: Path) -> Path:
    rest = each_sample(samples)
    first = next(rest)
    if isinstance(first, str):
        return _write_texts(chain([first], rest), folder / "inputs.jsonl")
    if first is samples:  # as a file of its own, its rows may be the samples
        return _write_arrays(first, folder / "inputs.npz", "inputs")
    (folder / "inputs").mkdir()
    for index, sample in enumerate(chain([first], rest)):
        _write_arrays(sample, folder / f"inputs/{index:06}.npz", f"inputs[{index}]")
    return folder / "inputs"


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


def _write_arrays(sample: Any, file: Path, what: str) -> Path:
    values = values_of(sample)
    if not values:
        raise BadInput(f"{what} holds no array")
    named = values if isinstance(values, Mapping) else {f"arr_{at}": value for at, value in enumerate(values)}
    with zipfile.ZipFile(file, "w") as archive:  # numpy.savez would take an input called "file" for its own argument
        for name, value in named.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, as_array(value, f"{what}[{name!r}]"))
    return file
