"""Holds an exported model to the code that it came from. The reference's answers become a suite, which judges them."""

import json
import math
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nndyno import commands, options
from nndyno.errors import BadInput, Error
from nndyno.program import scratch_folder
from nndyno.record import dataclass
from nndyno.reference import Reference, is_module
from nndyno.results import Result, Signature
from nndyno.run import Run
from nndyno.samples import Samples, add_to_series, each_sample, write_samples
from nndyno.submodules import Departure, first_departure

# The others concern times, which a check does not give.
SHOWN_WARNINGS = ("unchecked_outputs", "non_finite_output", "software_device")


@dataclass(init=False, repr=False, eq=False)
class Check(Run):
    """`module` is the first PyTorch submodule that disagrees, as `named_modules()` spells it; "" is the whole."""

    module: str | None


def check(
    model: options.FilePath,
    reference: Callable[..., Any],
    inputs: Samples,
    *,
    on: options.Texts = None,
    outputs: Sequence[str] | None = None,
    atol: float | None = None,
    rtol: float | None = None,
    progress: bool = True,
    **device: Any,
) -> Check:
    """Tell whether the model gives what `reference` does, on every sample and every target.

    Args:
        model: a model's file, or hf:OWNER/REPO/FILE
        reference: any callable, such as a PyTorch module; it gets each sample's inputs by name
        inputs: the samples, each with all of the model's inputs
        on: the targets (default: the usual runtime for the model's format)
        outputs: the model's names for what the reference returns; only these are checked (default: all)
        atol: an element may be off by this (default: by the output's type and the precision)
        rtol: and by this times the reference's value
        progress: show the program's progress on stderr
        device: any of the options that choose and prepare a device, such as device="adb"
    """
    if unknown := device.keys() - {"device", "cpus", "env", "timeout", "offline"}:
        raise TypeError(f"check() got an unexpected keyword argument {min(unknown)!r}")
    if not callable(reference):
        raise BadInput(f"the reference is a {type(reference).__name__}, which cannot be called")
    shared: dict[str, Any] = {"no_config": True, "progress": progress}
    described = _describe(model, offline=device.get("offline", False), **shared)
    caller = Reference(reference, _signature_of(described), outputs)
    source = os.fspath(model) if os.fspath(model).startswith("hf:") else os.path.abspath(model)

    with scratch_folder() as folder:
        samples = []
        largest: dict[str, float] = defaultdict(float)
        pairs = [{"input": "inputs.npys", "output": "outputs.npys"}]
        with (folder / "inputs.npys").open("wb") as given, (folder / "outputs.npys").open("wb") as golden:
            for index, sample in enumerate(each_sample(inputs)):
                samples.append(caller.named(sample, f"inputs[{index}]"))
                add_to_series(given, caller.for_model(samples[-1]))
                expected = caller(samples[-1])
                _note_sizes(expected, largest, index)
                add_to_series(golden, expected)

        def judge(limits: Mapping[str, float]) -> Run:
            test = {"name": described.name, "modelFile": source, "inputOutputs": pairs, **limits}
            (folder / "suite.json").write_text(json.dumps({"models": [test]}), encoding="utf-8")
            return commands.suite(folder / "suite.json", on=on, complete_input_set=True, **shared, **device)

        limits = {key: float(limit) for key, limit in {"atol": atol, "rtol": rtol}.items() if limit is not None}
        run = judge(limits)
        if skipped := next((result for result in run.results if result.status == "skipped"), None):
            raise BadInput(f"{skipped.name} cannot be checked on {skipped.target}: {skipped.reason}", run)
        if run.passed and not limits and (limits := _limits_for_small_outputs(run, described, largest)):
            run = judge(limits)

        wrong = next((result for result in run.results if result.status == "wrong_output"), None)
        departure = Departure()
        if wrong and is_module(reference) and not run.interrupted:
            sample = samples[min(map(int, re.findall(r"inputs\[(\d+)\]:", _reason_of(wrong))), default=0)]
            file = write_samples(caller.for_model(sample), folder)
            where = {**device, "device": wrong.device, "on": wrong.test.target if wrong.test else on, **shared}
            departure = _find_departure(described, caller, sample, file, where)
    text = _account(run, len(samples), departure)
    return Check(**{**vars(run), "text": text}, module=departure.module)


def _describe(model: options.FilePath, **flags: Any) -> Result:
    inspected = commands.inspect(model, **flags)
    if len(inspected.results) != 1:
        raise BadInput(f"{model} holds {len(inspected.results)} models, and check takes one")
    return inspected.results[0]


def _signature_of(described: Result) -> Signature:
    if not described.summary or not described.summary.signatures:
        raise BadInput(f"{described.name} does not say what its inputs and outputs are")
    return described.summary.signatures[0]


def _note_sizes(expected: Mapping[str, Any], largest: dict[str, float], index: int) -> None:
    for name, array in expected.items():
        if array.dtype.kind not in "fc" or array.size == 0:
            continue
        size = float(np.abs(array).max())
        if not math.isfinite(size):
            size = float(np.abs(array[np.isfinite(array)]).max(initial=-1))
        if size < 0:
            raise BadInput(
                f"inputs[{index}]: the reference's '{name}' is all NaN or infinity, so nothing can be held to it"
            )
        largest[name] = max(largest[name], size)


def _limits_for_small_outputs(run: Run, described: Result, largest: Mapping[str, float]) -> dict[str, float]:
    """A suite's own atol suits values near 1. If an output passed only by being far smaller, these fit its size."""
    quantized = described.summary is not None and described.summary.quantized
    for result in run.results:
        exact = not quantized and result.in_force is not None and result.in_force.precision == "float32"
        share = 1e-3 if exact else 3e-2
        for output in result.output_checks:
            size = largest.get(output.output) or min(filter(None, largest.values()), default=0)
            if size < 1 and (output.error.max_abs or 0) > 10 * share * size:
                return {"atol": share * size, "rtol": share}
    return {}


def _reason_of(result: Result) -> str:
    """A suite counts its inputs from 1."""
    return re.sub(r"input (\d+), step 1:", lambda number: f"inputs[{int(number[1]) - 1}]:", result.reason or "")


def _find_departure(
    described: Result, caller: Reference, sample: Mapping[str, Any], file: Path, where: Mapping[str, Any]
) -> Departure:
    if not described.model or described.model.format != "onnx":
        return Departure(account="No submodule is named, since only an ONNX export keeps their names.")
    try:
        (dumped,) = commands.dump(described.model.source, input=file, output=file.parent / "dump", **where).results
        if not dumped.dump:
            raise Error(dumped.reason or dumped.status)
    except Error as error:  # the verdict stands without it
        return Departure(account=f"No submodule is named, since the export's layers could not be read: {error}")
    return first_departure(caller.function, lambda: caller(sample), Path(dumped.dump.folder))


def _account(run: Run, count: int, departure: Departure) -> str:
    lines = []
    for result in run.results:
        subject = f"{result.name} on {result.target}" + (f" on {result.device}" if len(run.devices) > 1 else "")
        if result.status == "ok":
            worst = max((output.error.max_abs or 0 for output in result.output_checks), default=0)
            samples = "1 sample" if count == 1 else f"{count} samples"
            lines.append(f"same: {subject} agrees with the reference on {samples}, to within {worst:.3g}")
        else:
            verdict = "differ" if result.status == "wrong_output" else result.status
            lines.append(f"{verdict}: {subject}: {_reason_of(result)}")
    lines.append(departure.account)
    warnings = run.warnings + [warning for result in run.results for warning in result.warnings]
    lines += dict.fromkeys(f"warning: {warning.message}" for warning in warnings if warning.code in SHOWN_WARNINGS)
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines if line)
