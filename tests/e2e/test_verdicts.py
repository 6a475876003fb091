"""The judge, and the doubts that void a verdict."""

import json
import re
import shutil

import numpy as np
import pytest
from scipy import stats

from tests.e2e.harness import ONCE, ROOT, fake, warning_codes
from tests.e2e.repository import Repository
from tests.e2e.test_gate import AGAINST, BRIEF, LAX, run_action
from tests.models import onnx, sabotage, text, tflite, vision

COLOURS = (vision.RED, vision.GREEN, vision.BLUE)
CLASSIFY = ("--task", "classify", "--images", "val")


def rulings(result):
    return [(each["figure"], each["ruling"], each.get("doubt")) for each in result["limits"]]


def shape_of(result):
    return result["inputs"][0]["shape"]


@pytest.fixture
def val(tmp_path):
    """Twenty-four images that differ, of which one is blue."""
    for i, colour in enumerate([0, 1] * 11 + [0, 2]):
        vision.plain(tmp_path / f"val/{colour}/{i}.png", tuple(max(level, i) for level in COLOURS[colour]))
    vision.by_colour(tmp_path / "good.onnx")
    vision.by_colour(tmp_path / "blind.onnx", classes=(0, 1, 0))


def test_any_figure_can_be_limited(nndyno, any_model):
    size = any_model.stat().st_size
    run = ("bench", any_model, *BRIEF, "--on", fake("sleep=1ms"))
    [result] = nndyno.results(*run, "--limit", f"size_bytes<={size}B", "--limit", " MIN_NS >= 1ms")
    assert [each["value"] for each in result["limits"]] == [size, result["latency"]["min_ns"]]
    [result] = nndyno.results(*run, "--limit", f"size_bytes<={size - 1}B", "--limit", "p99_ns<=1m", status=1)
    assert rulings(result) == [("size_bytes", "broken", None), ("p99_ns", "cannot_tell", None)]
    for bound, cause in [
        ("top_1>=1%", "does not measure top_1"),
        ("p99ns<=1ms", "p99_ns"),
        ("median_ns", "in quotes"),
        ("median_ns<=5", "5"),
        ("low_ns<=5ms", "low_ns"),
        ("joules_per_run<=1", "needs --energy"),
    ]:
        assert cause in nndyno.refusal(*run, "--limit", bound)


def test_a_bound_on_quality_is_the_same_in_eval_compare_and_tune(nndyno, tmp_path):
    text.tokenizer(tmp_path)
    models = [text.encoder(tmp_path / f"{name}.onnx", noise=noise) for name, noise in (("a", 0), ("b", 1))]
    (tmp_path / "s.txt").write_text("\n".join(text.sentences(40)))
    run = (*models, "--task", "embed", "--input", "s.txt")
    overlap = nndyno.results("eval", *run)[1]["metrics"]["neighbour_overlap"]
    nndyno("eval", *run, "--json", "r.json")
    shutil.copy(tmp_path / "r.json", tmp_path / "old.json")
    for step, ruling in ((-0.1, "kept"), (0.1, "broken")):
        bound = ("--limit", f"neighbour_overlap>={100 * overlap + step}%")
        for command in (("eval", *run), ("compare", "old.json", "r.json")):
            second = nndyno.results(*command, *bound, status=int(ruling == "broken"))[1]
            assert rulings(second) == [("neighbour_overlap", ruling, None)]
    tuned = nndyno.results("tune", *run, *bound, "--threads", 1, "--on", "onnxruntime,optimization=all,denormals=true")
    assert {each["limits"][0]["ruling"] for each in tuned if each["name"] == "b"} == {"broken"}


def test_a_limit_on_quality_says_how_many_samples_would_settle_it(nndyno, val):
    [result] = nndyno.results("eval", "good.onnx", *CLASSIFY, "--min-accuracy", "99%")
    # With every answer right, Wilson's interval begins at n / (n + z²).
    needed = stats.norm.ppf(0.975) ** 2 * 0.99 / 0.01
    assert needed <= result["limits"][0]["samples_to_settle"] <= 1.06 * needed

    page = nndyno("eval", "good.onnx", "blind.onnx", *CLASSIFY, "--max-drop", "1%", status=1).stdout
    answer = page.split("\n\n")[0]
    assert re.search(r"4.17 points \(95% interval .* 24 samples do not settle that, and about \d+ would", answer)
    assert "no difference shown" not in answer
    page = nndyno("eval", "good.onnx", "blind.onnx", *CLASSIFY, "--max-drop", "5%").stdout
    assert "within the 5 of --max-drop, but 24 samples do not settle that" in page


def test_the_samples_that_would_settle_a_mean_allow_for_a_smaller_t(nndyno, tmp_path):
    models = [onnx.dense(tmp_path / f"{seed}.onnx", seed=seed) for seed in (0, 1)]
    np.save(tmp_path / "x.npy", np.float32(np.random.default_rng(0).normal(size=(5, 1, 64))))
    run = ("eval", *models, "--task", "agree", "--input", "x.npy", "--max-error")
    [check] = nndyno.results(*run, "1000%")[1]["limits"]
    reach = check["interval"]["high"] - check["value"]
    deviation = reach * 5**0.5 / stats.t.ppf(0.975, 4)
    needed = next(n for n in range(5, 999) if stats.t.ppf(0.975, n - 1) * deviation / n**0.5 < reach / 4)
    [check] = nndyno.results(*run, f"{100 * (check['value'] + reach / 4)}%")[1]["limits"]
    assert needed <= check["samples_to_settle"] <= 1.06 * needed


ONE_TARGET = ("--threads", 1, "--on", "onnxruntime,optimization=all,denormals=true")


def test_a_figure_on_its_very_bound_is_open(nndyno, val):
    page = nndyno("tune", "good.onnx", *CLASSIFY, *ONE_TARGET, "--min-accuracy", "100%", status=1).stdout
    assert page.startswith("cannot tell what to ship") and "too near it for any number of samples" in page


def test_tune_ships_no_named_model_whose_limit_is_open(nndyno, val):
    run = ("tune", "good.onnx", "blind.onnx", *CLASSIFY, "--on", "onnxruntime", "--threads", 1)
    for limit, ruling in (("5%", "cannot_tell"), ("30%", "kept")):  # it loses 1 of 24
        results = nndyno.document(*run, "--max-drop", limit, status=None)["results"]
        judged = {(each["name"], *rulings(each)) for each in results if each.get("limits")}
        assert judged - {("good", ("top_1", "kept", None))} == {("blind", ("top_1", ruling, None))}


def test_tune_says_why_it_passes_over_a_faster_model(nndyno, val, tmp_path):
    sabotage.with_ballast(tmp_path / "good.onnx", 256, 16)
    run = ("tune", "good.onnx", "blind.onnx", *CLASSIFY, *ONE_TARGET, "--max-drop")
    page = nndyno(*run, "1%").stdout
    assert re.match(
        r"Ship good(?s:.*)\nblind .* is ahead of it, but the drop in top_1 is 4.17 points .* not settle", page
    )
    page = nndyno(*run, "5%", status=1).stdout
    assert page.startswith("cannot tell what to ship: blind") and re.search(r"\ngood .* within limits\n", page)


def test_tune_ships_another_model_on_one_repeated_sample_only_if_it_agrees_to_rounding(nndyno, tmp_path):
    text.tokenizer(tmp_path)
    (tmp_path / "s.txt").write_text("\n".join(text.sentences(1) * 9))
    for noise, ruling in ((0, "kept"), (0.01, "cannot_tell")):
        models = text.encoder(tmp_path / "a.onnx"), text.encoder(tmp_path / "b.onnx", noise=noise)
        found = nndyno.document("tune", *models, "--input", "s.txt", *ONE_TARGET, "--max-error", "50%", status=None)
        assert [rulings(each) for each in found["results"] if each["name"] == "b"] == [
            [("relative_error", ruling, None)]
        ]


def test_two_models_that_only_guess_pass_nothing(nndyno, tmp_path):
    for i in range(60):
        vision.plain(tmp_path / f"val/{i % 3}/{i}.png", vision.RED)
    models = [vision.by_colour(tmp_path / f"{name}.onnx") for name in "ab"]
    done = nndyno("eval", *models, *CLASSIFY, "--max-drop", "1%", status=1)
    assert done.stdout.startswith("cannot tell")


def test_a_void_verdict_reads_cannot_tell_everywhere(nndyno, any_model, tmp_path):
    run = ("bench", any_model, *BRIEF, "--on", fake("sleep=2ms"), "--on", fake("says=software"))
    page = nndyno(*run, "--json", "r.json", "--html", "r.html").stdout
    assert re.match(r"cannot tell: .* is software", page)
    assert "lowest median" not in page
    assert "cannot tell" in (tmp_path / "r.html").read_text().split("<script")[0]
    comparison = json.loads((tmp_path / "r.json").read_text())["results"][1]["comparison"]
    assert (comparison["verdict"], "is software" in comparison["cannot_tell"]) == ("inconclusive", True)
    for limit in (LAX, ("--max-latency", "1m")):
        assert nndyno(*run, *limit, status=1).stdout.startswith("cannot tell")
        assert rulings(nndyno.results(*run, *limit, status=1)[1])[0][1:] == ("cannot_tell", "software_device")


def test_a_guess_that_both_sides_share_voids_only_a_bound(nndyno, tmp_path):
    models = [onnx.identity(tmp_path / f"{name}.onnx", np.float32, ["batch", "length"]) for name in "ab"]
    second = nndyno.results("bench", *models, *BRIEF, *LAX)[1]
    assert "default_shape" in warning_codes(second)
    assert "cannot_tell" not in second["comparison"]
    [result] = nndyno.results("bench", models[0], *ONCE, "--max-latency", "1m", status=1)
    assert rulings(result) == [("latency_ns", "cannot_tell", "default_shape")]
    nndyno("bench", models[0], *ONCE, "--max-latency", "1m", "--dim", "length=8")


def test_the_table_in_the_manual_names_the_doubts_that_void():
    table = (ROOT / "src/nndyno/result/doubts.cpp").read_text()
    voiding = set(re.findall(r"case (\w+):", table[: table.rindex("return {.")]))
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("verdicts", "eval"))
    assert {code for code in voiding if f"`{code}`" not in manual} == set()


@pytest.mark.parametrize("order", [1, -1])
def test_an_open_size_is_the_one_that_the_other_model_fixes(nndyno, tmp_path, order):
    shapes = {"fixed": [2, 32, 4], "open": ["batch", None, 4]}
    models = [onnx.identity(tmp_path / f"{name}.onnx", np.float32, shape) for name, shape in shapes.items()][::order]
    results = nndyno.results("bench", *models, *ONCE)
    assert [(shape_of(each), each["warnings"]) for each in results] == [([2, 32, 4], [])] * 2

    shapes = {"fixed": [1, 40, 40, 3], "open": [1, None, None, 3]}
    models = [onnx.identity(tmp_path / f"{name}.onnx", np.float32, shape) for name, shape in shapes.items()][::order]
    vision.plain(tmp_path / "images/a.png", vision.RED)
    for command in (("bench", *ONCE), ("eval", "--task", "agree")):
        assert [shape_of(each) for each in nndyno.results(*command, *models, "--input", "images")] == [
            [1, 40, 40, 3]
        ] * 2


def test_unlike_batches_or_stored_sizes_get_no_verdict(nndyno, tmp_path):
    models = [onnx.dense(tmp_path / f"{batch}.onnx", batch=batch) for batch in (8, 1)]
    assert "batch of 1" in nndyno.results("bench", *models, *BRIEF)[1]["comparison"]["cannot_tell"]
    model = onnx.identity(tmp_path / "net.onnx", np.float32, [1, "length"])
    for length in (1000, 10):
        nndyno("bench", model, *BRIEF, "--dim", f"length={length}", "--json", f"{length}.json")
    assert nndyno("compare", "1000.json", "10.json").stdout.startswith("cannot tell")
    assert rulings(nndyno.results("compare", "1000.json", "10.json", *LAX, status=1)[0])[0][2] == "unlike_work"


@pytest.mark.parametrize("order", [1, -1])
def test_each_model_has_its_own_tokeniser_or_else_the_others(nndyno, tmp_path, order):
    for name in ("json", "vocab", "none"):
        (tmp_path / name).mkdir()
        text.encoder(tmp_path / name / "net.onnx")
    text.tokenizer(tmp_path / "json")
    (tmp_path / "vocab/vocab.txt").write_text("\n".join(text.VOCABULARY))
    (tmp_path / "s.txt").write_text("the cat")
    for other, file in (("vocab", "vocab/vocab.txt"), ("none", "json/tokenizer.json")):
        models = ["json/net.onnx", f"{other}/net.onnx"][::order]
        for command in (("bench", *ONCE), ("eval", "--task", "agree")):
            results = nndyno.results(*command, *models, "--input", "s.txt")[::order]
            assert [each["samples"]["preparation"].split()[-1] for each in results] == ["json/tokenizer.json", file]


def test_the_peak_is_that_of_the_highest_process(nndyno, any_model):
    run = ("bench", any_model, "--iterations", 5, "--processes", 5, "--on", fake("scratches=10/10/80/10/10"))
    [result] = nndyno.results(*run, "--max-memory", "50MB", status=1)
    peaks = [each["memory"]["peak_bytes"] for each in result["processes"]]
    assert np.median(peaks) < 50e6 < max(peaks) == result["limits"][0]["value"]


def test_the_gate_does_not_pass_on_an_old_version_that_was_killed(nndyno, any_model):
    Repository(nndyno).commit()
    onnx.dense(any_model)
    run = ("bench", any_model, *AGAINST, *LAX, *BRIEF, "--on")
    assert nndyno(*run, fake("fault=kill", "only=revisions"), status=1).stdout.startswith("cannot tell against main")
    assert nndyno(*run, fake("fault=abort", "only=revisions")).stdout.startswith("passed")


@pytest.mark.parametrize("named", [False, True])
def test_a_changed_tokeniser_is_a_change(nndyno, tmp_path, named):
    folder = tmp_path / "words" if named else tmp_path
    folder.mkdir(exist_ok=True)
    text.encoder(tmp_path / "net.onnx")
    text.tokenizer(folder)
    (tmp_path / "s.txt").write_text("the cat")
    Repository(nndyno).commit()
    run = ("bench", "net.onnx", *AGAINST, *LAX, *BRIEF, "--input", "s.txt", *(("--tokenizer", folder) if named else ()))
    assert nndyno.results(*run)[0]["change"]["fate"] == "unchanged"
    saved = json.loads((folder / "tokenizer.json").read_text())
    (folder / "tokenizer.json").write_text(json.dumps(saved | {"post_processor": None}))
    assert [shape_of(each) for each in nndyno.results(*run)] == [[1, 4], [1, 2]]


def test_every_signature_is_held_to_its_old_self_and_none_may_go(nndyno, tmp_path):
    model = tflite.signatures(tmp_path / "net.tflite")
    assert "other_signatures" in warning_codes(nndyno.results("bench", model, *ONCE)[0])
    two = ("--task", "agree", "--on", "litert:xnnpack", "--on", "litert:reference", "--max-error", "1%")
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    second = nndyno.results("eval", model, *two, "--input", "x.npy", status=1)[1]
    assert rulings(second) == [("relative_error", "cannot_tell", "other_signatures")]

    Repository(nndyno).commit()
    model.write_bytes(model.read_bytes() + bytes(16))
    results = nndyno.results("bench", model, *AGAINST, *LAX, *BRIEF)
    pairs = [
        (results[each["comparison"]["baseline"]]["target"], each["target"]) for each in results if "change" in each
    ]
    assert pairs == [(f"litert:xnnpack,signature={name}",) * 2 for name in ("add", "subtract")]
    model.write_bytes(model.read_bytes().replace(b"subtract\0", b"subtrbct\0"))
    results = nndyno.results("bench", model, *AGAINST, *LAX, *BRIEF, status=2)
    assert [each["change"]["fate"] for each in results if "change" in each] == ["kept", "added", "broke"]


def test_a_submodule_that_is_not_checked_out_is_named(nndyno, any_model, tmp_path):
    repository = Repository(nndyno)
    (tmp_path / "zoo").mkdir()
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},zoo")
    repository.commit()
    assert "the submodule zoo" in nndyno("bench", ".", *AGAINST, *LAX).stdout
    repository.git("update-index", "--cacheinfo", f"160000,{'2' * 40},zoo")
    assert re.match(
        "cannot tell against main .*zoo.*not checked out", nndyno("bench", ".", *AGAINST, *LAX, status=1).stdout
    )


def test_eval_holds_each_changed_model_to_its_old_version(nndyno, val, tmp_path, tmp_path_factory):
    (tmp_path / "models").mkdir()
    for name in ("kept", "better", "worse"):
        shutil.copy(tmp_path / ("blind.onnx" if name == "better" else "good.onnx"), tmp_path / f"models/{name}.onnx")
    base = Repository(nndyno).commit()
    run = ("eval", "models", *AGAINST, *CLASSIFY)
    assert "nothing was scored" in nndyno(*run, "--max-drop", "1%").stdout
    shutil.copy(tmp_path / "good.onnx", tmp_path / "models/better.onnx")
    sabotage.constant(tmp_path / "models/worse.onnx")

    results = nndyno.results(*run, "--max-drop", "1%", status=1)
    drops = {each["name"]: each["limits"][0]["value"] for each in results if "limits" in each}
    assert drops == pytest.approx({"better": -1 / 24, "worse": 12 / 24})
    # An old version is held to no bound.
    results = nndyno.results(*run, "--min-accuracy", "99%", status=1)
    assert {each["name"]: each["status"] for each in results if each["status"] != "ok"} == {"worse": "failed"}

    flags = "--task=classify\n--images=val\n--max-drop=1%"
    runner = tmp_path_factory.mktemp("runner")
    status, summary, _ = run_action(nndyno, runner, against=base, command="eval", models="models", flags=flags)
    assert (status, summary.startswith("failed against")) == (1, True)


def test_tune_ships_nothing_that_only_a_generated_input_vouches_for(nndyno, any_model, tmp_path):
    targets = ("--on", fake("sleep=8ms"), "--on", fake("precision=float16", "offset=0.001"), "--threads", 1)
    page = nndyno("tune", any_model, *targets).stdout
    assert re.match(r"Ship net on fake:cpu,sleep=8ms(?s:.*)cannot tell of net on .*, ahead of it: .* --input", page)
    np.save(tmp_path / "x.npy", np.arange(1, 13, dtype=np.float32).reshape(3, 1, 4))
    assert "float16" in nndyno.document("tune", any_model, *targets, "--input", "x.npy")["choice"]["target"]


def test_tune_cannot_hold_a_guessed_size_to_a_bound(nndyno, tmp_path):
    model = onnx.identity(tmp_path / "net.onnx", np.float32, [1, "length"])
    done = nndyno("tune", model, "--on", "onnxruntime", "--threads", 1, "--max-latency", "1m", status=1)
    assert re.match("cannot tell what to ship: .* --dim", done.stdout)


def test_a_tolerance_sees_what_a_changed_or_deleted_tokeniser_does(nndyno, tmp_path):
    text.encoder(tmp_path / "net.onnx")
    text.tokenizer(tmp_path)
    (tmp_path / "s.txt").write_text("the cat")
    Repository(nndyno).commit()
    run = ("bench", "net.onnx", *AGAINST, *BRIEF, "--input", "s.txt", "--tolerance", "1%")
    saved = json.loads((tmp_path / "tokenizer.json").read_text())
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved, indent=4))
    assert [each["status"] for each in nndyno.results(*run)] == ["ok", "ok"]
    vocabulary = saved["model"]["vocab"]
    vocabulary["the"], vocabulary["cat"] = vocabulary["cat"], vocabulary["the"]
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    assert [each["status"] for each in nndyno.results(*run, status=1)] == ["ok", "wrong_output"]
    (tmp_path / "tokenizer.json").unlink()
    assert "--tokenizer" in nndyno.results(*run, status=2)[1]["reason"]


def test_no_limit_on_time_is_kept_on_some_of_the_samples(nndyno, tmp_path):
    text.encoder(tmp_path / "net.onnx")
    text.tokenizer(tmp_path)
    (tmp_path / "s.txt").write_text("\n".join("the cat " * length for length in range(1, 7)))
    run = ("bench", "net.onnx", "--input", "s.txt", "--max-latency", "10s", "--processes", 1, "--iterations")
    assert [each[1:] for each in rulings(nndyno.results(*run, 5, status=1)[0])] == [("cannot_tell", "untimed_samples")]
    assert [each[1:] for each in rulings(nndyno.results(*run, 6)[0])] == [("kept", None)]


@pytest.mark.parametrize(("names", "status"), [(("no", "yes"), 0), (("bad", "good"), 0), (("yes", "no"), 1)])
def test_equal_scores_do_not_pass_if_their_classes_have_moved(nndyno, tmp_path, names, status):
    for folder, own in {"a": ("no", "yes"), "b": names}.items():
        (tmp_path / folder).mkdir()
        onnx.dense(tmp_path / folder / "net.onnx")
        (tmp_path / folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(own))}))
    for run in (
        ("bench", *ONCE, "--tolerance", "1%"),
        ("eval", "--task", "agree", "--max-error", "1%", "--input", "x.npy"),
    ):
        second = nndyno.results(*run, "a/net.onnx", "b/net.onnx", status=status)[1]
        assert ("moved_classes" in warning_codes(second)) == bool(status)
        np.save(tmp_path / "x.npy", np.ones(shape_of(second), np.float32))
