"""Where Android differs: its C library, its services, adb's server, and the NDK. Each is a stand-in here."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.devices.ndk import stand_in_ndk
from tests.devices.ssh import LOOPBACK, free_port, program
from tests.e2e.harness import BUILD, ONCE, ROOT, fake
from tests.e2e.test_devices import adb, home, phone  # noqa: F401
from tests.e2e.test_sustained import BOTH, TEN_MINUTES, assert_follows_the_law, cooling, zone  # noqa: F401

# ruff: noqa: F811

BIONIC = ("--env", f"LD_PRELOAD={BUILD / 'tests/libbionic.so'}")
BATTERY = """Current Battery Service state:
  AC powered: false
  USB powered: {usb}
  status: {status}
  present: true
  level: 85
  scale: 100
  voltage: 4000
  temperature: 312"""


def test_the_reason_for_an_abort_reaches_the_result(nndyno, any_model):
    """The function that hears it must be the worker's, so no adapter may have one."""
    (result,) = nndyno.results("bench", any_model, "--on", fake("fault=abort"), *BIONIC, *ONCE, status=3)
    assert "the reason for the abort" in result["fault"]["stderr_tail"]
    files = BUILD / "lib/nndyno/nndyno-worker", BUILD / "tests/adapter-fake.so"
    exported = [subprocess.check_output(["nm", "-D", "--defined-only", file], text=True) for file in files]
    assert ["android_set_abort_message" in names for names in exported] == [True, False]


@pytest.fixture
def dumpsys(nndyno, tmp_path):
    """A device that hides /sys/class/power_supply, and has Android's battery service."""
    nndyno.env |= {"NNDYNO_SYSFS": str(tmp_path / "closed"), "PATH": f"{tmp_path / 'system'}:{nndyno.env['PATH']}"}

    def put(current, **state):
        script = f"if [ $# = 1 ]; then echo '{BATTERY.format(**state)}'; else echo '{current}'; fi"
        program(tmp_path / "system/dumpsys", script)

    return put


def test_a_charging_phone_is_told_to_unplug_and_not_to_be_a_raspberry_pi(nndyno, any_model, dumpsys):
    dumpsys(500_000, usb="true", status=2)
    message = nndyno.refusal("bench", any_model, "--on", fake(), "--energy", *BIONIC)
    assert "the battery is charging" in message and "Raspberry" not in message


def test_the_battery_service_answers_where_the_files_are_closed(nndyno, any_model, dumpsys):
    dumpsys("Unknown get option: current_now", usb="false", status=3)
    (device,) = nndyno.document("devices", "--device", "local")["devices"]
    assert device["before"]["battery"] == {"charge": 0.85, "status": "discharging", "temperature_c": 31.2}
    message = nndyno.refusal("bench", any_model, "--on", fake(), "--energy")
    assert "Android 15" in message and "virtual machine" not in message


@pytest.mark.system
def test_a_container_reaches_the_phone_through_the_hosts_server(nndyno, adb, phone, any_model, tmp_path):
    """Its adb has a home of its own, and knows only the server's address."""
    adb.attach({}, authorised=False)
    port = nndyno.env.pop("ANDROID_ADB_SERVER_PORT")
    nndyno.env |= {"ADB_SERVER_SOCKET": f"tcp:{LOOPBACK}:{port}", "ANDROID_SERIAL": phone.serial, "HOME": str(tmp_path)}
    document = nndyno.document("bench", any_model, "--on", fake(), *ONCE, "--device", "adb")
    assert document["devices"][0]["link"]["serial"] == phone.serial and document["results"][0]["status"] == "ok"

    nndyno.env["ADB_SERVER_SOCKET"] = f"tcp:{LOOPBACK}:{free_port()}"
    local, lost = nndyno.document("devices", status=3)["devices"]
    assert "fault" not in local and "ADB_SERVER_SOCKET" in lost["fault"]["message"]
    assert "ADB_SERVER_SOCKET" in nndyno("devices", status=3).stdout
    assert "ADB_SERVER_SOCKET" in nndyno("bench", any_model, "--on", fake(), "--device", "adb", status=3).stderr


@pytest.mark.system
@pytest.mark.parametrize(("machine", "abi"), [("armv7l", ""), ("aarch64", "armeabi-v7a")])
def test_a_32_bit_phone_is_named_as_such(nndyno, adb, home, tmp_path, machine, abi):
    program(tmp_path / "old/getprop", f"case $1 in *.sdk) echo 29 ;; *.abi) echo {abi} ;; esac")
    program(tmp_path / "old/uname", f"echo {machine}")
    old = adb.attach({"PATH": f"{tmp_path / 'old'}:/usr/bin:/bin", "NNDYNO_HOME": str(home)})
    assert "runs a 32-bit Android" in nndyno.refusal("devices", "--device", old.name)


@pytest.mark.system
def test_a_long_run_on_a_phone(nndyno, phone, cooling, any_model):
    phone.env["NNDYNO_SYSFS"] = nndyno.env.pop("NNDYNO_SYSFS")
    assert_follows_the_law(*nndyno.results("bench", any_model, *BOTH, *TEN_MINUTES, "--device", "adb"))


def without_an_ndk(env, folder):
    """./dev keeps its cache, and finds no Android Studio."""
    kept = {
        key: value for key, value in env.items() if not key.startswith(("ANDROID_NDK", "ANDROID_HOME", "ANDROID_SDK"))
    }
    return kept | {"HOME": str(folder), "NNDYNO_HOME": str(Path(env["NNDYNO_DEPS"]).parent)}


@pytest.mark.system
def test_the_commands_in_the_message_add_the_worker_to_an_installation(nndyno, phone, any_model, tmp_path):
    prefix = tmp_path / "an installation"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True)
    shutil.rmtree(prefix / "lib/nndyno/android-x86_64", ignore_errors=True)
    nndyno.program = prefix / "bin/nndyno"
    del nndyno.env["NNDYNO_LIB"]
    run = ("bench", any_model, "--on", fake(), *ONCE, "--device", "adb")
    (commands,) = re.findall(r"`(.*)`", nndyno.refusal(*run))

    stand_in_ndk(tmp_path / "google/android-ndk-r27c", tmp_path / "linked")
    archive = shutil.make_archive(tmp_path / "ndk", "zip", tmp_path / "google")
    tools = program(tmp_path / "tools/curl", f'cp {archive} "${{2##*/}}"').parent
    env = without_an_ndk(os.environ, tmp_path) | {"PATH": f"{tools}:{os.environ['PATH']}"}
    before = set(prefix.rglob("*"))
    subprocess.run(["sh", "-c", commands], cwd=tmp_path, env=env, check=True)
    added = {str(path.relative_to(prefix / "lib/nndyno/android-x86_64")) for path in set(prefix.rglob("*")) - before}
    assert added == {".", "nndyno-worker", "adapter-litert.so", "adapter-onnxruntime.so", "adapter-tflite.so"}
    nndyno(*run)


@pytest.fixture
def checkout(tmp_path):
    """The source, whose build for this machine is done already."""
    source = tmp_path / "checkout"
    (source / "build/bin").mkdir(parents=True)
    for name in ("CMakeLists.txt", "CMakePresets.json", "cmake", "include", "src", "tools"):
        (source / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "dev", source)
    program(source / "build/bin/nndyno", "echo it ran")
    (source / "build/build.ninja").write_text("build all: phony\n")
    (source / "build/CMakeCache.txt").write_text(
        f"CMAKE_GENERATOR:INTERNAL=Ninja\nCMAKE_MAKE_PROGRAM:FILEPATH={shutil.which('ninja')}\nCMAKE_PROJECT_NAME:STATIC=a\n"
    )
    return source


@pytest.mark.system
def test_dev_builds_the_workers_with_the_newest_ndk_and_survives_a_failure(nndyno, phone, checkout, tmp_path):
    def dev(command, **variables):
        env = without_an_ndk(os.environ, tmp_path) | variables
        return subprocess.run([checkout / "dev", command], env=env, check=True, capture_output=True, text=True)

    lib, linked, studio = checkout / "build/lib/nndyno", tmp_path / "linked", tmp_path / "Android/Sdk/ndk"
    stand_in_ndk(studio / "25.1.0", linked, "25.1.0")
    assert "r27 or later" in dev("build").stderr
    for release in ("27.2.0", "27.10.0"):
        stand_in_ndk(studio / release, linked, release)
    dev("build", NNDYNO_SKIP_ANDROID="1")
    assert not lib.exists()
    dev("build")
    workers = {line for line in linked.read_text().splitlines() if line.endswith("worker")}
    assert workers == {"27.10.0 arm64-v8a nndyno-worker", "27.10.0 x86_64 nndyno-worker"}
    assert all(os.access(lib / f"android-{kind}/nndyno-worker", os.X_OK) for kind in ("aarch64", "x86_64"))

    stand_in_ndk(tmp_path / "sdk/ndk/28.0.0", linked, "28.0.0", works=False)
    done = dev("run", ANDROID_HOME=str(tmp_path / "sdk"))
    assert done.stdout == "it ran\n" and "android-aarch64 did not build" in done.stderr
    assert "the planted compiler error" in (lib / "android-x86_64.log").read_text()
    nndyno.env["NNDYNO_LIB"] = str(lib)
    assert f"its build failed, as {lib}/android-x86_64.log tells" in nndyno.refusal("devices", "--device", "adb")
