"""The first screen of a report of several results: what it merges, what it advises, and what it leaves out."""

import html
import json
import re

import pytest

from tests.e2e.documents import failed, timed, write
from tests.e2e.harness import ONCE, fake
from tests.models import vision
from tests.models.vision import BLUE, GREEN, RED

IMAGE = [{"name": "image", "dtype": "float32", "shape": [1, 3, 224, 224]}]


def variant(name, ms, **more):
    return timed(name, ms, **{"model": {"source": name, "sha256": name * 4}, "inputs": IMAGE, **more})


def raced(name, ratio, verdict="faster", **more):
    comparison = {"ratio": ratio, "low": ratio * 0.8, "high": ratio * 1.25, "verdict": verdict, "baseline": 0}
    return variant(name, 20 * ratio, comparison=comparison, **more)


def scored(name, top_1, verdict=None, bounds=(-0.045, 0.006)):
    evaluation = {"task": "classify", "images": 250, "reached": 250, "classes": [{"name": "cat", "count": 250}]}
    if verdict:
        interval = dict(zip(("low", "high"), bounds, strict=True))
        evaluation["comparison"] = {"difference": top_1 - 0.804, "interval": interval, "verdict": verdict}
    return variant(name, 33, evaluation=evaluation, metrics={"top_1": top_1})


FLOAT, INT8 = variant("float", 20), raced("int8", 0.25)
SCORES = scored("float", 0.804), scored("int8", 0.784, "inconclusive")


@pytest.fixture
def front(nndyno, tmp_path):
    """The words and the table's rows that come before the folded sections."""

    def of(speeds=(FLOAT, INT8), scores=SCORES, **of_bench):
        files = write(tmp_path / "b.json", *speeds, **of_bench), write(tmp_path / "e.json", *scores, command="eval")
        top = nndyno("report", *files, "-o", "-").stdout.split("<main>")[1].split("<section")[0]
        top = re.sub("</?small>", "", top)
        titles, *rows = (re.findall(r"<t[hd][^>]*>(.*?)</t", row) for row in re.findall(r"<tr>(.*?)</tr>", top))
        return html.unescape(re.sub("<[^>]+>", "", top)), [dict(zip(titles, row, strict=True)) for row in rows]

    return of


@pytest.mark.sanitize
def test_it_gives_the_gain_and_the_loss_that_is_not_ruled_out(front):
    words, (first, second) = front()
    assert words.lstrip().startswith("float and int8")
    assert (
        "int8 on litert:xnnpack is 4.00 times as fast as float on litert:xnnpack (95% interval 3.20 to 5.00), "
        "and no difference in top_1 is shown.\nChoose it if you can afford to lose up to 4.50 points of top_1"
    ) in words
    assert (first["latency"], first["speed"], first["top_1"], first["from"]) == ("20.0 ms", "baseline", "80.4%", "1, 2")
    assert (second["latency"], second["speed"]) == ("5.00 ms", "faster: 4.00x (3.20 to 5.00)")
    assert second["accuracy"] == "no difference shown (-4.50 to +0.60 points)"
    assert "33 ms" not in words and "Go by bench for latency" in words


@pytest.mark.sanitize
def test_a_loss_that_is_shown_is_weighed_and_one_without_it_is_preferred(front):
    int4 = scored("int4", 0.704, "worse", (-0.13, -0.07))
    words, _ = front((FLOAT, raced("int4", 0.1)), (SCORES[0], int4))
    assert "but its top_1 is 10.00 points lower (95% interval 7.00 to 13.00).\nChoose it only if" in words
    words, _ = front((FLOAT, raced("int4", 0.1), INT8), (*SCORES, int4))
    assert re.search(r"int8 on \S+ is 4.00 times.*int4 on \S+ is 10.0 times[^\n]*but its top_1 is 10.00", words, re.S)


def test_likeness_to_the_first_is_not_called_accuracy(front):
    scores = scored("float", 0), scored("int8", 0.8, "worse", (-0.005, -0.003))
    for each, cosine in zip(scores, (1, 0.996), strict=True):
        each["evaluation"] |= {"task": "agree", "ranked_by": "cosine"}
        each["metrics"] = {"cosine": cosine}
    words, rows = front(scores=scores)
    assert "and their cosine is 0.996000.\nChoose it if that is close enough" in words and "worse" not in words
    assert [row["cosine"] for row in rows] == ["reference", "0.996000"]


def test_what_is_not_shown_to_be_faster_is_not_advised(front):
    words, rows = front((FLOAT, raced("int8", 1, "inconclusive")))
    assert "Keep float on litert:xnnpack" in words and "Choose" not in words
    assert rows[1]["speed"] == "inconclusive (0.800 to 1.25x as fast)"


def test_accuracy_on_one_target_says_nothing_of_another(front):
    words, _ = front((FLOAT, raced("int8", 0.25, target="openvino:cpu")))
    assert (
        "but no eval here compares their accuracy" in words and "Keep the baseline" in words and "Choose" not in words
    )


@pytest.mark.sanitize
def test_a_warning_of_several_runs_is_given_once(nndyno, tmp_path):
    for i in (1, 2):
        write(tmp_path / f"r/{i}.json", FLOAT, warnings=[{"code": "busy_machine", "message": f"{i} cores were busy"}])
    top = nndyno("report", "r", "-o", "-").stdout.split("<section")[0]
    assert re.findall(">warning: (.*?)<", top) == ["1 cores were busy (1. bench; likewise 2. bench)"]


@pytest.mark.parametrize(
    "other",
    [
        {"cpu": "Other CPU"},
        {"settings": {"cpus": "0"}},
        {"settings": {"input.0": "others", "inputs_sha256": "b" * 64}},
        {"speeds": [{**each, "inputs": [{**IMAGE[0], "shape": [8, 3, 224, 224]}]} for each in (FLOAT, INT8)]},
        {"speeds": [{**each, "device": "ssh://board"} for each in (FLOAT, INT8)]},
        {"speeds": [{**each, "model": {"sha256": "c" * 64}} for each in (FLOAT, INT8)]},
        {"speeds": [{**each, "runtime": {"name": "litert", "version": "2.0"}} for each in (FLOAT, INT8)]},
    ],
    ids=["machine", "cores", "files", "shapes", "device", "bytes", "version"],
)
def test_results_of_other_circumstances_are_not_merged(front, other):
    words, rows = front(**other)
    assert [row["from"] for row in rows] == ["1", "1", "2", "2"]
    assert "Choose" not in words and "faster: int8 is 4.00 times" in words and "no difference shown: " in words
    assert ("Other CPU" in rows[0].get("machine", "")) == ("cpu" in other)


@pytest.mark.sanitize
def test_a_failure_stays_on_the_first_screen_and_is_never_advised(front):
    assert "crashed: int4 on litert: it went wrong" in front((FLOAT, INT8, failed("int4")))[0]
    words, rows = front(scores=(SCORES[0], {**SCORES[1], "status": "failed", "reason": "beyond --max-drop"}))
    assert "beyond --max-drop" in words and "Choose" not in words and rows[1]["status"] == "failed"


def test_a_title_stays_text_on_any_command(nndyno, any_model, tmp_path):
    run = ("bench", any_model, "--on", fake(), *ONCE, "--title", "<b>Q3</b> & {}")
    nndyno(*run, "--html", "r.html", "--markdown", "r.md", "--json", "r.json")
    assert "<h1>&lt;b&gt;Q3&lt;/b&gt; &amp; {}</h1>" in (tmp_path / "r.html").read_text()
    assert (tmp_path / "r.md").read_text().startswith("### &lt;b&gt;Q3")
    assert "<title>Later · nndyno</title>" in nndyno("report", "r.json", "--title", "Later", "-o", "-").stdout
    assert "--title had no effect" in nndyno(*run).stderr


def test_no_images_leaves_their_bytes_out(nndyno, tmp_path):
    for i, colour in enumerate((RED, GREEN, BLUE)):
        vision.plain(tmp_path / f"images/{i}/{i}.png", colour)
    models = vision.by_colour(tmp_path / "good.onnx"), vision.by_colour(tmp_path / "poor.onnx", (0, 1, 0))
    run = ("eval", *models, "--task", "classify", "--images", "images")
    jpeg = "/9j/"  # how each one begins, in Base64
    assert jpeg in nndyno(*run, "--html", "-", "--json", "with.json").stdout
    assert jpeg not in nndyno("report", "with.json", "--no-images", "-o", "-").stdout
    assert jpeg not in nndyno(*run, "--no-images", "--html", "-", "--json", "r.json").stdout
    stored = (tmp_path / "r.json").read_text()
    assert jpeg not in stored and json.loads(stored)["results"][1]["evaluation"]["comparison"]["flips"]
