"""What a GPU does to the figures, planted in the fake adapter."""

import pytest

from tests.e2e.harness import fake, warning_codes

BRIEF = ("--iterations", 6, "--processes", 3, "--warmup", 0)
CPU = fake("sleep=10ms")
GPU = fake("says=own_memory", "read_time=60ms")  # whose run takes no time


def test_the_verdict_and_the_answer_go_by_the_total(nndyno, any_model):
    run = ("bench", any_model, "--on", CPU, "--on", GPU, *BRIEF)
    assert nndyno.results(*run)[1]["comparison"]["ratio"] > 1
    printed = nndyno(*run, "--fail-if-slower", "10%", "--details", status=1).stdout
    assert "  total  " in printed
    assert "lowest total: net on fake:cpu,sleep=10ms" in nndyno(*run, "--details").stdout


def test_compare_counts_the_copies(nndyno, any_model):
    for name, read in {"old": "0ms", "new": "60ms"}.items():
        target = fake("says=own_memory", "sleep=5ms", f"read_time={read}")
        nndyno("bench", any_model, "--on", target, *BRIEF, "--json", f"{name}.json")
    (result,) = nndyno.results("compare", "old.json", "new.json", "--fail-if-slower", "10%", status=1)
    assert result["change"]["figures"][0]["new"] >= 65e6


def test_without_a_total_a_bound_on_time_cannot_be_kept(nndyno, any_model):
    run = ("bench", any_model, "--on", GPU, "--max-latency", "30ms", *BRIEF)
    assert nndyno.results(*run, status=1)[0]["limits"][0]["ruling"] == "broken"
    (result,) = nndyno.results(*run, "--concurrency", 1, status=1)
    assert result["limits"][0]["ruling"] == "cannot_tell" and "uncounted_copies" in warning_codes(result)


def test_no_timed_load_is_the_one_that_starts_the_gpu(nndyno, any_model, tmp_path):
    first, second = (fake("driver=starts", f"tag={tag}", accelerator="gpu") for tag in "ab")
    nndyno("bench", any_model, "--on", first, "--on", second, *BRIEF)
    assert (tmp_path / "starts").read_text() == ".", "each of the three launches would start it anew"


def test_profile_gives_no_shares_of_launches(nndyno, any_model):
    (result,) = nndyno.results("profile", any_model, "--on", fake("says=profiles_launches"), status=3)
    assert "cannot give the GPU's own time" in result["reason"] and not result.get("profile")


def test_profile_sees_an_operator_that_is_shorter_than_the_clocks_step(nndyno, any_model):
    (result,) = nndyno.results("profile", any_model, "--on", fake("tick=4"), "--iterations", 40)
    assert [each["median_ns"] for each in result["profile"]["operators"]] == pytest.approx([1e6, 0.25e6])
