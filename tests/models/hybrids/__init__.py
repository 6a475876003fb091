"""Tiny sliding-window and hybrid decoders as the makers' exporters wrote them. See export.py."""

import tarfile
from pathlib import Path

from tests.e2e.harness import BUILD


def lay_out(nndyno, name):
    """Unpacks one model's exports, with the expected.json that `transformers` gave."""
    with tarfile.open(Path(__file__).with_name("exports.tar.xz")) as archive:
        members = [
            each.replace(name=each.name.split("/", 1)[1]) for each in archive if each.name.startswith(f"{name}/")
        ]
        archive.extractall(nndyno.folder, members, filter="data")
    nndyno.env["LD_LIBRARY_PATH"] = str(BUILD / "tests/blas")
