"""Name the Debian packages that the system tests need and this machine lacks."""

import shutil
import subprocess
import sys
from pathlib import Path


def is_installed(package: str) -> bool:
    status = subprocess.run(["dpkg-query", "-Wf", "${db:Status-Status}", package], capture_output=True, check=False)
    return status.stdout == b"installed"


if __name__ == "__main__":
    lines = (Path(__file__).parent / "deps/system.apt.txt").read_text().splitlines()
    packages = [line for line in lines if line and not line.startswith("#")]
    if not shutil.which("dpkg-query"):
        print("dev: these tests need this system's equivalents of:", *packages, file=sys.stderr)
    elif missing := [package for package in packages if not is_installed(package)]:
        sys.exit("dev: these tests need more programs; as root, run: apt-get install " + " ".join(missing))
