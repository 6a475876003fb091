"""Exports hub models in the usual way, and holds nndyno's results against each one's own pipeline."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub
import torch

from tests.zoo import checks
from tests.zoo.models import MODELS, Model, Trial

EXPORTS = Path(os.environ["NNDYNO_DEPS"]) / "zoo-exports"


def exported(name: str) -> Path:
    folder, partial = EXPORTS / name, EXPORTS / f"{name}.partial"
    model = MODELS[name]
    if not folder.exists():
        command = [str(Path(sys.executable).with_name("optimum-cli")), "export", "onnx", "--model", model.repository]
        subprocess.run([*command, *model.export_flags.split(), partial], check=True, stdout=sys.stderr)
        partial.rename(folder)
    if model.dropped_file and not (folder / model.dropped_file).exists():
        shutil.copy(huggingface_hub.hf_hub_download(model.repository, model.dropped_file), folder)
    return folder / "model.onnx"


def copy_some(photos: list[Path], count: int, folder: Path) -> Path:
    folder.mkdir()
    for photo in photos[:: max(len(photos) // count, 1)][:count]:
        shutil.copy(photo, folder)
    return folder


def findings_on(model: Model, trial: Trial, options: argparse.Namespace) -> Iterator[checks.Finding]:
    if model.pipeline:
        with contextlib.redirect_stdout(sys.stderr):
            expected = model.pipeline(trial)
        yield from checks.answers(trial, expected) if options.only != "latency" else []
        yield from checks.latencies(trial, expected, options.turns) if options.only != "answers" else []
    if model.transcripts and options.only != "latency":
        yield from checks.transcripts(trial, model.transcripts(model.repository, options.speech, trial.scratch))


def main() -> int:
    parser = argparse.ArgumentParser("./dev zoo", description=__doc__, epilog=f"The exports stay in {EXPORTS}.")
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs of everyday things")
    parser.add_argument("speech", type=Path, help="English WAV files in clips/, and transcripts.tsv (file, text)")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(MODELS)}")
    parser.add_argument("--only", choices=["answers", "latency"], help="latency needs a quiet machine")
    parser.add_argument("--count", type=int, default=6, help="of photographs (6)")
    parser.add_argument("--turns", type=int, default=9, help="of each side, for a latency (9)")
    options = parser.parse_intermixed_args()
    photos = sorted(path for path in options.photos.rglob("*") if path.suffix.lower() in {".jpg", ".jpeg"})
    if unknown := set(options.names) - set(MODELS):
        parser.error(f"there is no model {min(unknown)}; there are {', '.join(MODELS)}")
    if not photos or min(options.count, options.turns) < 1:
        parser.error("it needs at least one photograph, and one turn")

    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    failed = []
    for name in options.names or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            some = copy_some(photos, 1 if options.only == "latency" else options.count, scratch / "photos")
            trial = Trial(MODELS[name].repository, exported(name), some, scratch)
            findings: list[checks.Finding] = []
            try:
                findings += findings_on(MODELS[name], trial, options)
            except checks.RefusedError as error:
                findings.append(checks.Finding(False, str(error)))
        for passed, text in findings:
            print(f"{name:<11}{'ok' if passed else 'FAILED':<7}{text}", flush=True)
        if not all(finding.passed for finding in findings):
            failed.append(name)
    print(f"failed: {', '.join(failed)}" if failed else "all agree")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
