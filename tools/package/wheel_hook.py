"""Fills the wheel with an installation of nndyno, which pip then unpacks into the environment's prefix."""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class InstallHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.prefix = tempfile.TemporaryDirectory()
        # pip's isolation would hide their packages from the Pythons that ./dev starts.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run([Path(self.root, "dev"), "install", self.prefix.name], env=environment, check=True)
        build_data["force_include"] = {self.prefix.name: f"nndyno-{self.metadata.version}.data/data"}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{platform.libc_ver()[1].replace('.', '_')}_{platform.machine()}"
