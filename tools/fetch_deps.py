"""Fetch what building, testing or linting needs into one folder, without root.

Usage: fetch_deps.py FOLDER GROUP...   The groups' package lists are in tools/deps.
"""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

LISTS = Path(__file__).parent / "deps"
WHEELS = "env/lib/python3.12/site-packages"


def entries(package_list: Path) -> list[str]:
    return [line for line in package_list.read_text().splitlines() if line and not line.startswith("#")]


def conda(package_list: Path, home: Path, prefix: str, *, dependencies: bool = True) -> None:
    import rattler  # slow to import, and most runs have nothing to fetch

    async def install() -> None:
        specs = entries(package_list)
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        if not dependencies:
            names = {spec.split()[0] for spec in specs}
            records = [record for record in records if record.name.normalized in names]
        await rattler.install(records, home / prefix, cache_dir=home / "downloads", show_progress=False)

    asyncio.run(install())
    # The package's own byte code is out of date once unpacked, and with PYTHONDONTWRITEBYTECODE would stay so.
    for library in (home / prefix).glob("lib/python3.12"):
        subprocess.run(
            [home / prefix / "bin/python", "-m", "compileall", "-qx", "site-packages|test", library], check=False
        )


def pip(package_list: Path, home: Path, *flags: str, prefix: str = "env") -> None:
    python = home / prefix / "bin/python"
    subprocess.run(
        [
            python,
            "-m",
            "pip",
            "install",
            "-q",
            "--root-user-action=ignore",
            "--no-warn-conflicts",
            *flags,
            "-r",
            package_list,
        ],
        check=True,
    )


def unpack(package_list: Path, home: Path) -> None:
    # --target keeps the wheels' scripts out of env/bin, where executorch's flatc would replace conda-forge's.
    pip(package_list, home, "--no-deps", "--upgrade", f"--target={home / WHEELS}")


def quantizers(package_list: Path, home: Path) -> None:
    subprocess.run([home / "env/bin/python", "-m", "venv", home / "quantize"], check=True)
    pip(package_list, home, prefix="quantize")


STEPS: dict[str, dict[str, Callable[[Path, Path], None]]] = {
    "build": {
        "build.conda.txt": lambda file, home: conda(file, home, "env"),
        "headers.conda.txt": lambda file, home: conda(file, home, "headers", dependencies=False),
        "build.pip.txt": unpack,
    },
    "linux-aarch64": {"linux-aarch64.conda.txt": lambda file, home: conda(file, home, "linux-aarch64")},
    "test": {
        "test.pip.txt": pip,
        "quantize.pip.txt": quantizers,
        "readers.conda.txt": lambda file, home: conda(file, home, "readers", dependencies=False),
        "llama.conda.txt": lambda file, home: conda(file, home, "llama", dependencies=False),
        "git.conda.txt": lambda file, home: conda(file, home, "git", dependencies=False),
    },
    "quantize": {"quantize.pip.txt": quantizers},
    "system": {"vulkan.conda.txt": lambda file, home: conda(file, home, "vulkan")},
    "exporters": {"exporters.conda.txt": lambda file, home: conda(file, home, "exporters")},
    "zoo": {
        "zoo.conda.txt": lambda file, home: conda(file, home, "zoo"),
        "zoo.pip.txt": lambda file, home: pip(file, home, prefix="zoo"),
    },
    "lint": {"lint.conda.txt": lambda file, home: conda(file, home, "lint"), "lint.pip.txt": pip},
}


def main(home: Path, groups: list[str]) -> None:
    for group in groups:
        for name, step in STEPS[group].items():
            # A list that only lost lines needs no work, so an older checkout can share the folder.
            stamp = home / f"{name}.done"
            installed = entries(stamp) if stamp.exists() else []
            if not set(entries(LISTS / name)) <= set(installed):
                print(f"dev: fetching the packages in tools/deps/{name}", file=sys.stderr, flush=True)
                step(LISTS / name, home)
                stamp.write_text((LISTS / name).read_text())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
