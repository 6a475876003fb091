"""generate and eval --task lm, on the model in tests/adapters/talker.cpp, whose timings and faults are planted."""

import csv
import json
import math

import numpy as np
import pytest

from tests.e2e.harness import BUILD, warning_codes

pytestmark = pytest.mark.sanitize

ONE_PROCESS = ("--processes", 1)
SMALL = ("--prompt-tokens", 6, "--new-tokens", 5)
BRIEF = ("--iterations", 3, "--processes", 3, "--warmup", 1)


def talker(*options):
    return "--on", ",".join(["talker", *options, f"adapter={BUILD / 'tests/adapter-talker.so'}"])


@pytest.fixture
def generate(nndyno, tmp_path):
    (tmp_path / "net.talk").write_text("any")
    return lambda *flags, status=0: nndyno.results("generate", "net.talk", *flags, status=status)


def runs_in(log):
    """The first position, how many tokens were computed, and the tokens."""
    rows = [list(map(int, line.split())) for line in log.read_text().splitlines()]
    return [(row[0], row[1], row[2:]) for row in rows]


def continuation(prompt, count, depth=0):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append((5 * tokens[-1] + depth + len(tokens) - 1) % 97)
    return tokens[len(prompt) :]


def test_each_figure_has_an_interval_and_a_slower_target_its_verdicts(generate):
    first, second = generate(*talker("sleep=200us"), *talker("sleep=8ms"), *SMALL, "--iterations", 5, "--warmup", 1)
    generation = second["generation"]
    assert generation["first_token_ns"] >= 48e6 > first["generation"]["first_token_ns"]
    assert generation["prefill_tokens_per_s"] == pytest.approx(6e9 / generation["first_token_ns"])
    assert generation["decode_tokens_per_s"] == pytest.approx(1e9 / second["latency"]["median_ns"])
    assert second["latency"]["min_ns"] >= 8e6 and second["latency"]["count"] == 5 * 4
    for key in ("first_token_ns", "prefill_tokens_per_s", "decode_tokens_per_s", "load_time_ns", "peak_memory_bytes"):
        assert generation["intervals"][key]["low"] <= generation[key] <= generation["intervals"][key]["high"]
    assert second["comparison"]["verdict"] == generation["first_token_comparison"]["verdict"] == "slower"


def test_a_slow_start_is_warmed_away(generate):
    (result,) = generate(*talker("cooling=30"), *SMALL, "--iterations", 1)
    assert result["processes"][0]["warmup_runs"] >= 25  # five of the 30 runs are between generations
    assert result["latency"]["median_ns"] < 5e6


def test_so_is_a_cost_that_comes_once_at_position_64(generate):
    (result,) = generate(*talker("once=64"), "--prompt-tokens", 6, "--new-tokens", 70, "--iterations", 1)
    assert result["latency"]["max_ns"] < 1e9
    assert set(result["generation"]["intervals"]) == set() and "gap_p90_ns" in result["generation"]


def test_a_sweeps_answer_has_both_its_ends(nndyno, tmp_path):
    (tmp_path / "net.talk").write_text("any")
    flags = (*talker("per_position=100us"), *SMALL, "--iterations", 2, *ONE_PROCESS, "--warmup", 0)
    screen = nndyno("generate", "net.talk", *flags, "--depth", "0,100").screen
    assert "highest rate: net [depth=0]" in screen and "lowest rate: net [depth=100]" in screen


def test_a_sweep_gives_the_same_forwards_and_backwards(generate):
    flags = (*talker("per_position=100us"), *SMALL, "--iterations", 2, *ONE_PROCESS, "--warmup", 0)
    forwards, backwards = (generate(*flags, *sweep) for sweep in (("--depth", "0,100"), ("--sweep", "depth=100,0")))
    for results in (forwards, backwards[::-1]):
        assert [result["name"] for result in results] == ["net [depth=0]", "net [depth=100]"]
        assert results[0]["latency"]["min_ns"] < 10e6 < results[1]["latency"]["min_ns"]
        for result, depth in zip(results, (0, 100), strict=True):
            generation = result["generation"]
            assert generation["prompt"] == forwards[0]["generation"]["prompt"]
            assert generation["tokens"] == continuation(generation["prompt"], 5, depth)
            assert result["comparison"] is None


def test_tokens_are_varied_seeded_and_the_same_for_each_target(generate, tmp_path):
    logs = [tmp_path / name for name in "abc"]
    flags = ("--depth", 200, "--prompt-tokens", 50, "--new-tokens", 40, "--iterations", 1, "--warmup", 0)
    own = generate(*talker(f"log={logs[0]}"), *talker(f"log={logs[1]}", "shift=1"), *flags)
    generate(*talker(f"log={logs[2]}"), *flags, "--seed", 1)
    first, second, reseeded = ([token for run in runs_in(log) for token in run[2]][:289] for log in logs)
    assert first == second != reseeded
    assert len(set(first[:200])) > 70 and len(set(first[200:250])) > 30 and len(set(first[250:])) > 25
    assert own[0]["generation"]["tokens"] == continuation(first[200:250], 40, 200) != own[1]["generation"]["tokens"]


def test_the_prompt_is_as_long_as_asked(generate, tmp_path):
    log = tmp_path / "log"
    results = generate(
        *talker(f"log={log}"), "--prompt-tokens", "1,127,128,129", "--new-tokens", 1, "--iterations", 1, "--warmup", 0
    )
    assert sorted(len(run[2]) for run in runs_in(log)) == [1, 127, 128, 129]
    assert [result["generation"]["prompt_tokens"] for result in results] == [1, 127, 128, 129]
    assert not any("decode_tokens_per_s" in result["generation"] for result in results)


def test_one_stall_leaves_the_median_and_its_position_is_named(generate):
    (result,) = generate(*talker("stall=4"), *SMALL, "--iterations", 3, *ONE_PROCESS, "--warmup", 0)
    assert result["generation"]["worst_position"] == 8  # the prompt holds 0 to 5
    assert result["latency"]["max_ns"] >= 1e9
    assert result["generation"]["decode_tokens_per_s"] > 100
    assert max(result["generation"]["gaps_ns"]) < 0.5e9


def test_a_comparison_across_two_capacities_says_so(generate, nndyno):
    flags = (*SMALL, *BRIEF)
    small, large, same = generate(*talker("capacity=256"), *talker("capacity=4096"), *talker("capacity=256"), *flags)
    assert (small["generation"]["capacity"], large["generation"]["capacity"]) == (256, 4096)
    assert "mixed_capacity" in warning_codes(large) and "mixed_capacity" not in warning_codes(same)
    for name, capacity in (("old", 20), ("new", 40)):
        nndyno("generate", "net.talk", *talker(), *flags, "--capacity", capacity, "--json", f"{name}.json")
    (result,) = nndyno.results("compare", "old.json", "new.json")
    assert {"what": "capacity", "old": "20", "new": "40"} in result["change"]["differences"]


@pytest.mark.parametrize("depth", [0, 10])
def test_a_prefix_cache_spares_no_prefill(generate, tmp_path, depth):
    log = tmp_path / "log"
    generate(
        *talker("remember", f"log={log}"), *SMALL, "--depth", depth, "--iterations", 5, *ONE_PROCESS, "--warmup", 0
    )
    assert [run[:2] for run in runs_in(log) if len(run[2]) == 6] == [(depth, 6)] * 6  # the last is not timed


@pytest.mark.parametrize(("fault", "words"), [("mute", "no logits"), ("empty", "no logits"), ("nan", "NaN")])
@pytest.mark.parametrize("run", [1, 9])
def test_no_logits_is_a_failure_with_no_figure(generate, nndyno, tmp_path, fault, words, run):
    faulty = talker(f"fault={fault}", f"at={run}")
    good, bad = generate(*talker(), *faulty, *SMALL, "--iterations", 3, *ONE_PROCESS, "--warmup", 0, status=3)
    assert (good["status"], bad["status"]) == ("ok", "failed") and words in bad["reason"]
    assert "generation" not in bad and bad["latency"] is None and bad["comparison"] is None
    np.save(tmp_path / "ids.npy", np.arange(90))
    bad, good = nndyno.results(
        "eval", "net.talk", *faulty, *talker(), "--task", "lm", "--input", "ids.npy", "--window", 5, status=3
    )
    assert words in bad["reason"] and bad["metrics"] is None
    assert set(good["metrics"]) == {"perplexity", "tokens"}  # half a comparison is none


def test_it_says_where_two_targets_part_and_writes_each_format(generate, nndyno, tmp_path):
    files = ("--json", "a.json", "--csv", "a.csv", "--html", "a.html", "--minibench-json", "mini.json")
    text = nndyno("generate", "net.talk", *talker("from=8"), "--sweep", "shift=0,1", *SMALL, *BRIEF, *files).stdout
    first, second = (result["generation"] for result in json.loads((tmp_path / "a.json").read_text())["results"])
    assert second["shared_tokens"] == 3 and second["tokens"][3] == (first["tokens"][3] + 1) % 97
    assert "at new token 4" in text and "at new token 4" in (tmp_path / "a.html").read_text()
    row = list(csv.DictReader((tmp_path / "a.csv").open()))[1]
    assert (float(row["decode_tokens_per_s"]), row["sweep.shift"]) == (second["decode_tokens_per_s"], "1")
    assert float(row["first_token_ns_high"]) == second["intervals"]["first_token_ns"]["high"]
    metrics = {entry["metric"]: entry["actualValue"] for entry in json.loads((tmp_path / "mini.json").read_text())}
    assert metrics["token_per_sec"] == second["decode_tokens_per_s"]
    assert {"generate_time(ms)", "llm_model_load_time(ms)", "load_status"} < set(metrics)


def test_compare_gates_the_gaps_and_the_first_token(generate, nndyno):
    for name, sleep in (("old", "1ms"), ("new", "15ms")):
        nndyno(
            "generate",
            "net.talk",
            *talker(f"sleep={sleep}"),
            *SMALL,
            "--iterations",
            5,
            "--warmup",
            0,
            "--json",
            f"{name}.json",
        )
    (result,) = nndyno.results("compare", "old.json", "new.json", "--fail-if-slower", "3%", "--drift", "5%", status=1)
    assert "latency is worse" in result["reason"] and "first_token_ns is worse" in result["reason"]


def test_energy_is_of_whole_generations_and_leaves_out_the_depth(generate, nndyno, tmp_path):
    zone = tmp_path / "sys/class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    for name, value in {"name": "package-0", "energy_uj": 0, "max_energy_range_uj": 10**12}.items():
        (zone / name).write_text(str(value))
    nndyno.env["NNDYNO_SYSFS"] = str(tmp_path / "sys")
    target = talker("sleep=2ms", f"energy={zone / 'energy_uj'}")
    (result,) = generate(*target, *SMALL, "--depth", 20, "--energy", "--duration", "1ms", *ONE_PROCESS)
    assert result["energy"]["joules_per_run"] == pytest.approx((6 + 4) * 0.001 / 5)


def test_scores_follow_from_the_logits(generate, nndyno, tmp_path):
    """The text is what the first model foresees, and the second foresees another token from position 3 on."""
    window = [7, *continuation([7], 9)]
    np.save(tmp_path / "ids.npy", np.array(window * 3 + [1]))
    flags = ("--task", "lm", "--input", "ids.npy", "--window", 10)
    first, second = nndyno.results("eval", "net.talk", *talker(), *talker("shift=1", "from=3"), *flags)
    total = math.e**2 + 96
    assert first["metrics"] == pytest.approx({"perplexity": total / math.e**2, "tokens": 27})
    assert second["metrics"]["agreement"] == pytest.approx(1 / 3)
    assert second["metrics"]["kl"] == pytest.approx(2 / 3 * 2 * (math.e**2 - 1) / total)
    assert second["metrics"]["perplexity_ratio"] == pytest.approx(math.exp(2 * 2 / 3))
    assert (
        "worse: the perplexity"
        in nndyno("eval", "net.talk", *talker(), *talker("shift=1"), *flags, "--csv", "a.csv").stdout
    )
    assert float(next(csv.DictReader((tmp_path / "a.csv").open()))["perplexity"]) == first["metrics"]["perplexity"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("generate --prompt a --prompt-tokens 4", "only one of"),
        ("generate --prompt-tokens 0", "from 1 to"),
        ("generate --new-tokens 0", "from 1 to"),
        ("generate --depth 1,1", "twice"),
        ("generate --depth 1 --sweep depth=2,3", "sets that too"),
        ("generate --sweep concurrency=1,2", "depth or prompt-tokens"),
        ("generate --capacity 191", "need 192"),
        ("generate --prompt-ids floats.npy", "list of integers"),
        ("generate --prompt-ids masked.npy", "no token id"),
        ("eval --task lm", "one --input"),
        ("eval --task lm --input one.npy", "fewer than 2 tokens"),
        ("eval --task lm --input one.npy --max-drop 1%", "needs a second model"),
        ("eval --task lm --input one.npy --max-error 1%", "--max-error needs --task agree"),
        ("eval --task agree --input one.npy --window 4", "needs --task lm"),
    ],
)
def test_bad_flags_are_refused(generate, nndyno, tmp_path, flags, words):
    for name, array in {"floats": [1.5], "masked": [1, -100], "one": [1]}.items():
        np.save(tmp_path / f"{name}.npy", np.array(array))
    command, *rest = flags.split()
    assert words in nndyno.refusal(command, "net.talk", *talker(), *rest)
