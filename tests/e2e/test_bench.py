"""The method of `bench`, on the fake adapter's known timings."""

import csv
import itertools
import json
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from tests.e2e.harness import ONCE, fake, process_state, wait_until, warning_codes
from tests.models import onnx

pytestmark = pytest.mark.sanitize


def logged_runs(nndyno):
    """(process, cpu, tag, first input) for each run."""
    return [line.split() for line in (nndyno.folder / "runs").read_text().splitlines()]


def round_medians(process):
    return np.array([np.median(each["samples_ns"]) for each in process["rounds"]])


def test_the_figures_can_be_redone_from_the_document(nndyno, any_model):
    first, second = nndyno.results(
        "bench", any_model, "--on", fake("spin=500us"), "--on", fake("spin=1500us"), "--iterations", 103
    )
    samples = [time for process in first["processes"] for each in process["rounds"] for time in each["samples_ns"]]
    latency = first["latency"]
    assert latency["count"] == len(samples) == sum(latency["histogram"]["counts"]) == 103
    assert latency["min_ns"] == min(samples) >= 500_000
    assert latency["max_ns"] == max(samples)
    assert latency["low_ns"] <= latency["median_ns"] == np.median(samples) <= latency["high_ns"]
    assert [latency[key] for key in ("mean_ns", "stddev_ns", "p90_ns")] == pytest.approx(
        [np.mean(samples), np.std(samples, ddof=1), np.percentile(samples, 90)]
    )
    assert "p99_ns" not in latency
    assert first["costs"]["runs_per_second"] == pytest.approx(1e9 / np.mean(samples))

    pairs = zip(first["processes"], second["processes"], strict=True)
    logs = [np.median(np.log(round_medians(b) / round_medians(a))) for a, b in pairs]
    low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
    comparison = second["comparison"]
    assert [comparison[key] for key in ("low", "ratio", "high")] == pytest.approx([low, np.exp(np.mean(logs)), high])
    assert comparison["verdict"] == "slower"
    assert first["comparison"] is None


def test_fixed_work_makes_exactly_that_warm_up(nndyno, any_model):
    (result,) = nndyno.results(
        "bench", any_model, "--on", fake(), "--iterations", 40_000, "--warmup", 7, "--processes", 2
    )
    assert [process["warmup_runs"] for process in result["processes"]] == [7, 7]
    assert result["latency"]["count"] == 40_000
    assert "samples_ns" not in result["processes"][0]["rounds"][0]
    assert "low_ns" not in result["latency"]


def test_duration_and_pause(nndyno, any_model):
    document = nndyno.document(
        "bench", any_model, "--on", fake(), "--duration", "200ms", "--pause", "20ms", "--processes", 1
    )
    assert document["stop"]["reason"] == "fixed_work"
    assert 1 <= document["results"][0]["latency"]["count"] <= 10
    assert document["results"][0]["latency"]["median_ns"] < 20_000_000, "the pause is off the clock"
    assert "no_interval" in warning_codes(document)


def test_it_stops_on_precision_or_on_time_and_says_which(nndyno, any_model):
    run = ("bench", any_model, "--on", fake("spin=200us"))
    assert nndyno.document(*run, "--precision", "50%", "--max-time", "60s")["stop"]["reason"] == "precision"
    assert "--max-time is spent" in nndyno(*run, "--precision", "0.0000001%", "--max-time", "500ms", "--details").stdout


def test_it_stops_once_a_gap_is_clear_or_nothing_is_left_to_compare(nndyno, any_model):
    run = ("bench", any_model, "--on", fake("spin=100us"), "--max-time", "5m", "--on")
    assert nndyno.document(*run, fake("spin=1ms"))["stop"]["reason"] == "decided"
    alone = nndyno.document(*run, fake("fault=abort"), status=3)
    assert (alone["stop"]["reason"], len(alone["results"][0]["processes"])) == ("decided", 3)


def test_warm_up_outlasts_a_slow_start(nndyno, any_model):
    """Each of the first runs is 40 ms shorter than the last, which no busy machine hides. Three is the least."""
    target = fake("spin=60ms", "cooling=6")
    once = ("--iterations", 1, "--max-time", "10m")
    (result,) = nndyno.results("bench", any_model, "--on", target, *once)
    assert result["processes"][0]["warmup_runs"] > 4
    assert result["costs"]["first_run_ns"] > 250_000_000


def test_a_slow_model_makes_no_more_runs_than_the_budget_has_room_for(nndyno, any_model):
    (result,) = nndyno.results("bench", any_model, "--on", fake("sleep=500ms", "log=runs"), "--max-time", "1500ms")
    assert len(logged_runs(nndyno)) == 2
    assert result["latency"]["count"] == 1 and result["costs"]["write_inputs_ns"] > 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 is slowed by denormal numbers")
def test_denormal_numbers_that_slow_a_model_are_named(nndyno, any_model):
    slowed, plain = nndyno.results("bench", any_model, "--on", fake("denormal=20ms"), "--on", fake("sleep=20ms"), *ONCE)
    assert "denormals" in warning_codes(slowed) and "denormals" not in warning_codes(plain)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 is slowed by denormal numbers")
def test_denormal_numbers_are_judged_on_one_sample_where_sizes_differ(nndyno, any_model, tmp_path):
    (tmp_path / "all").mkdir()
    for rows in (1, 2):
        np.save(tmp_path / f"all/{rows}.npy", np.full((rows, 4), rows, np.float32))
    nndyno("bench", any_model, "--on", fake("denormal=1ms", "replan=1us", "log=runs", "tag=a"), "--input", "all", *ONCE)
    values = [value for *_, value in logged_runs(nndyno)]
    assert len(set(values[:7])) == 1, "the first run, and three pairs"


def test_targets_take_turns_in_fresh_processes_on_one_core_with_the_same_input(nndyno, any_model):
    targets = [word for tag in "ab" for word in ("--on", fake("spin=2ms", "log=runs", f"tag={tag}"))]
    nndyno("bench", any_model, *targets, "--iterations", 120, "--processes", 3, "--warmup", 1)
    runs = logged_runs(nndyno)
    assert len({process for process, *_ in runs}) == 6
    assert len(list(itertools.groupby(tag for _, _, tag, _ in runs))) > 18
    assert len({value for *_, value in runs}) == 1
    assert len({cpu for _, cpu, _, _ in runs[-60:]}) == 1


def test_a_waiting_worker_is_stopped(nndyno, any_model):
    with nndyno.start(
        "bench", any_model, "--on", fake("spinner", "log=runs"), "--on", fake("fault=hang"), *ONCE
    ) as host:
        wait_until(lambda: (nndyno.folder / "runs").exists() and logged_runs(nndyno))
        wait_until(lambda: process_state(logged_runs(nndyno)[0][0]) == "T")
        host.terminate()
        host.communicate()
    assert host.returncode == 130


def test_cpus_pins_the_worker_and_too_many_threads_are_warned_of(nndyno, any_model):
    cpu = max(os.sched_getaffinity(0))
    (result,) = nndyno.results(
        "bench", any_model, "--on", fake("log=runs", "threads=2"), "--cpus", cpu, "--iterations", 20
    )
    assert {int(run[1]) for run in logged_runs(nndyno)} == {cpu}
    assert warning_codes(result) == ["too_many_threads"]
    assert "CPU 1000 is absent" in nndyno.refusal("bench", any_model, "--on", fake(), "--cpus", "0,1000")


def test_cpu_time_tells_work_from_waiting(nndyno, any_model):
    busy, idle = nndyno.results(
        "bench", any_model, "--on", fake("spin=3ms"), "--on", fake("sleep=3ms"), "--iterations", 10
    )
    assert busy["costs"]["cpu_ns"] > 3 * idle["costs"]["cpu_ns"]


def test_memory_and_compile_time_are_those_of_the_model(nndyno, any_model):
    target = fake("allocate=40", "scratch=60", "compile_time=50ms")
    nndyno.env["ASAN_OPTIONS"] = nndyno.env.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    (result,) = nndyno.results("bench", any_model, "--on", target, *ONCE)
    memory = result["costs"]["memory"]
    assert 39e6 < memory["added_bytes"] < 60e6
    assert 99e6 < memory["peak_bytes"] < 130e6
    assert result["costs"]["compile_ns"] >= 50e6


def test_a_fast_wrong_answer_shows(nndyno, any_model):
    run = ("bench", any_model, "--on", fake(), "--on", fake("offset=0.01"), *ONCE)
    right, wrong = nndyno.results(*run, status=1)
    assert (right["status"], wrong["status"]) == ("ok", "wrong_output")
    assert wrong["output_checks"][0]["error"]["max_abs"] == pytest.approx(0.01, rel=1e-4)
    nndyno(*run, "--tolerance", "10%")
    assert "NaN" in nndyno("bench", any_model, "--on", fake(), "--on", fake("offset=nan"), *ONCE, status=1).stdout


def test_a_lower_precision_is_a_column_and_allowed_its_rounding(nndyno, any_model):
    run = ("bench", any_model, *ONCE, "--on", fake(), "--on")
    printed = nndyno(*run, fake("offset=0.005", "precision=bfloat16")).stdout
    assert all(f"  {cell}  " in printed for cell in ("precision", "float32", "bfloat16"))
    assert "  precision  " not in nndyno(*run, fake("tag=other")).stdout


def test_a_precision_that_is_not_known_is_said_to_be_so(nndyno, any_model):
    document = nndyno.document("bench", any_model, "--on", fake(), "--on", fake("precision="), *ONCE)
    (warning,) = (each for each in document["warnings"] if "precision" in each["code"])
    assert "does not say its precision" in warning["message"] and warning["message"].endswith("in float32")


def test_totals_are_compared_where_one_side_copies_inside_its_run(nndyno, any_model):
    def second(*options, flags=()):
        targets = ("--on", fake("sleep=1ms", "read_time=100ms"), "--on", fake("sleep=10ms", *options))
        return nndyno.results("bench", any_model, *targets, "--iterations", 3, "--processes", 1, *flags)[1]

    assert second()["comparison"]["ratio"] > 1
    result = second("says=copies_in_run")
    assert result["comparison"]["ratio"] < 1 and warning_codes(result) == ["ratio_of_totals"]
    assert "unequal_copies" in warning_codes(second("says=copies_in_run", flags=("--concurrency", 2)))


def test_a_ranking_that_rounding_may_have_changed_is_only_warned_of(nndyno, tmp_path):
    top = onnx.node("TopK", ["x", "k"], ["y", "places"])
    x, y = (onnx.value(name, np.float32, [1, 4]) for name in "xy")
    run = ("bench", onnx.build(tmp_path / "top.onnx", [top], [x], [y], {"k": np.array([4])}), *ONCE, "--on", fake())
    assert warning_codes(nndyno.results(*run, "--on", fake("offset=1", "precision=float16"))[1]) == ["ranked_outputs"]
    nndyno(*run, "--on", fake("offset=1"), status=1)


def test_a_busy_machine_is_warned_of(nndyno, any_model):
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count() // 2 + 1)]
    try:
        document = nndyno.document(
            "bench", any_model, "--on", fake("sleep=1ms"), "--duration", "600ms", "--processes", 1
        )
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert "busy_machine" in warning_codes(document)


def test_env_reaches_the_worker(nndyno, any_model):
    (result,) = nndyno.results("bench", any_model, "--on", fake(), "--env", "FAKE_VARIABLE=a b=$c", *ONCE)
    assert result["in_force"]["settings"]["FAKE_VARIABLE"] == "a b=$c"


def test_every_format_tells_the_same_figures(nndyno, any_model):
    model = any_model.rename(any_model.with_name("=my_net_xnnpack+custom_q8.onnx"))
    files = ("--json", "r.json", "--csv", "r.csv", "--markdown", "r.md", "--minibench-json", "m.json")
    nndyno("bench", model, "--on", fake(), "--iterations", 25, *files)
    (result,) = json.loads((nndyno.folder / "r.json").read_text())["results"]
    (row,) = csv.DictReader((nndyno.folder / "r.csv").read_text().splitlines())
    assert (row["name"], float(row["median_ns"])) == ("'" + model.stem, result["latency"]["median_ns"])
    assert "| target | median |" in (nndyno.folder / "r.md").read_text()
    entries = json.loads((nndyno.folder / "m.json").read_text())
    histogram = result["latency"]["histogram"]
    times = [ns for ns, count in zip(histogram["values_ns"], histogram["counts"], strict=True) for _ in range(count)]
    assert {entry["metric"]: entry["actualValue"] for entry in entries} == {
        "avg_inference_latency(ms)": result["latency"]["mean_ns"] / 1e6,
        "model_load_time(ms)": (result["costs"]["load_ns"] + result["costs"]["compile_ns"]) / 1e6,
        "trimmean_inference_latency(ms)": pytest.approx(sum(times[2:22]) / 20 / 1e6),
        "ram_pss_usage(mb)": result["costs"]["memory"]["added_bytes"] / 2**20,
        "load_status": 0,
    }
    assert entries[0]["benchmarkModel"] == {"name": "=my_net", "backend": "xnnpack+custom", "quantization": "q8"}
    assert set(entries[0]["deviceInfo"]) == {"device", "arch", "os", "totalMem", "availMem"}


def test_minibench_gets_the_runtimes_code_when_loading_fails(nndyno, any_model):
    done = nndyno("bench", any_model, "--on", fake("fault=error", "in=load"), "--minibench-json", "-", status=3)
    (entry,) = json.loads(done.stdout)
    assert (entry["metric"], entry["actualValue"], entry["benchmarkModel"]["backend"]) == ("load_status", 42, "")
