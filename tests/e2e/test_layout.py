"""The rules of docs/architecture.md that the compiler cannot see."""

import graphlib
import re

from tests.e2e.harness import ROOT

SOURCES = [file for top in ("src", "include") for file in (ROOT / top / "nndyno").glob("*/**/*")]
SOURCES = [file for file in SOURCES if file.suffix in (".h", ".cpp")]
SYSTEM = r"sys/|linux/|asm/|android/|\w+intrin\.h|(unistd|fcntl|dlfcn|link|poll|sched|signal|spawn|pthread|malloc|"
SYSTEM += r"dirent|iconv|termios|execinfo|unwind|elf|pwd|cpuid|cxxabi|ucontext)\.h"


def folder_of(name):
    return name.split("/")[0]


def name_of(file):
    return str(file.relative_to(ROOT)).split("/", 2)[2]


def test_a_folder_includes_only_those_below_it():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text().split("\n## ")[0], re.MULTILINE)
    order = [name for row in rows for name in re.findall(r"`(\w+)", row)]
    assert sorted(order) == sorted(folder.name for folder in (ROOT / "src/nndyno").iterdir() if folder.is_dir())
    upward = [
        (name_of(file), header)
        for file in SOURCES
        for header in re.findall(r'#include "nndyno/(.*?)"', file.read_text())
        if order.index(folder_of(header)) < order.index(folder_of(name_of(file)))
    ]
    assert upward == []


def test_only_os_includes_the_systems_headers():
    users = {name_of(file) for file in SOURCES if re.search(f"#include <({SYSTEM})", file.read_text())}
    assert {name.split("/")[0] for name in users} == {"os"}, users


def test_only_os_holds_the_systems_names():
    """Suffixes of libraries, variables of the loader, system paths and tags of wheels. Comments may name them."""
    names = r"\.(so|dylib|dll)\b|\b(DY)?LD_[A-Z]|_LIBRARY_PATH|(?<![\w/.])/(bin|proc|sys|dev)\b|(many|musl)linux"
    users = {name_of(file) for file in SOURCES if re.search(names, re.sub(r"(?m)(^| )// .*", "", file.read_text()))}
    assert {name.split("/")[0] for name in users} == {"os"}, users


def test_the_python_package_imports_in_no_circle():
    imports = {
        file.stem: re.findall(r"from nndyno(?:\.| import )(\w+)", file.read_text())
        for file in (ROOT / "python/nndyno").glob("*.py")
    }
    order = list(graphlib.TopologicalSorter(imports).static_order())  # which raises for a circle
    assert order.index("errors") < order.index("program") < order.index("run")
