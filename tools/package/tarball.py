"""Repack the newest wheel in a folder as a tarball, with all its files but the Python package.

Usage: tarball.py FOLDER
"""

import os
import platform
import sys
import tarfile
import zipfile
from pathlib import Path


def repack(wheel: Path) -> Path:
    name = "-".join([*wheel.name.split("-")[:2], "linux", platform.machine()])
    tarball = wheel.with_name(f"{name}.tar.gz")
    with zipfile.ZipFile(wheel) as source, tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        for member in source.infolist():
            if installed := member.filename.partition(".data/data/")[2]:
                entry = tarfile.TarInfo(f"{name}/{installed}")
                entry.size, entry.mode = member.file_size, member.external_attr >> 16 & 0o777
                entry.mtime = int(wheel.stat().st_mtime)
                archive.addfile(entry, source.open(member))
    return tarball


if __name__ == "__main__":
    newest = max(Path(sys.argv[1]).glob("nndyno-*.whl"), key=os.path.getmtime)
    print(newest, repack(newest), sep="\n")
