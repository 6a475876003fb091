"""Each way to install, made from a copy of the checkout that is deleted before anything runs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.devices.ndk import stand_in_ndk
from tests.e2e.harness import ONCE, ROOT
from tests.models.cases import RUNTIMES, model

pytestmark = pytest.mark.system


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def copy_checkout(source):
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    run("git", "init", "-q", cwd=source)
    run("git", "add", "-A", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Copy", cwd=source)


def pip_install(what, environment, **options):
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        environment / "bin/python",
        "install",
        "--no-cache-dir",
        what,
        **options,
    )


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    source = folder / "source"
    copy_checkout(source)
    good, broken = (
        {**os.environ, "ANDROID_NDK_HOME": str(stand_in_ndk(folder / f"ndk-{works}", os.devnull, works=works))}
        for works in (True, False)
    )
    wheel, tarball = run(source / "dev", "package", env=good).splitlines()
    pip_install(wheel, folder / "wheel")
    pip_install(f"git+file://{source}", folder / "git", env=broken)
    run("tar", "-xf", tarball, "-C", folder)
    (folder / Path(tarball).name.removesuffix(".tar.gz")).rename(folder / "moved tarball")
    run("cmake", "--install", source / "build", "--prefix", folder / "cmake")
    shutil.rmtree(source)
    yield SimpleNamespace(**{name.split()[-1]: folder / name for name in ("wheel", "git", "moved tarball", "cmake")})
    shutil.rmtree(folder)


def build_example(name, prefix, folder):
    run("cmake", "-S", ROOT / "examples" / name, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)


@pytest.mark.parametrize("way", ["wheel", "git", "tarball", "cmake"])
def test_runs_every_runtime_with_nothing_from_the_build(installed, nndyno, tmp_path, way):
    prefix = getattr(installed, way)
    nndyno.program = prefix / "bin/nndyno"
    nndyno.env["PATH"] = os.devnull
    for runtime in RUNTIMES:
        (result,) = nndyno.results("bench", model(runtime, "add", tmp_path), "--on", runtime, *ONCE)
        assert (result["status"], result["runtime"]["name"]) == ("ok", runtime)

    loaded = [Path(file).resolve() for file in re.findall(r"=> (/.*) \(", run("ldd", nndyno.program))]
    outside = {file.name.split(".")[0] for file in loaded if not file.is_relative_to(prefix)}
    assert outside <= {"libc", "libm", "libdl", "libpthread", "librt", "libresolv"}

    arm = prefix / "lib/nndyno/linux-aarch64"
    for name in ["nndyno-worker", *(f"adapter-{runtime}.so" for runtime in [*RUNTIMES, "tflite"])]:
        assert (arm / name).read_bytes()[18] == 183  # ELF's number for AArch64


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_python_finds_the_program_that_it_came_with(installed, tmp_path, way):
    prefix = getattr(installed, way)
    code = """if True:
        import importlib.resources, nndyno, numpy
        ones = numpy.ones((1, 4))
        print(nndyno.program.find_program(), (importlib.resources.files(nndyno) / "py.typed").is_file())
        print(nndyno.check("add.onnx", numpy.add, [(ones, ones)]).passed, nndyno.inspect("add.onnx").results[0].name)
    """
    model("onnxruntime", "add", tmp_path)
    said = run(prefix / "bin/python", "-I", "-c", code, cwd=tmp_path, env={**os.environ, "PATH": os.devnull})
    assert said == f"{prefix / 'bin/nndyno'} True\nTrue add\n"


def test_an_ndk_adds_the_android_workers_and_a_broken_one_fails_nothing(installed):
    for platform in ("android-aarch64", "android-x86_64"):
        assert os.access(installed.wheel / "lib/nndyno" / platform / "nndyno-worker", os.X_OK)
        assert "the planted compiler error" in (installed.git / f"lib/nndyno/{platform}.log").read_text()
    assert os.access(installed.git / "share/nndyno/source/dev", os.X_OK)


def test_release_packages_carry_licences_and_certificates(installed):
    assert "curl" in (installed.tarball / "share/nndyno/licences/libcurl/ABOUT").read_text()
    assert "BEGIN CERTIFICATE" in (installed.wheel / "lib/nndyno/host/cacert.pem").read_text()


def test_release_packages_leave_icu_out(installed):
    names = [file.name for file in (installed.wheel / "lib/nndyno/host").iterdir()]
    assert "libcurl.so.4" in names and not [name for name in names if name.startswith("libicu")]


def test_a_program_calls_the_installed_library(installed, tmp_path):
    build_example("library", installed.tarball, tmp_path / "build")
    net = model("onnxruntime", "dense", tmp_path)
    said = run(tmp_path / "build/fastest", net, "onnxruntime", "openvino")
    assert re.search(r"^lowest median: (onnxruntime|openvino)", said, re.MULTILINE)

    refused = subprocess.run([tmp_path / "build/fastest", net, "onxruntime"], capture_output=True, text=True)
    assert (refused.returncode, "did you mean 'onnxruntime'" in refused.stderr) == (2, True)


def test_a_vendor_builds_an_adapter(installed, nndyno, any_model, tmp_path):
    build_example("adapter", installed.wheel, tmp_path / "build")
    nndyno.program = installed.wheel / "bin/nndyno"
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3, 4]))
    target = f"example,adapter={tmp_path / 'build/libdoubler.so'}"
    nndyno("bench", any_model, "--on", target, "--input", "x.npy", "--save-outputs", "out", *ONCE)
    (saved,) = (tmp_path / "out").rglob("*.npy")
    assert np.load(saved).tolist() == [2, 4, 6, 8]
