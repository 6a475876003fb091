"""What the manual shows keeps working. The examples themselves are built by the tests of the installation."""

import os
import re
import subprocess

import numpy as np
import pytest

from tests.e2e.harness import BUILD, ONCE, ROOT

INCLUDE = ROOT / "include"
PUBLIC = sorted(str(file.relative_to(INCLUDE)) for file in INCLUDE.rglob("*.h"))


def compile_program(source, *flags):
    command = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{INCLUDE}", "-fsyntax-only", *flags, "-xc++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def test_the_public_headers_need_no_other_header_and_give_no_warning():
    included = {name for header in PUBLIC for name in re.findall(r"#include (\S+)", (INCLUDE / header).read_text())}
    assert [name for name in included if "/" in name and name[1:-1] not in PUBLIC] == []
    done = compile_program("".join(f"#include <{header}>\n" for header in PUBLIC), "-Wall", "-Werror")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", ["released", "shorter"])
def test_an_adapter_of_the_first_release_still_runs(nndyno, any_model, tmp_path, name):
    target = f"vendor,adapter={BUILD / f'tests/adapter-{name}.so'}"
    np.save(tmp_path / "x.npy", np.float32([[1, 2, 3, 4]]))
    (result,) = nndyno.results("bench", any_model, "--on", target, "--input", "x.npy", "--save-outputs", "out", *ONCE)
    assert (result["runtime"]["name"], result["in_force"]["precision"]) == ("released", "float32")
    (saved,) = (tmp_path / "out").rglob("*.npy")
    assert np.load(saved).tolist() == [[2, 3, 4, 5]]
    assert nndyno.results("stress", any_model, "--on", target, "--duration", "200ms")[0]["status"] == "ok"
