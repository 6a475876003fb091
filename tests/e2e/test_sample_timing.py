"""Which samples are timed, and when. The fake adapter logs the first number of each run's input."""

import collections
import json

import numpy as np
import pytest

from tests.e2e.harness import fake, warning_codes
from tests.models import onnx

pytestmark = pytest.mark.sanitize


def save(folder, numbers, rows=lambda number: 1):
    folder.mkdir()
    for place, number in enumerate(numbers):
        np.save(folder / f"{place}.npy", np.full((rows(number), 4), number, np.float32))


def logged(file):
    """For each tag, each process's inputs in order."""
    runs = collections.defaultdict(dict)
    for line in file.read_text().splitlines():
        process, _, tag, number = line.split()
        runs[tag].setdefault(process, []).append(int(float(number)))
    file.unlink()
    return {tag: [*processes.values()] for tag, processes in runs.items()}


def timed(nndyno, model, folder, *flags):
    """The inputs of each target's timed runs, which end each process when nothing warms up."""
    targets = [word for tag in "ab" for word in ("--on", fake(f"log={nndyno.folder / 'log'}", f"tag={tag}"))]
    work = ("--iterations", "24", "--processes", "3", "--warmup", "0")
    nndyno("bench", model, *targets, "--input", folder, *work, *flags)
    return [
        [number for runs in processes for number in runs[-8:]] for processes in logged(nndyno.folder / "log").values()
    ]


def test_targets_get_the_same_shuffled_samples_whatever_their_order_on_disk(nndyno, any_model, tmp_path):
    save(tmp_path / "rising", range(24))
    save(tmp_path / "falling", reversed(range(24)))
    first, second = timed(nndyno, any_model, "rising")
    assert first == second != sorted(first) == [*range(24)]
    assert timed(nndyno, any_model, "falling")[0] == first
    assert timed(nndyno, any_model, "rising", "--seed", "1")[0] != first


def test_every_stretch_has_small_and_large_samples(nndyno, any_model, tmp_path):
    save(tmp_path / "all", range(1, 25), rows=lambda number: number)
    flags = ("--on", fake(f"log={tmp_path / 'log'}", "tag=a", "replan=2ms"), "--input", "all")
    (result,) = nndyno.results("bench", any_model, *flags, "--iterations", "24", "--processes", "3", "--warmup", "0")
    for runs in logged(tmp_path / "log")["a"]:
        assert np.mean(runs[-8:]) == pytest.approx(12.5, abs=2)
    samples = result["samples"]
    assert (samples["size_of"], samples["fixed_shapes"]) == ("x", False)
    groups = [(group["least"], group["most"], group["samples"]) for group in samples["by_size"]]
    assert groups == [(16 * i + 4, 16 * i + 16, 4) for i in range(6)]
    # The change of shape is on the clock, and it takes at least this long.
    assert result["latency"]["min_ns"] >= 2e6


def test_each_sample_counts_once_in_the_mean(nndyno, any_model, tmp_path):
    save(tmp_path / "all", range(5))
    (result,) = nndyno.results("bench", any_model, "--on", fake(), "--input", "all", "--iterations", "7")
    times = collections.defaultdict(list)
    for process in result["processes"]:
        for turn in process["rounds"]:
            for i, time in enumerate(turn["samples_ns"]):
                times[(turn["first_sample"] + i) % 5].append(time)
    latency = result["latency"]
    assert sorted(map(len, times.values())) == [1, 1, 1, 2, 2]
    assert latency["mean_ns"] == pytest.approx(np.mean([np.mean(each) for each in times.values()]))
    assert latency["mean_low_ns"] <= latency["mean_ns"] <= latency["mean_high_ns"]


def test_a_suite_times_all_its_inputs_even_if_they_outlast_its_preset(nndyno, any_model, tmp_path):
    save(tmp_path / "all", range(70))
    pairs = [{"input": f"all/{i}.npy", "output": f"all/{i}.npy"} for i in range(70)]
    (tmp_path / "s.json").write_text(json.dumps({"models": [{"name": "net.onnx", "inputOutputs": pairs}]}))
    (result,) = nndyno.results("suite", "s.json", "--on", fake("sleep=15ms"))
    assert (result["samples"]["used"], result["latency"]["count"]) == (70, 70)


def test_request_threads_share_out_the_samples(nndyno, any_model, tmp_path):
    save(tmp_path / "all", range(12))
    flags = ("--on", fake(f"log={tmp_path / 'log'}", "tag=a"), "--concurrency", "2", "--warmup", "0")
    nndyno("bench", any_model, *flags, "--input", "all", "--iterations", "12", "--processes", "2")
    assert {number for runs in logged(tmp_path / "log")["a"] for number in runs} == set(range(12))


def test_sweeps_can_move_together(nndyno, tmp_path):
    model = onnx.identity(tmp_path / "net.onnx", "float32", ["n", 4])
    run = ("bench", model, "--on", fake("rigid"), "--iterations", "1", "--together", "threads,shape")
    results = nndyno.results(*run, "--sweep", "threads=1,1,2", "--sweep", "tag=a,b", "--sweep", "shape=1x4,2x4,2x4")
    points = [
        (each["runtime"]["threads"], each["inputs"][0]["shape"][0], each["point"]["values"]["tag"]) for each in results
    ]
    assert points == [(threads, rows, tag) for threads, rows in [(1, 1), (1, 2), (2, 2)] for tag in "ab"]
    assert "as many values" in nndyno.refusal(*run, "--sweep", "threads=1,2", "--sweep", "shape=1x4")
    assert "given twice" in nndyno.refusal(*run, "--sweep", "threads=1,1", "--sweep", "shape=2x4,2x4")
    assert "not the key of a --sweep" in nndyno.refusal(*run, "--sweep", "threads=1,2")


def test_a_duration_allows_for_the_time_that_feeding_takes(nndyno, any_model, tmp_path):
    """Each check of the outputs sleeps, so only so many runs fit, however quick the run itself is."""
    save(tmp_path / "all", range(2))
    (result,) = nndyno.results("suite", any_model, "--on", fake("read_time=1ms"), "--input", "all", "--check-every", 1)
    assert result["latency"]["count"] < 5000, "the preset's second holds 1,000 checks, and a million bare runs"


def test_samples_of_unlike_sizes_count_their_writes_once_and_must_all_be_timed(nndyno, any_model, tmp_path):
    save(tmp_path / "all", range(1, 7), rows=lambda number: number)
    run = ("bench", any_model, "--on", fake("replan=1us"), "--input", "all", "--processes", 1, "--iterations")
    for iterations, warnings in [(5, ["untimed_samples"]), (6, [])]:
        (result,) = nndyno.results(*run, iterations, "--warmup", 0)
        assert warning_codes(result) == warnings
        costs = result["costs"]
        assert costs["total_ns"] == pytest.approx(result["latency"]["mean_ns"] + costs["read_outputs_ns"])


def test_profile_counts_each_sample_once(nndyno, any_model, tmp_path):
    """The operator claims 1 ms, but 1 s in one run, which is the only run of its sample."""
    save(tmp_path / "all", range(20))
    (result,) = nndyno.results("profile", any_model, "--on", fake("profile=30"), "--input", "all", "--iterations", 20)
    assert result["profile"]["operators"][0]["median_ns"] == pytest.approx((19e6 + 1e9) / 20)
