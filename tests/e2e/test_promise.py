"""What was released keeps working, and nothing else is installed as if it were promised."""

import os
import re
import subprocess

import numpy as np
import pytest

from tests.e2e.harness import BUILD, ONCE, ROOT

INCLUDE = ROOT / "include"
RELEASE = ROOT / "tests/fixtures/release-0.1"


def listed(file):
    return [line for line in file.read_text().splitlines() if not line.startswith("#")]


PUBLIC = listed(ROOT / "cmake/public_headers.txt")


def compile_program(source, *flags):
    command = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{INCLUDE}", "-fsyntax-only", *flags, "-xc++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def test_the_public_headers_are_those_of_the_list():
    assert sorted(str(file.relative_to(INCLUDE)) for file in INCLUDE.rglob("*") if file.is_file()) == sorted(PUBLIC)
    assert set(listed(RELEASE / "headers.txt")) <= set(PUBLIC)


def test_they_need_no_other_header_and_give_no_warning():
    included = {name for header in PUBLIC for name in re.findall(r"#include (\S+)", (INCLUDE / header).read_text())}
    assert [name for name in included if "/" in name and name[1:-1] not in PUBLIC] == []
    done = compile_program("".join(f"#include <{header}>\n" for header in PUBLIC), "-Wall", "-Werror")
    assert (done.returncode, done.stderr) == (0, "")


def test_what_was_never_meant_for_users_is_deprecated():
    done = compile_program("#include <nndyno/core/file.h>\nnndyno::Descriptor none;")
    assert done.returncode == 0
    assert "internal to nndyno" in done.stderr


def test_every_released_function_is_still_exported():
    symbols = subprocess.check_output(
        ["nm", "-DCj", "--defined-only", BUILD / "lib/nndyno/host/libnndyno.so"], text=True
    )
    assert set(listed(RELEASE / "functions.txt")) - set(symbols.splitlines()) == set()


@pytest.mark.parametrize("name", ["released", "shorter"])
def test_an_adapter_of_the_first_release_still_runs(nndyno, any_model, tmp_path, name):
    target = f"vendor,adapter={BUILD / f'tests/adapter-{name}.so'}"
    np.save(tmp_path / "x.npy", np.float32([[1, 2, 3, 4]]))
    (result,) = nndyno.results("bench", any_model, "--on", target, "--input", "x.npy", "--save-outputs", "out", *ONCE)
    assert (result["runtime"]["name"], result["in_force"]["precision"]) == ("released", "float32")
    (saved,) = (tmp_path / "out").rglob("*.npy")
    assert np.load(saved).tolist() == [[2, 3, 4, 5]]
    assert nndyno.results("stress", any_model, "--on", target, "--duration", "200ms")[0]["status"] == "ok"
