"""One tiny Llama as each runtime's exporter wrote it, and what `transformers` makes of it. See export.py."""

import json
import os
import tarfile
from pathlib import Path

from tests.e2e.harness import BUILD

ARCHIVE = Path(__file__).with_name("exports.tar.xz")
with tarfile.open(ARCHIVE) as _archive:
    EXPECTED = json.load(_archive.extractfile("expected.json"))

CONDA_BUILD = Path(os.environ["NNDYNO_DEPS"]) / "llama"
LLAMA_CPP = Path(os.environ.get("NNDYNO_LLAMA_CPP", CONDA_BUILD))  # to run the tests on another build


def lay_out(nndyno, folder="."):
    """Unpacks the exports, and lets conda-forge's llama.cpp find the stand-in for its BLAS."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(nndyno.folder / folder, filter="data")
    nndyno.env["LD_LIBRARY_PATH"] = str(BUILD / "tests/blas")
