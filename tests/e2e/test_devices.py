"""Other devices, through a real OpenSSH server, Debian's adb and qemu. Each is this machine with another home."""

import csv
import io
import json
import os
import re
import shutil
import signal
import struct
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from tests.devices.adb import AdbServer
from tests.devices.ssh import Link, Sshd, free_port, program
from tests.devices.tflite import GPU_LIBRARY, LIBRARY, provide_to_stand_ins
from tests.e2e.harness import BUILD, ONCE, ROOT, fake, process_state, wait_until, warning_codes
from tests.e2e.repository import Repository
from tests.e2e.servers import serving
from tests.models import llama, onnx, speech, tflite, vision
from tests.models.cases import python_outputs

pytestmark = pytest.mark.system

AWKWARD = """it's "$HOME" `id` &x"""
FOREVER = ("--duration", "100s", "--processes", 1000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")) as sshd:
        yield sshd


@pytest.fixture
def sshd(server, nndyno):
    nndyno.env["PATH"] = f"{server.bin}:{nndyno.env['PATH']}"
    return server


@pytest.fixture(scope="module")
def warm_home(tmp_path_factory):
    """Shared, so that each runtime is sent once."""
    return tmp_path_factory.mktemp("board") / AWKWARD


@pytest.fixture
def board(sshd, warm_home):
    return ("--device", sshd.board(warm_home, prelude="echo Welcome; printf 'no newline';"))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "board"


def logged(nndyno, *options):
    """A fake target that notes its workers. Two slashes make the path the device's own."""
    return ("--on", fake(f"log=/{nndyno.folder}/runs", *options))


def workers_of(nndyno):
    log = nndyno.folder / "runs"
    return {line.split()[0] for line in log.read_text().splitlines()} if log.exists() else set()


def no_worker_is_left(nndyno):
    return workers_of(nndyno) and not any(map(process_state, workers_of(nndyno)))


def first_output(nndyno, *args):
    document = nndyno.document("bench", *args, *ONCE, "--save-outputs", "out")
    output = np.load(nndyno.folder / "out/0/0.npy")
    shutil.rmtree(nndyno.folder / "out")
    return output, document


def files_in(home):
    return sorted(path.name for path in home.rglob("*") if path.is_file())


def test_the_gate_and_the_cold_start_use_the_devices_copies(nndyno, sshd, tmp_path):
    repository = Repository(nndyno)
    onnx.dense(tmp_path / "net.onnx")
    repository.commit()
    onnx.dense(tmp_path / "net.onnx", seed=1)
    run = ("bench", "net.onnx", "--against", "main", "--cold-start", "--on", fake(), *ONCE)
    with tempfile.TemporaryDirectory(dir=BUILD) as home:  # /tmp may be in memory
        board = ("--device", sshd.board(home))
        old, new = nndyno.results(*run, *board)
        assert min(each["metrics"]["cold_start_ns"] for each in (old, new)) > 0
        assert "yardstick" in new["processes"][0]
        # A page that is in use cannot be dropped.
        [copy] = [
            file for file in Path(home).rglob("net.onnx") if file.read_bytes() == (tmp_path / "net.onnx").read_bytes()
        ]
        in_use = np.memmap(copy, mode="r")
        assert in_use.any()
        assert ["not_cold" in warning_codes(each) for each in nndyno.results(*run, *board)] == [False, True]


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino", "litert", "executorch"])
def test_each_runtime_gives_the_outputs_that_it_gives_here(nndyno, board, tmp_path, runtime):
    (tmp_path / AWKWARD).mkdir()
    model = {
        "litert": lambda: tflite.add(tmp_path / AWKWARD / f"{AWKWARD}.tflite"),
        "executorch": lambda: ROOT / "tests/models/pte/external.pte",
    }.get(runtime, lambda: onnx.dense(tmp_path / AWKWARD / "a $b.onnx", external_data=True))()
    here, local = first_output(nndyno, model, "--on", runtime)
    there, remote = first_output(nndyno, model, "--on", runtime, *board)
    assert here.any() and np.array_equal(here, there)
    assert remote["results"][0]["runtime"] == local["results"][0]["runtime"]
    assert (remote["results"][0]["device"], remote["devices"][0]["platform"]) == (board[1], "linux-x86_64")
    sent = files_in(Path(remote["devices"][0]["link"]["folder"]))
    assert not [name for name in sent if name.endswith((".py", ".pyc", ".h")) or "python" in name or "pywrap" in name]


def test_suite_stress_diff_and_the_others_answer_as_they_do_here(nndyno, board, tmp_path):
    def both(*args, status=0):
        return [nndyno.results(*args, *device, status=status)[-1] for device in ((), board)]

    model, other = (onnx.dense(tmp_path / f"{seed}.onnx", layers=3, seed=seed, external_data=True) for seed in (0, 1))
    nndyno("suite", model, "--record", "recorded", "--max-iterations", 5)
    here, there = both("suite", "recorded", "--max-iterations", 23)
    assert here["output_checks"] == there["output_checks"] and there["test"]["checked_runs"] == 23

    here, there = both("diff", model, other, status=1)
    assert there["culprit"] and (here["culprit"], here["diff"]) == (there["culprit"], there["diff"])

    stress = ("stress", model, "--duration", "200ms", "--threads", 2, "--processes", 2, *board)
    for result in nndyno.results(*stress, "--scenario", "infer", "--scenario", "kill"):
        assert result["status"] == "ok" and result["stress"]["checked"] > 0
    (graphs,) = nndyno.results("stress", "--scenario", "random", "--graphs", 5, "--on", "onnxruntime", *board)
    assert graphs["stress"]["checked"] == 5

    here, there = (nndyno.results("profile", model, "--iterations", 3, *device)[0]["profile"] for device in ((), board))
    assert [each["name"] for each in here["operators"]] == [each["name"] for each in there["operators"]] != []
    assert [result["support"] for result in both("support", model)] == ["full", "full"]


def test_eval_agrees_and_sends_images_in_batches(nndyno, sshd, warm_home, tmp_path):
    images = 300
    for i in range(images):
        vision.plain(tmp_path / f"images/{i}.png", (vision.RED, vision.GREEN, vision.BLUE)[i % 3])
    (tmp_path / "truth.txt").write_text("".join(f"{i % 4 % 3}\n" for i in range(images)))
    model = vision.by_colour(tmp_path / "net.onnx")
    run = ("eval", model, "--task", "classify", "--images", "images", "--truth", "truth.txt")
    (here,) = nndyno.results(*run)
    (there,) = nndyno.results(*run, "--device", sshd.board(warm_home))
    assert 0 < there["metrics"]["top_1"] < 1 and here["metrics"] == there["metrics"]

    # A round trip takes a message at least, and each begins with these bytes.
    nndyno(*run, "--device", sshd.board(warm_home, prelude=f"tee {tmp_path}/heard |"))
    heard = (tmp_path / "heard").read_bytes()
    assert len(heard) > images * 4 * 4 * 3 * 4
    assert heard.count(b"NNDY") - heard.count(struct.pack("<4sIQ", b"NNDY", 0, 0)) < images / 4


def test_a_slow_link_neither_parts_the_turns_nor_changes_the_work(nndyno, sshd, home, any_model):
    with Link(sshd.port, delay=0.01) as link:
        targets = (*logged(nndyno, "tag=a", "spin=1ms", "spinner"), *logged(nndyno, "tag=b", "spin=1ms"))
        work = ("--iterations", 95, "--processes", 1, "--warmup", 0)
        results = nndyno.results("bench", any_model, *targets, *work, "--device", sshd.board(home, port=link.port))
    assert [result["latency"]["count"] for result in results] == [95, 95]
    rounds = [len(result["processes"][0]["rounds"]) for result in results]
    assert rounds[0] == rounds[1] >= 10 and results[1]["comparison"]["baseline"] == 0
    tags = [line.split()[2] for line in (nndyno.folder / "runs").read_text().splitlines()]
    changes = sum(before != after for before, after in zip(tags, tags[1:], strict=False))
    assert rounds[0] <= changes <= 2 * rounds[0] + 3, "they take turns, and never run at once"


@pytest.mark.parametrize("shell", ["dash", "busybox", "mksh"])
def test_files_are_sent_once_by_their_content_and_cleaned(nndyno, sshd, home, tmp_path, any_model, shell):
    tools = tmp_path / "tools"
    tools.mkdir()
    for tool in ("printf", "uname", "wc", "head", "mkdir", "chmod", "mv", "rm"):
        (tools / tool).symlink_to(shutil.which("busybox"))
    (tools / "sh").symlink_to(shutil.which(shell))
    device = ("--device", sshd.board(home, PATH=tools))

    def sent():
        return nndyno.document("bench", any_model, "--on", fake(), *ONCE, *device)["devices"][0]["link"]["sent_bytes"]

    size = any_model.stat().st_size
    assert sent() == size + sum(
        (BUILD / name).stat().st_size for name in ("lib/nndyno/nndyno-worker", "tests/adapter-fake.so")
    )
    assert sent() == 0
    onnx.identity(any_model, "float32", [1, 5])
    assert (any_model.stat().st_size, sent()) == (size, size)
    for copy in home.rglob(any_model.name):
        copy.write_bytes(b"")
    assert sent() == size

    ours = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
    assert nndyno.document("devices", *device)["devices"][0]["cached_bytes"] == ours
    for mine in ("notes.txt", "device/mine.txt"):
        (home / mine).write_text("mine")
    assert nndyno.document("devices", "clean", *device)["devices"][0]["cached_bytes"] == ours
    assert files_in(home) == ["mine.txt", "notes.txt"]


def test_a_transfer_that_is_cut_off_is_never_taken_for_a_file(nndyno, sshd, home, tmp_path):
    model = onnx.dense(tmp_path / "large.onnx", width=2048, layers=1)
    run = ("bench", model, "--on", fake(), *ONCE)
    worker = (BUILD / "lib/nndyno/nndyno-worker").stat().st_size
    programs = worker + (BUILD / "tests/adapter-fake.so").stat().st_size
    with Link(sshd.port, most_bytes=worker // 2) as link:
        assert (
            "the worker cannot be put in" in nndyno(*run, "--device", sshd.board(home, port=link.port), status=3).stderr
        )
    wait_until(lambda: not files_in(home))
    with Link(sshd.port, most_bytes=programs + model.stat().st_size // 2) as link:
        (result,) = nndyno.results(*run, "--device", sshd.board(home, port=link.port), status=3)
    assert result["status"] == "disconnected" and model.name not in files_in(home)
    assert (
        nndyno.document(*run, "--device", sshd.board(home))["devices"][0]["link"]["sent_bytes"] == model.stat().st_size
    )


def test_options_stay_text_and_the_files_that_they_name_are_sent(nndyno, sshd, home, tmp_path, any_model):
    shutil.copy(ROOT / "tests/models/pte/external.pte", tmp_path)
    shutil.copy(ROOT / "tests/models/pte/external.ptd", tmp_path / "other $name.ptd")
    device = ("--device", sshd.board(home, ADSP_LIBRARY_PATH="/vendor/dsp"))
    nndyno("bench", "external.pte", "--on", "executorch,weights=other $name.ptd", *ONCE, *device)
    assert "other $name.ptd" in files_in(home)

    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/libSkel.so").write_text("code for a DSP")
    target = logged(nndyno, "spin=1ms", f"precision={AWKWARD}", "only=./vendor")
    run = ("bench", any_model, *target, "--warmup", "100s", "--env", f"FAKE_VARIABLE={AWKWARD}", "--json", "-", *device)
    with nndyno.start(*run) as host:
        (worker,) = wait_until(lambda: workers_of(nndyno))
        wait_until(lambda: (tmp_path / "runs").read_text().count("\n") > 1)  # it has been asked what is in force
        variables = dict(line.split("=", 1) for line in Path(f"/proc/{worker}/environ").read_text().split("\0")[:-1])
        mapped = Path(f"/proc/{worker}/maps").read_text()
        host.send_signal(signal.SIGINT)
        (result,) = json.loads(host.communicate()[0])["results"]
    assert (result["in_force"]["precision"], result["in_force"]["settings"]["FAKE_VARIABLE"]) == (AWKWARD, AWKWARD)
    assert variables["ADSP_LIBRARY_PATH"] == f"{next(home.rglob('libSkel.so')).parent};/vendor/dsp"
    assert str(BUILD) not in mapped and str(any_model) not in mapped
    assert result["status"] == "interrupted" and no_worker_is_left(nndyno)


@pytest.mark.parametrize(
    ("fault", "status", "expected"),
    [("segfault", "crashed", {"signal": "SIGSEGV"}), ("hang", "hung", {})],
)
def test_a_dying_worker_is_a_result_there_too(nndyno, board, any_model, fault, status, expected):
    targets = ("--on", fake(f"fault={fault}", "at=30", "spin=2ms"), "--on", fake("spin=2ms"))
    work = ("--iterations", 50, "--warmup", 0, "--processes", 1, "--timeout", "1s")
    dead, alive = nndyno.results("bench", any_model, *targets, *work, *board, status=3)
    assert dead["status"] == status and dead["fault"].items() >= {"iteration": 30, **expected}.items()
    assert f"planted {fault}" in dead["fault"]["stderr_tail"]
    assert any("FakeModel" in frame for frame in dead["fault"]["stack"])
    assert 0 < dead["latency"]["count"] < 30 and (alive["status"], alive["latency"]["count"]) == ("ok", 50)


def test_a_cut_in_mid_run_keeps_what_was_measured(nndyno, sshd, home, any_model):
    with Link(sshd.port) as link:
        device = ("--device", sshd.board(home, port=link.port))
        with nndyno.start("bench", any_model, *logged(nndyno, "spin=1ms"), *FOREVER, *device, "--json", "-") as host:
            wait_until(lambda: len(workers_of(nndyno)) > 1)
            link.cut()
            document = json.loads(host.communicate()[0])
    (result,) = document["results"]
    assert (host.returncode, document["partial"], result["status"]) == (3, True, "disconnected")
    assert f"the connection to {device[1]} was lost" in result["reason"] and result["latency"]["count"] > 0
    wait_until(lambda: no_worker_is_left(nndyno))


def test_a_cut_is_no_finding_of_stress_and_a_suite_resumes_after_it(nndyno, sshd, home, any_model):
    def cut_short(*args):
        (nndyno.folder / "runs").write_text("")
        with nndyno.start(*args, any_model, *target, "--json", "r.json") as host:
            wait_until(lambda: len(workers_of(nndyno)) > 1)
            link.cut()
            host.communicate()
        (result,) = json.loads((nndyno.folder / "r.json").read_text())["results"]
        assert (host.returncode, result["status"]) == (3, "disconnected")
        return result

    with Link(sshd.port) as link:
        target = (*logged(nndyno, "spin=1ms"), "--device", sshd.board(home, port=link.port))
        assert cut_short("stress", "--keep-going")["stress"]["findings"] == []
        cut_short("suite")
        nndyno("suite", any_model, *target, "--resume", "r.json")
    assert "--device" in nndyno.refusal("suite", any_model, *target[:2], "--resume", "r.json")


@pytest.mark.parametrize("end", ["silence", "kill"])
def test_neither_a_stopped_nor_a_hung_worker_nor_the_lock_outlives_a_run(nndyno, sshd, home, any_model, end):
    targets = (*logged(nndyno), *logged(nndyno, "fault=deaf"))
    with Link(sshd.port) as link:
        device = ("--device", sshd.board(home, port=link.port), "--timeout", "3s" if end == "silence" else "5m")
        with nndyno.start("bench", any_model, *targets, *ONCE, *device, "--json", "-") as host:
            wait_until(lambda: sorted(map(process_state, workers_of(nndyno))) == ["S", "T"])
            link.silent = end == "silence"
            with nndyno.start("bench", any_model, "--on", fake(), *ONCE, "--device", sshd.board(home)) as second:
                assert "waiting for another nndyno" in second.stderr.readline()
                if end == "kill":
                    host.kill()
                second.communicate()
            assert second.returncode == 0 and no_worker_is_left(nndyno)
            output = host.communicate()[0]
    if end == "silence":
        assert [result["status"] for result in json.loads(output)["results"]] == ["disconnected"] * 2


def test_several_devices_give_one_result_and_no_verdict_between_them(nndyno, sshd, tmp_path, any_model):
    names = [sshd.board(tmp_path / "a"), "local", sshd.board(tmp_path / "b"), sshd.board("", port=free_port())]
    devices = [word for name in names for word in ("--device", name)]
    run = ("bench", any_model, "--on", fake(), "--on", fake("tag=b"), *ONCE, *devices)
    document = nndyno.document(*run, "--save-outputs", "out", "--html", "page.html", status=3)
    assert [result["device"] for result in document["results"]] == [name for name in names[:3] for _ in "ab"]
    baselines = [result["comparison"] and result["comparison"]["baseline"] for result in document["results"]]
    assert baselines == [None, 0, None, 2, None, 4]
    assert [device["name"] for device in document["devices"]] == names
    assert "is offline" in document["devices"][3]["fault"]["message"] and document["partial"]
    assert len(list((tmp_path / "out").glob("*/1/0.npy"))) == 3
    assert all(text in (tmp_path / "page.html").read_text() for text in ("they get no verdict", "is offline"))

    suite = ("suite", any_model, "--on", fake(), "--max-iterations", 5, *devices[:6], "--json", "r.json", "--resume")
    table = nndyno(*suite, "--details").screen.split("they get no verdict\n\n")[1].split("\n\n")[0]
    assert re.search(r"^net on.*( +\d[\d.]*( [mnµu]?s)?){3}$", table, re.MULTILINE), "a median for each device"
    first = json.loads((tmp_path / "r.json").read_text())["results"]
    nndyno(*suite)
    assert json.loads((tmp_path / "r.json").read_text())["results"] == first and len(first) == 3
    table = nndyno("accelerators", "--on", fake(), *devices[:4], "--csv", "-").stdout
    assert [row["device"] for row in csv.DictReader(io.StringIO(table))] == names[:2]


def test_a_jump_host_of_the_users_configuration_is_used(nndyno, sshd, home):
    with Link(sshd.port) as link:
        gate = sshd.board(home, port=link.port).removeprefix("ssh:")
        nndyno("devices", "--device", sshd.board(home, config=f"ProxyJump {gate}"))
        assert link.sockets


def test_each_board_that_cannot_be_used_has_its_own_message(nndyno, sshd, home, tmp_path):
    def pretending(tool, answer):
        return {"PATH": f"{program(tmp_path / answer / tool, f'echo {answer}').parent}:/usr/bin:/bin"}

    def uname(machine):
        return {"PATH": f"{fake_uname(tmp_path / machine, machine)}:/usr/bin:/bin"}

    cases = {
        "is not authorised": sshd.board(home, key="stranger"),
        "is not a trusted host": sshd.board(home, alias="impostor"),
        "is offline": sshd.board(home, port=free_port()),
        "is full": sshd.board(home, prelude="ulimit -f 100;"),
        "set NNDYNO_HOME there": sshd.board(tmp_path / "a:b"),
        "has musl": sshd.board(home, **pretending("ldd", "musl")),
        "runs a 32-bit system": sshd.board(home, **pretending("getconf", "32")),
        "is linux-armv7l": sshd.board(home, **uname("armv7l")),
        f"{ROOT}/dev cross linux-aarch64 {tmp_path}/lib": sshd.board(home, **uname("aarch64")),
    }
    nndyno.env["NNDYNO_LIB"] = str(tmp_path / "lib")
    (tmp_path / "lib").mkdir()
    shutil.copy(BUILD / "lib/nndyno/nndyno-worker", tmp_path / "lib")
    names = [word for name in ["local", *cases.values()] for word in ("--device", name)]
    local, *others = nndyno.document("devices", *names, status=3)["devices"]
    for (message, name), device in zip(cases.items(), others, strict=True):
        assert message in device["fault"]["message"] and name in device["fault"]["message"]
    assert local["before"]["clusters"] and not files_in(home)


def test_a_board_that_fills_up_says_so(nndyno, sshd, home, tmp_path, any_model):
    nndyno("bench", any_model, "--on", fake(), *ONCE, "--device", sshd.board(home))
    large = onnx.dense(tmp_path / "large.onnx", width=512)
    device = sshd.board(home, prelude="ulimit -f 100;")
    full, fits = nndyno.results("bench", large, any_model, "--on", fake(), *ONCE, "--device", device, status=3)
    assert f"{device} is full" in full["reason"] and "devices clean" in full["reason"]
    assert fits["status"] == "ok" and large.name not in files_in(home)


def fake_uname(folder, machine):
    return program(folder / "uname", f'if [ "$1" = -m ]; then echo {machine}; else echo Linux; fi').parent


def arm_cpuinfo(parts):
    """`parts` has the part number of each CPU that is not a Cortex-A55."""
    core = "Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU revision\t: 0"
    cpus = range(os.cpu_count())
    return "".join(f"processor\t: {cpu}\n{core}\nCPU part\t: {parts.get(cpu, '0xd05')}\n\n" for cpu in cpus)


@pytest.fixture
def arm_root(tmp_path):
    """qemu looks here first for each file that the worker opens."""
    root = tmp_path / "root"
    (root / "proc").mkdir(parents=True)
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    (root / "proc/cpuinfo").write_text(arm_cpuinfo({}))  # the runtimes crash on that of an x86
    return root


@pytest.fixture
def arm(sshd, warm_home, arm_root, tmp_path):
    path = f"{fake_uname(tmp_path / 'arm', 'aarch64')}:/usr/bin:/bin"
    return ("--device", sshd.board(warm_home, PATH=path, NNDYNO_LAUNCHER=f"qemu-aarch64 -cpu cortex-a72 -L {arm_root}"))


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino", "litert", "executorch"])
def test_the_makers_arm_builds_give_the_same_outputs(nndyno, arm, tmp_path, runtime):
    assert "aarch64" in nndyno("runtimes", "install", runtime, "--platform", "linux-aarch64").stdout
    weights = np.random.default_rng(0).normal(size=(48, 10))
    model = {
        "litert": lambda: vision.linear_tflite(tmp_path / "net.tflite", weights, (1, 4, 4, 3)),
        "executorch": lambda: ROOT / "tests/models/pte/dense_xnnpack.pte",
    }.get(runtime, lambda: vision.linear(tmp_path / "net.onnx", weights))()
    here, _ = first_output(nndyno, model, "--on", f"{runtime},fp32")
    there, document = first_output(nndyno, model, "--on", f"{runtime},fp32", "--offline", *arm)
    assert here.any()
    np.testing.assert_allclose(there, here, atol=1e-5)
    (device,) = document["devices"]
    assert (device["platform"], device["before"]["architecture"]) == ("linux-aarch64", "aarch64")


def test_clusters_sensors_and_the_battery_are_read_and_obeyed(nndyno, arm, arm_root, tmp_path):
    big, *allowed_little = sorted(os.sched_getaffinity(0))
    little = [cpu for cpu in range(os.cpu_count()) if cpu != big]
    files = {
        "proc/device-tree/model": "Test Board\0",
        "proc/device-tree/compatible": "test,board\0rockchip,rk3588\0",
        "sys/class/thermal/thermal_zone0/type": "gpu",
        "sys/class/thermal/thermal_zone0/temp": 35000,
        "sys/class/thermal/thermal_zone1/type": "soc",
        "sys/class/thermal/thermal_zone1/temp": 61500,
        "sys/class/thermal/thermal_zone2/type": "lmh-dcvs-00",
        "sys/class/thermal/thermal_zone2/temp": 75000,
        "sys/class/power_supply/battery/type": "Battery",
        "sys/class/power_supply/battery/capacity": 50,
        "sys/class/power_supply/battery/status": "Discharging",
        "sys/class/power_supply/battery/temp": 300,
        "proc/cpuinfo": arm_cpuinfo({big: "0xd0b"}),
    }
    for cpu in range(os.cpu_count()):
        folder = f"sys/devices/system/cpu/cpu{cpu}/cpufreq"
        files[f"{folder}/cpuinfo_max_freq"] = 2400000 if cpu == big else 1800000
        files[f"{folder}/scaling_governor"] = "performance" if cpu == big else "schedutil"
    for name, text in files.items():
        (arm_root / name).parent.mkdir(parents=True, exist_ok=True)
        (arm_root / name).write_text(str(text))
    run = ("bench", tflite.add(tmp_path / "add.tflite"), *ONCE, *arm, "--cool-to", "40C")

    document = nndyno.document(*run, "--cpus", "little", "--cool-limit", "100ms")
    machine = document["devices"][0]["before"]
    assert machine["clusters"] == [
        {"cpus": little, "core": "Cortex-A55", "max_mhz": 1800, "governor": "schedutil"},
        {"cpus": [big], "core": "Cortex-A76", "max_mhz": 2400, "governor": "performance"},
    ]
    assert (machine["model"], machine["soc"], machine["allowed_cpus"]) == (
        "Test Board",
        "rockchip,rk3588",
        allowed_little,
    )
    assert machine["temperatures_c"] == {"gpu": 35, "soc": 61.5} and "not_cooled" in warning_codes(document)
    assert machine["battery"] == {"charge": 0.5, "status": "discharging", "temperature_c": 30}

    with nndyno.start(*run, "--cpus", "big", "--json", "-") as host:
        assert any("cooling from 61.5 to 40" in line for line in host.stderr)
        (tmp_path / "cool").write_text("39000")
        (tmp_path / "cool").replace(arm_root / "sys/class/thermal/thermal_zone1/temp")
        document = json.loads(host.communicate()[0])
    machine = document["devices"][0]["before"]
    assert (machine["temperature_c"], machine["allowed_cpus"]) == (39, [big])
    assert "not_cooled" not in warning_codes(document)


@pytest.fixture
def adb(nndyno, tmp_path_factory):
    with AdbServer(tmp_path_factory.mktemp("adb")) as server:
        nndyno.env = {key: value for key, value in nndyno.env.items() if not key.startswith("ANDROID_")} | server.env
        yield server


@pytest.fixture
def phone(nndyno, adb, home, tmp_path):
    """It has Android's shell and properties, but this machine's worker and libraries."""
    properties = {
        "build.version.sdk": 30,
        "build.version.release": 11,
        "product.model": "Pixel 5",
        "soc.model": "SM7250",
    }
    cases = "".join(f"ro.{key}) echo '{value}' ;;\n" for key, value in properties.items())
    tools = program(tmp_path / "system/getprop", f'case "$1" in\n{cases}esac').parent
    (tools / "sh").symlink_to(shutil.which("mksh"))
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/android-x86_64").mkdir()
    for name in ("nndyno-worker", "adapter-tflite.so", "adapter-litert.so", "adapter-onnxruntime.so"):
        for folder in ("lib", "lib/android-x86_64"):
            (tmp_path / folder / name).symlink_to(BUILD / "lib/nndyno" / name)
    nndyno.env["NNDYNO_LIB"] = str(tmp_path / "lib")
    libraries = str(provide_to_stand_ins(tools))
    return adb.attach({"PATH": f"{tools}:/usr/bin:/bin", "NNDYNO_HOME": str(home), "LD_LIBRARY_PATH": libraries})


def aar(path, *libraries):
    with zipfile.ZipFile(path, "w") as archive:
        for library in libraries:
            archive.write(library, f"jni/x86_64/{library.name}")


@pytest.fixture
def android_wheel(nndyno, tmp_path):
    """An index whose wheel for this phone is one that it can load, in a cache that shares only the host's runtimes."""
    folder = Path(nndyno("runtimes", "install", "litert").stdout.split(" is in ")[1].strip())
    (tmp_path / "cache/runtimes").mkdir(parents=True)
    (tmp_path / "cache/runtimes/x86_64").symlink_to(folder.parents[1])
    with serving() as site:
        site.files["/simple/litert-lm-api/"] = b""
        for tag in ("android_23_arm64_v8a", "android_23_x86_64", "manylinux_2_27_x86_64"):
            name, wheel = f"litert_lm_api-0.18.1-py3-none-{tag}.whl", io.BytesIO()
            with zipfile.ZipFile(wheel, "w") as archive:
                archive.writestr("litert_lm/liblitert-lm.so", LIBRARY.read_bytes() * (tag == "android_23_x86_64"))
            site.files[f"/{name}"] = wheel.getvalue()
            site.files["/simple/litert-lm-api/"] += f'<a href="/{name}">{name}</a>'.encode()
        nndyno.env = {key: value for key, value in nndyno.env.items() if not key.startswith("PIP_")}
        nndyno.env |= {
            "NNDYNO_HOME": str(tmp_path / "cache"),
            "PIP_INDEX_URL": f"{site.address}/simple",
            "no_proxy": "*",
        }
        yield site


def test_a_phone_needs_no_archive_for_tflite_files(nndyno, phone, android_wheel, tmp_path, any_model):
    model, x = tflite.dense(tmp_path / "net.tflite"), np.ones((1, 64), np.float32)
    np.save(tmp_path / "x.npy", x)
    output, document = first_output(nndyno, model, "--input", "x.npy", "--device", "adb")
    np.testing.assert_allclose(output, python_outputs("litert", model, [x])[0], atol=1e-5)
    assert document["results"][0]["target"] == "litert:xnnpack"
    assert android_wheel.downloads() == ["/litert_lm_api-0.18.1-py3-none-android_23_x86_64.whl"]

    every = nndyno.results("support", model, "--on", "all", "--on", "tflite", "--device", "adb")
    on_cpu = {each["target"] for each in every if each["support"] == "full"} - {"litert:gpu"}
    assert on_cpu == {"litert:xnnpack", "litert:builtin", "litert:reference", "tflite:xnnpack"}
    assert len(android_wheel.downloads()) == 1
    assert "give its makers' .aar" in nndyno("bench", model, any_model, *ONCE, "--device", "adb", status=2).stdout
    offers = {each["name"]: each for each in nndyno.results("accelerators", "--device", "adb")}
    assert offers.pop("tflite")["offers"] and offers.pop("litert")["offers"]
    assert {each["status"] for each in offers.values()} == {"skipped"}
    assert ".aar" in offers["onnxruntime"]["reason"] and "not run openvino on Android" in offers["openvino"]["reason"]

    for targets, status in [((), 0), (("--on", "all"), 3)]:  # which takes in an NPU that is absent
        results = nndyno.results(
            "stress", "--scenario", "random", "--graphs", 3, *targets, "--device", "adb", status=status
        )
        ran = [each for each in results if each["status"] == "ok"]
        assert {(each["runtime"]["name"], each["stress"]["checked"]) for each in ran} == {("litert", 3)}


def test_a_phone_profiles_generates_and_tunes_on_that_same_runtime(nndyno, phone, android_wheel, tmp_path):
    model, device = tflite.dense(tmp_path / "net.tflite"), ("--device", "adb")
    (profiled,) = nndyno.results("profile", model, "--iterations", 3, *device)
    assert profiled["profile"]["operators"] and profiled["runtime"]["name"] == "litert"
    assert {each["target"].split(":")[0] for each in nndyno.results("tune", model, "--threads", 1, *device)} == {
        "litert"
    }

    llama.lay_out(nndyno)
    worded, scored = llama.EXPECTED["worded"], llama.EXPECTED["scored"]
    flags = ("--prompt", worded["words"], "--tokenizer", "onnx", "--new-tokens", 12, *ONCE, *device)
    assert nndyno.results("generate", "plain.tflite", *flags)[0]["generation"]["tokens"] == worded["tokens"]
    np.save(tmp_path / "ids.npy", np.array(scored["ids"]))
    flags = ("--task", "lm", "--input", "ids.npy", "--window", scored["window"], *device)
    perplexity = nndyno.results("eval", "plain.tflite", *flags)[0]["metrics"]["perplexity"]
    assert perplexity == pytest.approx(scored["perplexity"], rel=1e-4)


def test_a_target_joins_several_archives(nndyno, phone, tmp_path):
    nndyno.env["NNDYNO_HOME"] = str(tmp_path / "cache")
    aar(tmp_path / "c++.aar", LIBRARY)
    aar(tmp_path / "gpu.AAR", GPU_LIBRARY, LIBRARY)
    (tmp_path / LIBRARY.name).write_text("another build")
    aar(tmp_path / "other.aar", tmp_path / LIBRARY.name)
    run = ("bench", tflite.dense(tmp_path / "net.tflite"), *ONCE, "--device", "adb", "--on")
    alone, joined = nndyno.results(*run, "tflite@c++.aar:gpu", "--on", "tflite@c++.aar+gpu.AAR:gpu", status=3)
    assert "has no gpu accelerator" in alone["reason"]
    assert (joined["status"], joined["in_force"]["accelerator"]) == ("ok", "gpu")
    assert joined["runtime"]["files_sha256"]
    assert f"different builds of {LIBRARY.name}" in nndyno.refusal(*run, "tflite@c++.aar+other.aar")
    assert "absent.aar does not exist" in nndyno.refusal(*run, "tflite@c++.aar+absent.aar")
    assert "only .aar files can be joined" in nndyno.refusal(*run, "tflite@c++.aar+libQnnHtp.so")


def test_a_runtime_in_an_aar_runs_over_adb(nndyno, phone, home, tmp_path):
    model, x = onnx.dense(tmp_path / "net.onnx"), np.ones((1, 64), np.float32)
    np.save(tmp_path / "x.npy", x)
    with zipfile.ZipFile(tmp_path / "ort.aar", "w") as aar:
        aar.write(
            next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")), "jni/x86_64/libonnxruntime.so"
        )
        aar.writestr("jni/arm64-v8a/libother.so", "for another processor")
        aar.writestr("classes.jar", "for Java")
    nndyno.env["NNDYNO_HOME"] = str(tmp_path / "cache")
    run = (model, "--input", "x.npy", "--on", "onnxruntime@ort.aar")
    output, document = first_output(nndyno, *run, "--device", "adb")
    np.testing.assert_allclose(output, onnxruntime.InferenceSession(model).run(None, {"x": x})[0], atol=1e-5)
    (device,) = document["devices"]
    assert device["before"].items() >= {"model": "Pixel 5", "soc": "SM7250", "android_sdk": 30}.items()
    assert device["platform"] == "android-x86_64" and device["before"]["os"].startswith("Android 11, kernel")
    assert not {"libother.so", "classes.jar"} & set(files_in(home))
    assert "give its makers' .aar" in nndyno.refusal("bench", model, "--device", "adb")


def test_a_test_for_a_newer_android_is_skipped(nndyno, phone, tmp_path, any_model):
    tests = [{"name": f"sdk{sdk}", "modelFile": any_model.name, "minSdkVersion": sdk} for sdk in (30, 31)]
    (tmp_path / "models_list").mkdir()
    (tmp_path / "models_list/suite.json").write_text(json.dumps({"models": tests}))
    run = ("suite", "models_list", "--on", fake(), "--complete-input-set", "--device", phone.name, "--device", "local")
    assert [result["status"] for result in nndyno.results(*run)] == ["ok", "skipped", "ok", "ok"]


def test_adb_devices_that_are_absent_ambiguous_unauthorised_or_unplugged(nndyno, adb, phone, any_model):
    def message(device, status=3):
        return nndyno("bench", any_model, "--on", fake(), "--device", device, status=status).stderr

    locked = adb.attach({}, authorised=False)
    assert "is not attached" in message("adb:absent")
    assert "is not authorised" in message(locked.name)
    assert all(word in message("adb", 2) for word in ("ambiguous", phone.name, locked.name))
    listed = {device["name"]: "fault" in device for device in nndyno.document("devices", status=3)["devices"]}
    assert listed == {"local": False, phone.name: False, locked.name: True}

    with nndyno.start("bench", any_model, *logged(nndyno, "spin=1ms"), *FOREVER, "--device", phone.name) as host:
        wait_until(lambda: len(workers_of(nndyno)) > 1)
        phone.unplug()
        page = host.communicate()[0]
    assert host.returncode == 3 and "median" in page and "disconnected: " in page
    wait_until(lambda: no_worker_is_left(nndyno))
    assert "is offline" in message(phone.name)


@pytest.mark.parametrize("flags", ["--sweep concurrency=1,3", "--rate 100 --concurrency 2", "--cycle shape=1x4,2x4"])
@pytest.mark.parametrize("kind", ["board", "phone"])
def test_throughput_sweeps_and_cycles(nndyno, request, any_model, kind, flags):
    device = request.getfixturevalue(kind)
    device = device if kind == "board" else ("--device", device.name)
    work = ("--iterations", 60, "--processes", 1, "--warmup", 0)
    for result in nndyno.results("bench", any_model, "--on", fake("replan=1ms"), *flags.split(), *work, *device):
        assert result["latency"]["count"] == 60
        assert [each["latency"]["count"] for each in result.get("cycle", [])] == ([60, 60] if "cycle" in flags else [])
        assert ("throughput" in result) == ("cycle" not in flags)


@pytest.mark.parametrize(("model", "target"), [("whisper_onnx", "onnxruntime"), ("whisper_litert", "litert")])
def test_both_parts_of_a_model_run_on_a_board(nndyno, board, tmp_path, model, target):
    speech.lay_out(tmp_path)
    nndyno(
        "eval", model, "--on", target, "--task", "transcribe", "--input", "clips", "--predictions", "a.jsonl", *board
    )
    said = [json.loads(line)["tokens"] for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert said == list(speech.EXPECTED["whisper"]["detected"].values())


def test_a_language_model_generates_on_a_board(nndyno, board):
    llama.lay_out(nndyno)
    expected = llama.EXPECTED["worded"]
    flags = ("--prompt", expected["words"], "--new-tokens", 12, "--iterations", 6, "--processes", 3, *board)
    for result in nndyno.results("generate", "onnx", "growing.onnx", *flags):
        assert (result["generation"]["tokens"], result["generation"]["count"]) == (expected["tokens"], 6)
