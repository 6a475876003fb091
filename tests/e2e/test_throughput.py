"""Requests in flight, a fixed rate, sweeps and cycles. The fake adapter sleeps, so the cores hardly matter."""

import csv
import json
import signal

import numpy as np
import pytest
from scipy import stats

from tests.e2e.harness import ONCE, fake, process_state, wait_for_runs, warning_codes
from tests.models import cases, onnx, tflite

sanitize = pytest.mark.sanitize
COLD = ("--warmup", 0)


def samples_of(process):
    return [time for each in process["rounds"] for time in each["samples_ns"]]


def baselines(results):
    return [result["comparison"] and result["comparison"]["baseline"] for result in results]


def shapes_of(holder):
    return [each["shape"] for each in holder["inputs"]]


def dynamic_model(runtime, folder):
    """Each of its inputs takes from 1 to 8 rows of 2."""
    if runtime == "executorch":
        return cases.PTE / "bounded.pte"
    return (
        tflite.add(folder / "net.tflite", (-1, 2))
        if runtime == "litert"
        else onnx.add(folder / "net.onnx", ("rows", 2))
    )


@sanitize
def test_the_verdict_under_concurrency_is_on_throughput(nndyno, any_model):
    targets = ("--on", fake("sleep=10ms", "serial"), "--on", fake("sleep=12ms"))
    files = ("--json", "r.json", "--csv", "r.csv", "--google-benchmark", "g.json", "--details")
    table = nndyno("bench", any_model, *targets, "--concurrency", 8, "--iterations", 203, *COLD, *files).stdout
    assert "faster on throughput" in table and "times as fast as" in table and "a copy each" in table
    serial, parallel = json.loads((nndyno.folder / "r.json").read_text())["results"]
    assert (parallel["comparison"]["verdict"], parallel["comparison"]["of"]) == ("faster", "throughput")
    assert serial["throughput"]["per_second"] <= 100, "no more than one run in 10 ms can end"
    assert parallel["name"] == "net [concurrency=8]"
    assert parallel["latency"]["count"] == 203

    rates = [
        1e9 * sum(each["count"] for each in process["rounds"]) / sum(each["span_ns"] for each in process["rounds"])
        for process in parallel["processes"]
    ]
    low, high = np.exp(stats.ttest_1samp(np.log(rates), 0).confidence_interval())
    served = parallel["throughput"]
    assert [served[key] for key in ("low", "per_second", "high")] == pytest.approx([low, stats.gmean(rates), high])
    assert served["per_second"] == parallel["costs"]["runs_per_second"]
    for process, rate in zip(parallel["processes"], rates, strict=True):
        assert 1 < rate * np.mean(samples_of(process)) / 1e9 <= 8, "Little's law gives the number in flight"

    row = list(csv.DictReader((nndyno.folder / "r.csv").open()))[1]
    assert (float(row["per_second"]), row["shared"], row["ratio_of"]) == (served["per_second"], "false", "throughput")
    entries = json.loads((nndyno.folder / "g.json").read_text())["benchmarks"]
    ours = [each for each in entries if each["family_index"] == 1 and each["run_type"] == "iteration"]
    assert [each["items_per_second"] for each in ours] == pytest.approx(rates)
    assert {each["threads"] for each in entries} == {8}


def test_too_few_requests_for_the_concurrency_are_warned_of(nndyno, any_model):
    (result,) = nndyno.results("bench", any_model, "--on", fake(), "--concurrency", 8, *ONCE)
    assert "few_requests" in warning_codes(result)


@sanitize
def test_a_rate_sets_the_number_of_requests(nndyno, any_model):
    targets = ("--on", fake(), "--on", fake("sleep=5ms"))
    quick, slow = nndyno.results(
        "bench", any_model, *targets, "--rate", 40, "--duration", "450ms", "--processes", 3, *COLD
    )
    assert slow["name"] == "net [rate=40]"
    assert quick["latency"]["count"] + quick["throughput"]["unserved"] == 18
    assert quick["throughput"]["kept"] and slow["throughput"]["kept"]
    assert quick["throughput"]["per_second"] <= 40.0001
    assert slow["comparison"]["of"] == "latency" and slow["comparison"]["ratio"] > 1


@sanitize
def test_latency_counts_from_when_a_request_was_due(nndyno, any_model):
    """Runs of 5 ms or more fall due every 4 ms, so each waits at least 1 ms longer than the one before."""
    run = ("bench", any_model, "--on", fake("sleep=5ms"), "--rate", 250, "--iterations", 120, "--processes", 1, *COLD)
    table = nndyno(*run, "--json", "r.json").stdout
    assert "cannot keep 250 requests a second" in table
    (result,) = json.loads((nndyno.folder / "r.json").read_text())["results"]
    latencies = samples_of(result["processes"][0])
    assert len(latencies) == 120
    assert min(np.diff(latencies)) >= 999_000, "the queue was emptied"
    assert result["throughput"]["kept"] is False
    assert result["throughput"]["per_second"] <= 200
    assert result["throughput"]["service_ns"] < result["latency"]["mean_ns"]


def test_concurrency_keeps_a_rate_only_where_runs_overlap(nndyno, any_model):
    targets = ("--on", fake("sleep=20ms"), "--on", fake("sleep=20ms", "serial"))
    load = ("--rate", 100, "--concurrency", 8, "--duration", "600ms", "--processes", 3)
    parallel, serial = nndyno.results("bench", any_model, *targets, *load, *COLD)
    assert (parallel["throughput"]["kept"], serial["throughput"]["kept"]) == (True, False)
    assert "rate_not_kept" in warning_codes(serial) and "rate_not_kept" not in warning_codes(parallel)
    assert serial["comparison"]["of"] == "throughput" and serial["comparison"]["ratio"] > 1


def test_a_hopeless_rate_ends_and_counts_what_was_left(nndyno, any_model):
    (result,) = nndyno.results(
        "bench", any_model, "--on", fake("sleep=5ms"), "--rate", 1e6, "--duration", "100ms", "--processes", 1
    )
    assert result["latency"]["count"] + result["throughput"]["unserved"] == 100_000
    assert result["latency"]["count"] <= 26


@pytest.mark.parametrize(("fault", "status"), [("segfault", "crashed"), ("error", "failed"), ("hang", "hung")])
def test_a_fault_in_a_thread_is_a_result(nndyno, any_model, fault, status):
    targets = ("--on", fake("sleep=5ms", f"fault={fault}", "at=40"), "--on", fake())
    load = ("--concurrency", 2, "--iterations", 100, "--processes", 1, "--timeout", "500ms")
    broken, sound = nndyno.results("bench", any_model, *targets, *load, *COLD, status=3)
    assert (broken["status"], sound["status"]) == (status, "ok")
    assert broken["fault"]["thread"] in (1, 2)
    assert 0 < broken["latency"]["count"] < 100 and broken["throughput"]["per_second"] > 0


def test_ctrl_c_keeps_the_part_of_a_long_stretch_that_was_made(nndyno, any_model):
    log = nndyno.folder / "runs"
    load = ("--rate", 200, "--duration", "100s", "--processes", 1)
    with nndyno.start("bench", any_model, "--on", fake("log=runs"), *load, *COLD, "--json", "r.json") as host:
        wait_for_runs(log, 150)
        host.send_signal(signal.SIGINT)
        assert "requests/s" in host.communicate()[0]
    assert host.returncode == 130
    (result,) = json.loads((nndyno.folder / "r.json").read_text())["results"]
    assert result["status"] == "interrupted" and result["latency"]["count"] > 0
    assert not process_state(log.read_text().split()[0])


@sanitize
def test_sweeps_multiply_and_compare_only_like_work(nndyno, any_model):
    sweeps = ("--sweep", "shape=1x4,2X4", "--sweep", "tag=a,b")
    results = nndyno.results(
        "bench", any_model, "--on", fake("replan=0", "log=runs"), *sweeps, "--iterations", 3, *COLD
    )
    assert [(each["name"], "tag=b" in each["target"]) for each in results] == [
        (f"net [shape={shape}]", second) for shape in ("1x4", "2x4") for second in (False, True)
    ]
    assert [shapes_of(each) for each in results] == [[[1, 4]], [[1, 4]], [[2, 4]], [[2, 4]]]
    assert results[3]["point"]["values"] == {"shape": "2x4", "tag": "b"}
    assert baselines(results) == [None, 0, None, 2]
    assert {line.split()[2] for line in (nndyno.folder / "runs").read_text().splitlines()} == {"a", "b"}
    times = [[each["at_ns"] for process in result["processes"] for each in process["rounds"]] for result in results]
    assert max(map(min, times)) < min(map(max, times)), "the points take turns"

    alone = nndyno.results("bench", any_model, "--on", fake(), "--sweep", "rate=500,1000", *ONCE)
    assert baselines(alone) == [None, None]


def test_rivals_meet_at_each_point_and_their_outputs_are_checked(nndyno, any_model):
    targets = ("--on", fake(), "--on", fake("offset=1"))
    results = nndyno.results("bench", any_model, *targets, "--sweep", "concurrency=1,2", *ONCE, status=1)
    assert [each["throughput"]["concurrency"] for each in results] == [1, 2, 1, 2]
    assert baselines(results) == [None, None, 0, 1]
    assert [each["status"] for each in results] == ["ok", "ok", "wrong_output", "wrong_output"]


def test_compare_matches_points_and_gates_throughput(nndyno, any_model):
    def run(name, *arguments):
        nndyno("bench", any_model, *arguments, "--iterations", 96, "--processes", 3, *COLD, "--json", name)

    run("plain.json", "--on", fake())
    run("old.json", "--on", fake("sleep=2ms"), "--concurrency", 16)
    run("new.json", "--on", fake("sleep=12ms", "serial"), "--sweep", "concurrency=16")
    fates = [each["change"]["fate"] for each in nndyno.results("compare", "plain.json", "old.json", status=1)]
    assert fates == ["vanished", "added"]
    (result,) = nndyno.results("compare", "old.json", "new.json", "--fail-if-slower", "3%", "--drift", 0, status=1)
    assert "time_per_request is worse" in result["reason"]
    assert result["comparison"]["of"] == "throughput"


@sanitize
def test_a_cycle_reports_what_writing_a_new_shape_costs(nndyno, any_model):
    run = ("bench", any_model, "--on", fake("replan=2ms"), "--cycle", "shape=1x4,2x4,2x4", "--iterations", 15, *COLD)
    files = ("--json", "r.json", "--csv", "r.csv", "--google-benchmark", "g.json")
    assert "cost of change" in nndyno(*run, *files).stdout
    (result,) = json.loads((nndyno.folder / "r.json").read_text())["results"]
    first, second, unchanged = result["cycle"]
    assert result["name"] == "net [cycle shape=1x4,2x4,2x4]"
    assert [each["latency"]["count"] for each in [result, *result["cycle"]]] == [15] * 4
    assert min(first["latency"]["min_ns"], second["latency"]["min_ns"]) >= 2_000_000
    assert second["write_ns"] > max(second["run_ns"], second["repeat_ns"], unchanged["write_ns"])
    assert second["change_ns"] == second["latency"]["median_ns"] - second["repeat_ns"]
    assert result["latency"]["mean_ns"] == pytest.approx(sum(each["latency"]["mean_ns"] for each in result["cycle"]))
    rows = list(csv.DictReader((nndyno.folder / "r.csv").open()))
    assert [row["shape"] for row in rows] == ["", "shape=1x4", "shape=2x4", "shape=2x4"]
    assert float(rows[2]["change_ns"]) == second["change_ns"]
    assert "/local/shape=1x4" in (nndyno.folder / "g.json").read_text()


def test_what_cannot_change_shape_says_so(nndyno, any_model):
    cycle = ("--cycle", "shape=1x4,2x4", *ONCE)
    (result,) = nndyno.results("bench", any_model, "--on", fake("rigid"), *cycle, status=3)
    assert result["status"] == "unsupported" and result["latency"] is None
    assert "did not take the change from shape=1x4 to shape=2x4: the planted rigidity; --sweep" in result["reason"]
    message = nndyno.refusal("bench", any_model, "--on", "onnxruntime", *cycle)
    assert "cannot run at shape=2x4" in message and "takes the shape 1x4" in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--concurrency 0", "from 1 to 1024"),
        ("--sweep rate=5,0", "the rate must be"),
        ("--rate 5 --pause 1ms", "--pause cannot apply"),
        ("--sweep threads", "KEY=VALUE"),
        ("--sweep threads=1,,2", "KEY=VALUE"),
        ("--sweep threads=1,0", "threads takes a number"),
        ("--sweep rows=1,01", "1 is given twice"),
        ("--sweep rowz=1,2", "did you mean 'rows'"),
        ("--sweep rows=1,2 --dim rows=3", "cannot also fix it"),
        ("--sweep shape=1x2,big", "not a shape"),
        ("--sweep rate=1,2 --rate 3", "another flag sets that too"),
        ("--sweep rows=1,2,3,4,5 --sweep threads=1,2,3,4,5 --sweep rate=1,2,3,4,5", "more than 100 points"),
        ("--cycle rows=1", "from 2 to 100"),
        ("--cycle threads=1,2", "unknown input or dimension"),
        ("--cycle rows=1,2 --concurrency 2", "cannot apply"),
        ("--cycle a=1x2,2x2 --cycle b=1x2,2x2,3x2", "the same number of values"),
    ],
)
def test_refusals(nndyno, tmp_path, flags, message):
    assert message in nndyno.refusal("bench", dynamic_model("onnxruntime", tmp_path), "--on", fake(), *flags.split())


@pytest.mark.parametrize("runtime", cases.RUNTIMES)
def test_each_runtime_serves_and_sweeps(nndyno, tmp_path, runtime):
    work = ("bench", dynamic_model(runtime, tmp_path), "--on", runtime, "--iterations", 40, "--processes", 1, *COLD)
    results = nndyno.results(*work, "--concurrency", 3, "--sweep", "shape=1x2,5x2", "--sweep", "threads=1,2")
    assert [each["outputs"][0]["shape"] for each in results] == [[1, 2], [1, 2], [5, 2], [5, 2]]
    assert [each["runtime"]["threads"] for each in results] == [1, 2, 1, 2]
    assert runtime == "openvino" or [each["in_force"]["settings"]["threads"] for each in results] == ["1", "2"] * 2
    assert {each["throughput"]["shared"] for each in results} == {runtime in ("onnxruntime", "openvino")}
    assert {each["latency"]["count"] for each in results} == {40}
    assert ("few_streams" in warning_codes(results[0])) == (runtime == "openvino")
    streams = {"count": 1, "option": "property.NUM_STREAMS"} if runtime == "openvino" else None
    assert results[0]["in_force"].get("streams") == streams

    (result,) = nndyno.results(*work, "--concurrency", 2, "--rate", 400)
    assert result["latency"]["count"] == 40 and result["throughput"]["per_second"] <= 400.001


@pytest.mark.parametrize("runtime", cases.RUNTIMES)
def test_each_runtime_cycles(nndyno, tmp_path, runtime):
    targets = ("--on", runtime, "--on", "openvino" if runtime in ("litert", "onnxruntime") else runtime)
    cycle = "rows=1,5" if runtime == "onnxruntime" else "shape=1x2,5x2"
    work = ("--iterations", 10, "--processes", 1, *COLD)
    results = nndyno.results("bench", dynamic_model(runtime, tmp_path), *targets, "--cycle", cycle, *work)
    for result in results:
        assert [shapes_of(each)[-1] for each in result["cycle"]] == [[1, 2], [5, 2]]
        assert [each["latency"]["count"] for each in result["cycle"]] == [10, 10]
    assert all(check["passed"] for check in results[1]["output_checks"])


def test_a_sweep_of_a_named_input_and_of_an_option_under_a_prefix(nndyno, tmp_path):
    sweeps = ("--sweep", "a=2x2,3x2", "--sweep", "property.ENABLE_CPU_PINNING=NO")
    results = nndyno.results("bench", dynamic_model("openvino", tmp_path), "--on", "openvino", *sweeps, *ONCE)
    assert [shapes_of(each) for each in results] == [[[2, 2], [2, 2]], [[3, 2], [3, 2]]]
    assert results[0]["in_force"]["settings"]["property.ENABLE_CPU_PINNING"] == "NO"
