"""Copy the licences of the libraries that an installation carries, or has compiled in.

Usage: licences.py CONDA_PREFIX INSTALLATION
"""

import json
import shutil
import sys
from pathlib import Path

COMPILED_IN = {"cli11", "eigen", "flatbuffers", "libboost-headers", "nlohmann_json", "tomlplusplus"}


def main(environment: Path, installation: Path) -> None:
    carried = {file.name for file in (installation / "lib/nndyno/host").iterdir()} - {"libpsl.so.5"}  # cmake/no_psl.c
    folder = installation / "share/nndyno/licences"
    for record in (environment / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if package["name"] in COMPILED_IN or any(Path(file).name in carried for file in package["files"]):
            texts, own = Path(package["extracted_package_dir"], "info/licenses"), folder / package["name"]
            own.mkdir(parents=True, exist_ok=True)
            (own / "ABOUT").write_text(f"{package['name']} {package['version']}: {package['license']}\n")
            if texts.exists():
                shutil.copytree(texts, own, dirs_exist_ok=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
