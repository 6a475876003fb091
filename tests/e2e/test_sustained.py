"""--sustain, on an adapter that heats a made-up sensor as it works, and slows down from 60 °C."""

import csv
import json
import threading
import time

import numpy as np
import pytest

from tests.e2e.harness import BUILD, fake, warning_codes

AMBIENT = 30
TEN_MINUTES = ("--sustain", "10m", "--env", f"LD_PRELOAD={BUILD / 'tests/libvirtual_time.so'}")
# It reaches 60 °C after 200 s of running, and the other never does.
SPRINTER = fake("heats=150", "cool_run=200ms", "hot_run=800ms")
STAYER = fake("heats=10", "cool_run=400ms", "hot_run=1600ms")
BOTH = ("--on", SPRINTER, "--on", STAYER)


@pytest.fixture
def zone(nndyno, tmp_path):
    """A sensor that never cools, beside one of a Snapdragon's limits."""
    nndyno.env["NNDYNO_SYSFS"] = str(tmp_path / "sys")
    for number, (kind, celsius) in enumerate({"cpu-0-0": AMBIENT, "cpu-hw-trip-0": 105}.items()):
        folder = tmp_path / f"sys/class/thermal/thermal_zone{number}"
        folder.mkdir(parents=True)
        (folder / "type").write_text(kind)
        (folder / "temp").write_text(f"{celsius}000")
    return tmp_path / "sys/class/thermal/thermal_zone0/temp"


@pytest.fixture
def cooling(zone):
    """The sensor is back at the ambient temperature once nothing has heated it for 0.7 s."""
    done = threading.Event()

    def cool():
        while not done.wait(0.05):
            if time.time() - zone.stat().st_mtime > 0.7:
                zone.with_name("cooled").write_text(f"{AMBIENT}000")
                zone.with_name("cooled").replace(zone)

    thread = threading.Thread(target=cool)
    thread.start()
    yield
    done.set()
    thread.join()


def assert_follows_the_law(sprinter, stayer):
    first, second = sprinter["sustained"], stayer["sustained"]
    assert [first["start_ns"], second["start_ns"]] == pytest.approx([200e6, 400e6])
    assert (
        [first["end_ns"], second["end_ns"]] == pytest.approx([800e6, 400e6]) and first["settled"] and second["settled"]
    )
    # A reading lasts 7 s, and a run may start 2 °C, and so 13 s, ahead.
    assert 180e9 <= first["fell_at_ns"] <= 207e9 and first["fell_at_c"] == pytest.approx(60, abs=2)
    assert "fell_at_ns" not in second and max(first["start_temperature_c"], second["start_temperature_c"]) < AMBIENT + 3
    assert first["end_temperature_c"] == 80 and 34 < second["end_temperature_c"] < 38


def test_the_target_that_starts_faster_ends_slower(nndyno, any_model, cooling, tmp_path):
    outputs = ("--json", "r.json", "--csv", "r.csv")
    page = nndyno("bench", any_model, *BOTH, *TEN_MINUTES, "--warmup", 1, "--max-latency", "600ms", *outputs, status=1)
    document = json.loads((tmp_path / "r.json").read_text())
    sprinter, stayer = document["results"]
    assert_follows_the_law(sprinter, stayer)
    assert stayer["costs"]["first_run_ns"] == pytest.approx(400e6), "it was loaded on a cool device too"
    comparison = stayer["comparison"]
    assert (comparison["verdict"], comparison["of"]) == ("faster", "settled")
    assert comparison["low"] < comparison["ratio"] == pytest.approx(0.5)
    assert not {"not_interleaved", "no_interval"} & set(warning_codes(document))
    assert "faster once settled: " in page.stdout and "; it fell after " in page.stdout

    # Every other figure, and so a limit, is of the settled speed. Most of the sprinter's runs were at the first one.
    assert [each["limits"][0]["ruling"] for each in (sprinter, stayer)] == ["broken", "kept"]
    timeline = sprinter["sustained"]["timeline"]
    assert sprinter["latency"]["count"] < sum(each["count"] for each in timeline) / 4
    assert sum(each["count"] * each["mean_ns"] for each in timeline) == pytest.approx(600e9, rel=0.01)
    rows = list(csv.DictReader((tmp_path / "r.csv").open()))
    assert float(rows[0]["settled_ns"]) == sprinter["sustained"]["end_ns"]


def test_a_device_that_does_not_cool_again_gives_no_verdict(nndyno, any_model, zone):
    document = nndyno.document("bench", any_model, *BOTH, *TEN_MINUTES, "--warmup", 0, "--cool-limit", "10ms")
    second = document["results"][1]
    assert "warm_start" in warning_codes(second) and "unused_option" not in warning_codes(document)
    assert second["comparison"]["verdict"] == "inconclusive" and "--cool-limit" in second["comparison"]["cannot_tell"]


def test_a_speed_that_is_still_falling_passes_no_limit(nndyno, any_model, zone):
    """It reaches 60 °C five sixths of the way through."""
    target = fake("heats=60", "cool_run=200ms", "hot_run=800ms")
    flags = (*TEN_MINUTES, "--warmup", 0, "--max-latency", "1m")
    (result,) = nndyno.results("bench", any_model, "--on", target, *flags, status=1)
    assert not result["sustained"]["settled"] and result["limits"][0]["ruling"] == "cannot_tell"
    assert "raise --sustain" in result["reason"]


def test_with_no_sensor_it_rests_between_runs_and_goes_through_the_samples(nndyno, any_model, tmp_path):
    nndyno.env["NNDYNO_SYSFS"] = str(tmp_path / "none")
    (tmp_path / "samples").mkdir()
    for i in range(3):
        np.save(tmp_path / f"samples/{i}.npy", np.full((1, 4), i, np.float32))
    flags = (*TEN_MINUTES, "--cool-limit", "10ms", "--processes", 2, "--input", "samples", "--warmup", 0)
    (result,) = nndyno.results("bench", any_model, "--on", fake("sleep=700ms", "log=log"), *flags)
    assert "no_temperature" in warning_codes(result) and result["samples"]["used"] == 3
    timeline = result["sustained"]["timeline"]
    assert {each["process"] for each in timeline} == {0, 1}
    last = [line.split()[-1] for line in (tmp_path / "log").read_text().splitlines()]
    last = last[-sum(each["count"] for each in timeline if each["process"] == 1) :]
    assert len(set(last[:3])) == 3 and last[3:] == last[:-3]


def test_a_crash_keeps_the_timeline_and_gives_no_settled_speed(nndyno, any_model, zone):
    target = fake("sleep=100ms", "fault=segfault", "at=100")
    (result,) = nndyno.results("bench", any_model, "--on", target, *TEN_MINUTES, "--warmup", 0, status=3)
    assert result["status"] == "crashed" and result["sustained"]["timeline"] and "end_ns" not in result["sustained"]


def test_compare_does_not_hold_a_long_run_to_a_short_one(nndyno, any_model, zone):
    run = ("bench", any_model, "--on", fake("sleep=5s"), "--warmup", 0, "--processes", 3, *TEN_MINUTES[2:])
    nndyno(*run, "--iterations", 30, "--json", "short.json")
    nndyno(*run, "--sustain", "10m", "--json", "long.json")
    (result,) = nndyno.results("compare", "short.json", "long.json", "--fail-if-slower", "3%", status=1)
    assert "--sustain" in result["reason"]


@pytest.mark.parametrize(
    "flags",
    ["--iterations 5", "--max-time 1s", "--pause 1ms", "--energy", "--rate 5", "--sweep concurrency=1,2"],
)
def test_flags_that_would_make_it_another_measurement_are_refused(nndyno, any_model, flags):
    assert "--sustain" in nndyno.refusal("bench", any_model, "--on", fake(), "--sustain", "1s", *flags.split())


def test_tune_chooses_the_one_that_lasts(nndyno, any_model, cooling):
    slow = fake("sleep=600ms")
    document = nndyno.document("tune", any_model, *BOTH, "--on", slow, "--threads", 1, *TEN_MINUTES)
    stayer, sprinter, spared = sorted(document["results"], key=lambda each: each["candidate"].get("value", 1e99))
    assert document["search"]["goal"] == "sustained" and "cool_run=400ms" in document["choice"]["target"]
    assert_follows_the_law(sprinter, stayer)
    assert [each["candidate"]["standing"] for each in (stayer, sprinter, spared)] == ["chosen", "behind", "behind"]
    assert "sustained" not in spared and stayer["candidate"]["value"] == stayer["sustained"]["end_ns"]


def test_tune_makes_no_choice_without_time_for_the_long_runs(nndyno, any_model):
    flags = ("--on", fake(), "--threads", 1, "--goal", "sustained", "--max-time", "1m")
    document = nndyno.document("tune", any_model, *flags, status=1)
    assert not document.get("choice") and "before its long run" in document["search"]["cannot_tell"]
    assert "--goal sustained" in nndyno.refusal("tune", any_model, "--goal", "memory", "--sustain", "1s")
