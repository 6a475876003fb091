import json
import statistics

import numpy as np
import pytest
from scipy import stats

from tests.e2e.documents import SPREAD, failed, geometric_mean, timed, write
from tests.e2e.harness import fake, warning_codes
from tests.models import vision
from tests.models.vision import BLUE, GREEN, RED

GATE = ("--fail-if-slower", "3%")
sanitize = pytest.mark.sanitize


@pytest.fixture
def compare(nndyno, tmp_path):
    def run(old, new, *flags, status=0):
        files = write(tmp_path / "old.json", *old), write(tmp_path / "new.json", *new)
        return nndyno.results("compare", *files, *flags, status=status)

    return run


def figure(result, of="latency"):
    [found] = [each for each in result["change"]["figures"] if each["of"] == of]
    return found


def welch(old, new, confidence):
    return np.exp(stats.ttest_ind(np.log(new), np.log(old), equal_var=False).confidence_interval(confidence))


@sanitize
def test_the_interval_and_the_gate_are_scipys_with_the_drift_and_the_number_of_comparisons(compare):
    wider = (0.97, 0.99, 1, 1.04)
    old = [timed(name) for name in "abc"]
    slow, *others = compare(old, [timed("a", 1.3, spread=wider), *old[1:]], *GATE, status=1)
    times = 1.3 * np.array(wider)
    low, high = welch(SPREAD, times, 0.95)
    latency = figure(slow)
    assert latency["change"] == pytest.approx(geometric_mean(times) / geometric_mean(SPREAD) - 1)
    assert latency["interval"] == pytest.approx({"low": low / 1.05 - 1, "high": high * 1.05 - 1})
    assert latency["worse_by_at_least"] == pytest.approx(welch(SPREAD, times, 1 - 0.05 / 3)[0] / 1.05 - 1)
    assert (slow["status"], slow["comparison"]["verdict"], latency["paired"]) == ("failed", "slower", False)
    assert [each["status"] for each in others] == ["ok", "ok"]


@sanitize
def test_a_change_that_drift_could_explain_passes_unless_the_machine_is_said_to_be_steady(compare):
    [result] = compare([timed()], [timed(ms=1.06)], *GATE)
    assert figure(result)["verdict"] == "inconclusive"
    compare([timed()], [timed(ms=1.06)], *GATE, "--drift", "0", status=1)
    compare([timed()], [timed(ms=2)])  # no limit, no gate


@sanitize
def test_a_machine_that_wanders_within_a_run_gets_a_larger_allowance(compare):
    [result] = compare([timed(spread=(1, 1, 1, 1.44, 1.44))], [timed()])
    assert figure(result)["drift"] == pytest.approx(0.2)


@sanitize
@pytest.mark.parametrize(("minutes", "status"), [(((0, 2, 4), (1, 3, 5)), 1), (((0, 1, 2), (3, 4, 5)), 0)])
def test_runs_that_took_turns_need_no_allowance(nndyno, tmp_path, minutes, status):
    sides = {"old": (1, 1.004, 0.998), "new": (1.06, 1.063, 1.057)}
    for (side, times), starts in zip(sides.items(), minutes, strict=True):
        for ms, minute in zip(times, starts, strict=True):
            write(tmp_path / side / f"{minute}.json", timed(ms=ms), minute=minute)
    [result] = nndyno.results("compare", "old", *sorted((tmp_path / "new").iterdir()), *GATE, status=status)
    allowance = 1 if status else 1.05
    assert figure(result)["interval"]["low"] == pytest.approx(welch(*sides.values(), 0.95)[0] / allowance - 1)
    assert ("took turns" if status else "not paired") in nndyno("compare", "old", "new", "--details").stdout


@sanitize
@pytest.mark.parametrize(
    ("flag", "worse", "of"),
    [("--fail-if-more-memory", {"megabytes": 55}, "memory"), ("--fail-if-slower-to-load", {"load_ms": 7}, "load_time")],
)
def test_each_limit_holds_its_own_figure(compare, flag, worse, of):
    [result] = compare([timed()], [timed(**worse)], flag, "5%", status=1)
    assert result["reason"].startswith(of)
    compare([timed()], [timed(**worse)], flag, "50%", *GATE)
    [result] = compare([timed(**worse)], [timed()], flag, "5%")
    assert figure(result, of)["verdict"] == "better"


@sanitize
@pytest.mark.parametrize(
    ("old", "new", "fate", "status"),
    [
        ([timed()], [], "vanished", 1),
        ([timed()], [failed(status="skipped")], "vanished", 1),
        ([timed()], [timed(device="ssh:pi")], "vanished", 1),
        ([timed()], [timed(target="litert:builtin")], "vanished", 1),
        ([timed()], [failed()], "broke", 1),
        ([timed()], [timed(status="wrong_output")], "broke", 1),
        ([timed()], [failed(status="interrupted")], "broke", 1),
        ([], [failed()], "broke", 1),
        ([failed(status="unsupported")], [failed()], "broke", 1),
        ([], [failed(status="unsupported")], "added", 0),
        ([], [timed()], "added", 0),
        ([failed()], [failed()], "still_failing", 0),
        ([failed()], [timed()], "fixed", 0),
    ],
)
def test_what_vanished_or_broke_fails(compare, old, new, fate, status):
    results = compare([timed("other"), *old], [*new, timed("other")], *GATE, status=status)
    assert [each["change"]["fate"] for each in results[:2]] == ["kept", fate]


@sanitize
def test_a_result_may_be_let_go_but_one_crash_among_repeats_is_not_hidden(nndyno, compare, tmp_path):
    compare([timed(), timed("gone")], [timed()], "--allow-vanished")
    nndyno("compare", "old.json", "new.json", write(tmp_path / "again.json", failed()), "--allow-vanished", status=1)


@sanitize
def test_noise_does_not_excuse_a_gross_regression(compare):
    noisy = (0.5, 0.6, 1, 1.9, 2.2)
    [result] = compare([timed(spread=noisy)], [timed(ms=3, spread=noisy)], *GATE, status=1)
    assert (figure(result)["worse_by_at_least"] < 0, figure(result)["undecided"]) == (True, True)
    assert "too noisy" in result["reason"]
    compare([timed(spread=noisy)], [timed(spread=noisy)], *GATE)


@sanitize
def test_a_model_that_takes_anothers_place_is_compared_with_it(compare):
    flags = (*GATE, "--allow-vanished")
    _, result = compare([timed(), timed("int8")], [timed(), timed("float", 3)], *flags, status=1)
    assert (result["name"], result["change"]["old_name"]) == ("float", "int8")
    assert figure(result)["change"] == pytest.approx(2)


def with_yardstick(ms, machine=1.0, waiting=0.0, build="1", threads=1, busy=1.0):
    """A model of `ms` on a machine that takes `machine` times as long, and keeps it `waiting` as long again."""
    result = timed(ms=ms * machine * (1 + waiting))
    result["runtime"]["threads"], result["costs"]["cpu_ns"] = threads, busy * result["latency"]["mean_ns"]
    for process in result["processes"]:
        [one] = process["rounds"]
        process["yardstick"] = build
        one |= {"yardstick_ns": 5000 * machine, "held_ns": one["mean_ns"] / (1 + waiting)}
    return result


@sanitize
@pytest.mark.parametrize(("ms", "machine", "waiting", "status"), [(1, 1.5, 0, 0), (1, 1, 1, 0), (1.1, 0.9, 0, 1)])
def test_the_yardstick_cancels_the_machines_speed_and_the_wait_for_a_core(compare, ms, machine, waiting, status):
    [result] = compare([with_yardstick(1)], [with_yardstick(ms, machine, waiting)], *GATE, status=status)
    assert (figure(result)["change"], figure(result)["machine_change"]) == pytest.approx((ms - 1, machine - 1))


@sanitize
def test_what_the_yardstick_does_not_explain_widens_the_interval(compare):
    unsteady = with_yardstick(1)
    for process, time in zip(unsteady["processes"], (1e6, 1e6, 1e6, 1.44e6, 1.44e6), strict=True):
        process["rounds"][0] |= {"median_ns": time, "held_ns": time}
    assert figure(compare([unsteady], [with_yardstick(1)])[0])["drift"] == pytest.approx(0.01 + 0.1)


def on_a_shared_core(ms, crowded, seed, slowed=0):
    """Of its five processes, `crowded` have a neighbour, which doubles the yardstick but adds 30% to the model.

    The last `slowed` of each process's ten rounds take half as long again.
    """
    random = np.random.default_rng(seed)
    result = with_yardstick(ms)
    for place, process in enumerate(result["processes"]):
        yardstick, time = (10_000, 1.3e6 * ms) if place < crowded else (5000, 1e6 * ms)
        times = time * (1 + random.exponential(0.03, 10)) * np.where(np.arange(10) < 10 - slowed, 1, 1.5)
        process["rounds"] = [{"count": 1, "median_ns": t, "mean_ns": t, "yardstick_ns": yardstick} for t in times]
    return result


def fastest_tenth(result, yardstick):
    rounds = [each for process in result["processes"] for each in process["rounds"]]
    return np.exp(np.quantile([np.log(each["median_ns"]) for each in rounds if each["yardstick_ns"] == yardstick], 0.1))


@sanitize
@pytest.mark.parametrize(
    ("ms", "crowded", "shared", "status"), [(1, (4, 0), 5000, 0), (1.1, (0, 4), 5000, 1), (1.1, (3, 4), 10_000, 1)]
)
def test_rounds_are_compared_with_those_that_found_the_core_as_fast(compare, ms, crowded, shared, status):
    old, new = on_a_shared_core(1, crowded[0], 0), on_a_shared_core(ms, crowded[1], 1)
    latency = figure(compare([old], [new], *GATE, status=status)[0])
    assert latency["change"] == pytest.approx(fastest_tenth(new, shared) / fastest_tenth(old, shared) - 1)
    assert 1.03 < (1 + latency["change"]) / (1 + latency["interval"]["low"]) < 1.05 and latency["drift"] == 0.03


@sanitize
def test_such_rounds_of_several_runs_give_scipys_interval(nndyno, tmp_path):
    figures = {"old": [], "new": []}
    for minute in range(6):
        side, ms = ("new", 1.05) if minute % 2 else ("old", 1)
        run = on_a_shared_core(ms, minute // 2, minute)
        figures[side].append(fastest_tenth(run, 5000))
        write(tmp_path / side / f"{minute}.json", run, minute=minute)
    [result] = nndyno.results("compare", "old", "new", *GATE, status=1)
    low, high = welch(figures["old"], figures["new"], 0.95)
    assert figure(result)["interval"] == pytest.approx({"low": low - 1, "high": high - 1})


@sanitize
def test_a_few_fast_rounds_do_not_hide_many_slow_ones(compare):
    [result] = compare([on_a_shared_core(1, 1, 0)], [on_a_shared_core(1, 1, 1, slowed=7)], status=0)
    assert figure(result)["change"] == pytest.approx(0.5, abs=0.05)


@sanitize
def test_a_model_that_follows_little_of_the_yardsticks_change_is_not_called_worse(compare):
    [result] = compare([on_a_shared_core(1, 5, 0)], [on_a_shared_core(1, 0, 1)])
    assert figure(result)["interval"]["low"] < 0 < figure(result)["interval"]["high"]


@sanitize
@pytest.mark.parametrize(
    "old", [timed(), with_yardstick(1, build="2"), with_yardstick(1, threads=2), with_yardstick(1, busy=0.1)]
)
def test_a_yardstick_that_cannot_speak_for_both_sides_excuses_nothing(compare, old):
    [result] = compare([old], [with_yardstick(1, 1.5)], *GATE, status=1)
    assert (figure(result)["change"], figure(result)["drift"]) == pytest.approx((0.5, 0.05))


@sanitize
def test_what_else_differed_is_named(nndyno, tmp_path):
    runtime = {"name": "litert", "version": "2.0", "threads": 4}
    changed = timed(target="litert:xnnpack,threads=4", runtime=runtime, model={"source": "net", "sha256": "b" * 64})
    old = write(tmp_path / "old.json", timed())
    new = write(tmp_path / "new.json", changed, cpu="Slow CPU", settings={"pause_ns": "5"})
    [result] = nndyno.results("compare", old, new)
    assert {each["what"]: (each["old"], each["new"]) for each in result["change"]["differences"]} == {
        "CPU": ("Fast CPU", "Slow CPU"),
        "model hash": ("a" * 12, "b" * 12),
        "runtime version": ("1.0", "2.0"),
        "setting pause_ns": ("(none)", "5"),
        "target": ("litert:xnnpack", "litert:xnnpack,threads=4"),
        "threads": ("1", "4"),
    }
    assert "| CPU | Fast CPU | Slow CPU |" in nndyno("compare", old, new, "--markdown", "-").stdout
    elsewhere = write(tmp_path / "elsewhere.json", changed)
    assert warning_codes(nndyno.document("compare", old, new, elsewhere)) == ["mixed_runs"]


@sanitize
def test_each_commands_results_match_only_its_own(nndyno, tmp_path):
    for side, top_1 in {"old": 0.9, "new": 0.5}.items():
        write(tmp_path / side / "bench.json", timed())
        write(tmp_path / side / "suite.json", timed(metrics={"top_1": top_1}, test={"inputs": 200}), command="suite")
    results = nndyno.results("compare", "old", "new", "--fail-if-less-accurate", "1%", status=1)
    assert {each["name"]: each["status"] for each in results} == {"net (bench)": "ok", "net (suite)": "failed"}
    assert "from bench and the new from suite" in nndyno.refusal("compare", "old/bench.json", "new/suite.json")


@sanitize
def test_a_limit_that_can_judge_nothing_does_not_pass(nndyno, tmp_path):
    lone = write(tmp_path / "lone.json", timed(spread=[1]))
    assert "needs 3 processes" in nndyno.refusal("compare", lone, lone, *GATE)
    assert "results of eval" in nndyno.refusal("compare", lone, lone, "--fail-if-less-accurate", "1%")
    some = write(tmp_path / "some.json", timed(spread=[1]), timed("other"))
    document = nndyno.document("compare", some, some, *GATE, status=1)
    assert warning_codes(document) == ["not_judged"]
    assert [each["status"] for each in document["results"]] == ["failed", "ok"]


@sanitize
def test_wrong_usage_is_refused_and_no_result_is_written_over(nndyno, tmp_path):
    old = write(tmp_path / "old.json", timed())
    (tmp_path / "empty").mkdir()
    assert "an old result and a new one" in nndyno.refusal("compare", old)
    assert "named twice" in nndyno.refusal("compare", old, old, "old.json")
    assert "empty holds no .json file" in nndyno.refusal("compare", old, "empty")
    assert "would overwrite" in nndyno.refusal("compare", tmp_path, tmp_path, "--json", "old.json")


@sanitize
def test_the_markdown_of_a_thousand_regressions_fits_in_a_comment_and_leads_with_the_verdict(nndyno, tmp_path):
    names = [f"{i}_{'long_' * 30}" for i in range(1000)]
    old = write(tmp_path / "old.json", *map(timed, names))
    new = write(tmp_path / "new.json", *(timed(name, 2) for name in names[:900]))
    text = nndyno("compare", old, new, *GATE, "--markdown", "-", status=1).stdout
    assert text.startswith("failed: 1000 of 1000 results regressed\n")
    assert len(text) < 65536


def test_real_runs_are_compared(nndyno, any_model):
    for name, options in {"old": [], "new": ["allocate=40"], "dead": ["fault=abort", "in=load"]}.items():
        target = fake("sleep=100us" if name == "old" else "sleep=20ms", *options)
        nndyno("bench", any_model, "--on", target, "--iterations", 10, "--json", f"{name}.json", status=None)
    [result] = nndyno.results("compare", "old.json", "new.json", "--fail-if-more-memory", "10%", status=1)
    assert [figure(result, of)["verdict"] for of in ("latency", "memory")] == ["worse", "worse"]
    [result] = nndyno.results("compare", "old.json", "dead.json", status=1)
    assert result["change"]["fate"] == "broke"


def test_accuracy_is_compared_image_by_image(nndyno, tmp_path):
    colours = [RED] * 30 + [GREEN] * 22 + [BLUE] * 8
    for i, colour in enumerate(colours):
        vision.plain(tmp_path / f"images/{colour.index(255)}/{i}.png", colour)
    for name, classes in {"old": (0, 1, 2), "new": (0, 1, 0)}.items():
        model = vision.by_colour(tmp_path / "net.onnx", classes)
        nndyno("eval", model, "--task", "classify", "--images", "images", "--json", f"{name}.json")
    gate = ("--fail-if-less-accurate", "1%")
    [result] = nndyno.results("compare", "old.json", "new.json", *gate, status=1)
    accuracy = figure(result, "accuracy")
    gained, lost = 1 / 62, 9 / 62  # Bonett and Price add one to each
    high = gained - lost + stats.norm.ppf(0.975) * np.sqrt((gained + lost - (gained - lost) ** 2) / 62)
    assert (accuracy["change"], accuracy["interval"]["high"]) == pytest.approx((-8 / 60, high))
    assert accuracy["paired"]
    assert figure(nndyno.results("compare", "new.json", "new.json", *gate)[0], "accuracy")["verdict"] == "same"

    (tmp_path / "images/0/0.png").rename(tmp_path / "images/0/other.png")
    nndyno("eval", model, "--task", "classify", "--images", "images", "--json", "other.json")
    assert not figure(nndyno.results("compare", "old.json", "other.json")[0], "accuracy")["paired"]

    (tmp_path / "images/0/other.png").write_text("broken")
    nndyno("eval", model, "--task", "classify", "--images", "images", "--json", "part.json")
    assert warning_codes(nndyno.results("compare", "new.json", "part.json")[0]) == ["left_out"]
    assert "could not be read (1)" in nndyno.results("compare", "new.json", "part.json", *gate, status=1)[0]["reason"]


@sanitize
def test_google_benchmarks_json_has_a_repetition_for_each_process(nndyno, tmp_path):
    result = timed(costs={"load_ns": 1, "compile_ns": 1, "cpu_ns": 2e6})
    write(tmp_path / "r.json", result, failed("dead"), failed("other", "skipped"))
    exported = json.loads(nndyno("report", "r.json", "--google-benchmark", "-").stdout)
    *runs, mean, median, deviation, dead = exported["benchmarks"]
    times = [1e6 * factor for factor in SPREAD]
    assert exported["context"]["json_schema_version"] == 1
    assert runs[1] == {
        "name": "net/litert:xnnpack/local",
        "family_index": 0,
        "per_family_instance_index": 0,
        "run_name": "net/litert:xnnpack/local",
        "run_type": "iteration",
        "repetitions": 5,
        "repetition_index": 1,
        "threads": 1,
        "iterations": 10,
        "real_time": pytest.approx(times[1]),
        "cpu_time": pytest.approx(2 * times[1]),
        "time_unit": "ns",
    }
    assert {each["name"].split("_")[-1]: each["real_time"] for each in (mean, median, deviation)} == pytest.approx(
        {"mean": statistics.mean(times), "median": statistics.median(times), "stddev": statistics.stdev(times)}
    )
    assert (dead["error_occurred"], dead["error_message"]) == (True, "it went wrong")
