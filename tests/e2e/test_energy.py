"""--energy and a GPU's memory, on a made-up sysfs to which each run of the fake adapter adds a known amount."""

import csv
import json
import shlex

import numpy as np
import pytest

from tests.devices.ssh import Sshd
from tests.e2e.harness import BUILD, ONCE, ROOT, fake, warning_codes
from tests.e2e.test_docs import commands_on
from tests.models import onnx

ZONES = {
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "core",
    "intel-rapl:0:1": "uncore",
    "intel-rapl:0:2": "dram",
    "intel-rapl:1": "psys",
    "intel-rapl-mmio:0": "package-0",
}
ONE_TURN = ("--duration", "1ms", "--processes", 1, "--warmup", 2)
# Each turn makes 30 runs, lasts long enough, and adds 0.3 or 0.36 J to counters that wrap at 0.4 J.
THREE_TURNS = ("--iterations", 90, "--processes", 3, "--warmup", 2)


def spending(microjoules, *options):
    return ("--on", fake(f"energy={microjoules}", "sleep=5ms", *options))


@pytest.fixture
def sysfs(nndyno, tmp_path):
    """Fills one of its folders. Of the real machine's sources, only NVML could still be found."""
    nndyno.env["NNDYNO_SYSFS"] = str(tmp_path / "sys")

    def put(folder, **files):
        folder = tmp_path / "sys/class" / folder
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(f"{text}\n")
        return folder

    return put


def put_rapl(sysfs, wrap=10**9):
    for zone, name in ZONES.items():
        sysfs(f"powercap/{zone}", name=name, energy_uj=wrap - 50_000, max_energy_range_uj=wrap)


def assert_planted_difference(first, second):
    """The package and its memory count, and no other zone."""
    assert first["energy"]["joules_per_run"] == pytest.approx(2 * 0.01)
    assert second["energy"]["ratio"] == pytest.approx(1.2)
    assert [second["energy"][key] for key in ("ratio_low", "ratio_high")] == pytest.approx([1.2, 1.2])
    assert (second["energy"]["verdict"], second["energy"]["idle_watts"]) == ("more", 0)


def test_a_planted_difference_comes_through_a_counter_that_wraps(nndyno, any_model, sysfs, tmp_path):
    put_rapl(sysfs, wrap=400_000)
    files = ("--json", "out.json", "--csv", "out.csv", "--html", "out.html")
    text = nndyno("bench", any_model, *spending(10_000), *spending(12_000), "--energy", *THREE_TURNS, *files).stdout
    assert_planted_difference(*json.loads((tmp_path / "out.json").read_text())["results"])
    for shown in (text, (tmp_path / "out.html").read_text()):
        for words in ("20.0 mJ", "24.0 mJ", "takes 1.20 times the energy of", "zones package-0, dram"):
            assert words in shown
    row = list(csv.DictReader((tmp_path / "out.csv").open()))[1]
    assert (float(row["joules_per_run"]), row["energy_verdict"]) == (pytest.approx(0.024), "more")


@pytest.mark.system
def test_energy_is_read_on_the_device(nndyno, any_model, sysfs, tmp_path):
    put_rapl(sysfs, wrap=400_000)
    (tmp_path / "sshd").mkdir()
    there = ("--env", f"NNDYNO_SYSFS={nndyno.env.pop('NNDYNO_SYSFS')}")
    with Sshd(tmp_path / "sshd") as sshd:
        nndyno.env["PATH"] = f"{sshd.bin}:{nndyno.env['PATH']}"
        flags = ("--device", sshd.board(tmp_path / "board"), *there, "--energy", *THREE_TURNS)
        assert_planted_difference(*nndyno.results("bench", any_model, *spending(10_000), *spending(12_000), *flags))


@pytest.mark.parametrize("mode", [(), ("--concurrency", 2), ("--rate", 50), ("--pause", "5ms"), ("--input", "rows")])
def test_every_run_that_is_metered_is_counted(nndyno, any_model, sysfs, tmp_path, mode):
    put_rapl(sysfs)
    (tmp_path / "rows").mkdir()
    for i in range(3):
        np.save(tmp_path / f"rows/{i}.npy", np.full((1, 4), i, np.float32))
    (result,) = nndyno.results("bench", any_model, *spending(7000), "--energy-source", "psys", *ONE_TURN, *mode)
    assert result["energy"]["joules_per_run"] == pytest.approx(0.007)
    (process,) = result["processes"]
    assert process["metrics"] == pytest.approx({"joules_per_run": 0.007, "watts": result["energy"]["watts"]})
    assert 0 < result["energy"]["watts"] <= 2 * 0.007 / 0.005, "two threads can do no more"


def test_compare_holds_energy_to_a_limit(nndyno, any_model, sysfs):
    put_rapl(sysfs)
    for name, microjoules, source in (("old", 10_000, "rapl"), ("new", 12_000, "rapl"), ("other", 10_000, "psys")):
        nndyno("bench", any_model, *spending(microjoules), "--energy-source", source, *THREE_TURNS, "--json", name)
    gate = ("--drift", "0%", "--fail-if-more-energy")
    (result,) = nndyno.results("compare", "old", "new", *gate, "19%", status=1)
    assert result["reason"].startswith("joules_per_run is worse by 20.0%")
    nndyno("compare", "old", "new", *gate, "21%")
    assert "from one source" in nndyno.refusal("compare", "old", "other", *gate, "21%")


def test_work_that_the_source_cannot_see_gets_a_warning_and_no_verdict(nndyno, any_model, sysfs):
    put_rapl(sysfs)
    targets = (*spending(100), *spending(100, "claims=cuda"), *spending(100, "claims=gpu"))
    results = nndyno.results("bench", any_model, *targets, "--energy", *ONE_TURN)
    assert ["energy_not_covered" in warning_codes(each) for each in results] == [False, True, True]
    assert [each["energy"].get("verdict") for each in results] == [None, None, "inconclusive"]


def test_nvml_is_found_by_its_name(nndyno, any_model, sysfs):
    for gpu in ("gpu0", "gpu1"):
        sysfs(f"powercap/{gpu}", energy_uj=0, max_energy_range_uj=10**15)
    nndyno.env["LD_LIBRARY_PATH"] = str(BUILD / "tests/nvml")
    (result,) = nndyno.results("bench", any_model, *spending(30, "claims=cuda"), "--energy-source", "nvml:1", *ONE_TURN)
    assert result["energy"]["joules_per_run"] == pytest.approx(0.030)
    assert (result["energy"]["covers"], result["warnings"]) == ("Made-up GPU 1, without the CPU", [])


def test_a_gpu_that_is_closed_leaves_the_others_their_numbers(nndyno, any_model, sysfs):
    sysfs("powercap/gpu1", energy_uj=0, max_energy_range_uj=10**15)
    nndyno.env |= {"LD_LIBRARY_PATH": str(BUILD / "tests/nvml"), "NNDYNO_CLOSED_GPUS": "0"}
    run = ("bench", any_model, *spending(30, "claims=cuda"), *ONE_TURN, "--energy-source")
    for source in ("nvml", "nvml:1"):
        energy = nndyno.results(*run, source)[0]["energy"]
        assert (energy["covers"], energy["joules_per_run"]) == ("Made-up GPU 1, without the CPU", pytest.approx(0.030))
    nndyno.env["NNDYNO_CLOSED_GPUS"] = "01"
    assert "failed with code 4" in nndyno.refusal(*run, "nvml")


def test_a_current_that_never_rises_is_no_figure(nndyno, tmp_path, sysfs):
    sysfs("hwmon/hwmon0", name="ina3221", in1_label="VDD_IN", in1_input=5000, curr1_input=1200)
    (result,) = nndyno.results("bench", onnx.dense(tmp_path / "dense.onnx"), "--energy", *ONE_TURN, status=1)
    assert "no more than at idle in 1 of 1 processes" in result["reason"]
    assert result["energy"] == {
        "source": "ina3221",
        "covers": "the module's supply VDD_IN",
        "idle_watts": pytest.approx(6),
    }


def test_too_few_iterations_are_no_figure(nndyno, any_model, sysfs):
    sysfs("hwmon/hwmon0", name="ina3221", in1_label="VDD_IN", in1_input=5000, curr1_input=1200)
    (result,) = nndyno.results("bench", any_model, "--on", fake(), "--energy", *ONCE, status=1)
    assert "raise --iterations" in result["reason"] and "joules_per_run" not in result["energy"]


def test_refusals(nndyno, any_model, sysfs):
    run = ("bench", any_model, "--on", fake())
    assert "use --sweep" in nndyno.refusal(*run, "--energy", "--cycle", "shape=1x4,2x4")
    sysfs("power_supply/BAT0", type="Battery", status="Charging", current_now=500_000, voltage_now=4_000_000)
    assert "the battery is charging" in nndyno.refusal(*run, "--energy")
    put_rapl(sysfs)
    assert "no source 'nvml'; it has: rapl, psys" in nndyno.refusal(*run, "--energy-source", "nvml")
    (sysfs("powercap/intel-rapl:0:2") / "energy_uj").write_text("")
    assert "energy_uj gives no number" in nndyno.refusal(*run, "--energy-source", "rapl")


def test_a_counter_that_is_closed_says_how_to_open_it(nndyno, any_model, sysfs, tmp_path):
    put_rapl(sysfs)
    mute = ("--env", f"LD_PRELOAD={BUILD / 'tests/libmute_system.so'}")  # a file's mode would not stop root
    refusal = nndyno.refusal("bench", any_model, "--on", fake(), "--energy-source", "rapl", *mute)
    assert f"sudo chmod a+r {tmp_path}/sys/class/powercap/intel-rapl:0/energy_uj" in refusal


def test_the_manuals_commands_are_refused_only_for_lack_of_a_source(nndyno, sysfs, tmp_path):
    (tmp_path / "libnvidia-ml.so.1").write_text("not a library, so that the real one stays unloaded")
    nndyno.env["LD_LIBRARY_PATH"] = str(tmp_path)
    commands = [shlex.split(line, comments=True)[1:] for line in commands_on(ROOT / "docs/energy.md")]
    assert commands
    onnx.dense(tmp_path / "net.onnx")
    for command in commands:
        if "--device" not in command:
            assert "local has no source of readings" in nndyno.refusal(*command)


def test_bench_reports_a_gpus_memory_only_where_the_driver_tells(nndyno, any_model, sysfs):
    run = ("bench", any_model, "--on", fake("gpu_memory=48000000"), "--on", fake(), *ONCE)
    told, untold = (each["costs"]["memory"] for each in nndyno.results(*run))
    assert told["device_bytes"] == 48_000_000 and "device_bytes" not in untold
    assert "48.0 MB" in nndyno(*run).stdout
    assert "GPU memory" not in nndyno("bench", any_model, "--on", fake(), *ONCE).stdout


def test_stress_finds_a_leak_of_a_gpus_memory(nndyno, any_model, sysfs):
    def stress(*options, status=0):
        flags = ("--scenario", "leak", "--threads", 1, "--processes", 2, "--duration", "500ms")
        return nndyno.results("stress", any_model, "--on", fake("claims=gpu", *options), *flags, status=status)[0]

    leak = stress("gpu_leak=1000000", status=1)["stress"]["leak"]
    assert leak == {"of": "device_bytes", "per_iteration": pytest.approx(1e6, rel=0.1)}
    sound = stress("gpu_memory=5000000")
    assert (sound["stress"]["timeline"][-1]["device_bytes"], sound["warnings"]) == (2 * 5_000_000, [])
    blind = stress()
    assert "no reading of the GPU's memory" in blind["warnings"][0]["message"]
    assert "device_bytes" not in blind["stress"]["timeline"][-1]
