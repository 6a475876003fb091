"""Name the Debian packages that the system tests need and this machine lacks."""

import shutil
import subprocess
import sys

from fetch_deps import LISTS, entries


def is_installed(package: str) -> bool:
    status = subprocess.run(["dpkg-query", "-Wf", "${db:Status-Status}", package], capture_output=True, check=False)
    return status.stdout == b"installed"


if __name__ == "__main__":
    packages = entries(LISTS / "system.apt.txt")
    if not shutil.which("dpkg-query"):
        print("dev: these tests need this system's equivalents of:", *packages, file=sys.stderr)
    elif missing := [package for package in packages if not is_installed(package)]:
        sys.exit("dev: these tests need more programs; as root, run: apt-get install " + " ".join(missing))
