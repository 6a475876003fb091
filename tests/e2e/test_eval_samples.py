"""agree, embed and classify on text and arrays. The expected figures are from SciPy and scikit-learn."""

import json

import numpy as np
import onnxruntime
import pytest
import soundfile
from scipy import spatial, special, stats
from sklearn import metrics, neighbors

from tests.e2e.harness import warning_codes
from tests.models import onnx, text

LINES = sorted(set(text.sentences(60)))
NAMES = ["low", "high", "middle"]  # not in sorted order


@pytest.fixture
def outputs_of(tmp_path):
    tokenizer = text.tokenizer(tmp_path)
    (tmp_path / "lines.txt").write_text("\n".join(LINES))

    def run(model):
        session = onnxruntime.InferenceSession(model)
        return [session.run(None, text.feed(tokenizer.encode(line)))[0][0].astype(float) for line in LINES]

    return run


def likeness(theirs, ours):
    pairs = [(a.ravel(), b.ravel()) for a, b in zip(theirs, ours, strict=True)]
    cosines = np.array([1 - spatial.distance.cosine(a, b) for a, b in pairs])
    return cosines, np.mean([np.linalg.norm(b - a) / np.linalg.norm(a) for a, b in pairs])


@pytest.mark.parametrize("make", [text.classifier, text.encoder])
def test_agree(nndyno, tmp_path, outputs_of, make):
    models = [make(tmp_path / "a.onnx"), make(tmp_path / "b.onnx", noise=0.3)]
    theirs, ours = map(outputs_of, models)
    cosines, error = likeness(theirs, ours)
    pairs = [*zip(theirs, ours, strict=True)]
    expected = {
        "cosine": cosines.mean(),
        "relative_error": error,
        "agreement": np.mean([np.mean(a.argmax(-1) == b.argmax(-1)) for a, b in pairs]),
        "kl": np.mean(
            [np.mean(stats.entropy(special.softmax(a, -1), special.softmax(b, -1), axis=-1)) for a, b in pairs]
        ),
    }
    first, second = nndyno.results("eval", *models, "--task", "agree", "--input", "lines.txt")
    assert first["metrics"] == {"cosine": 1, "relative_error": 0, "agreement": 1, "kl": 0}
    assert second["metrics"] == pytest.approx(expected, abs=1e-6)
    evaluation = second["evaluation"]
    interval = stats.ttest_1samp(cosines, 1).confidence_interval()
    assert [*evaluation["intervals"]["cosine"].values()] == pytest.approx(interval, abs=1e-6)
    assert evaluation["comparison"]["verdict"] == "worse"
    worst = evaluation["worst"]["samples"][0]
    assert worst["sample"] == f"line {cosines.argmin() + 1}: {LINES[cosines.argmin()]}"


def test_gates_on_agreement_and_its_pages(nndyno, tmp_path, outputs_of):
    models = [text.classifier(tmp_path / "a.onnx"), text.classifier(tmp_path / "b.onnx", noise=0.3)]
    cosines, error = likeness(*map(outputs_of, models))
    run = ("eval", *models, "--task", "agree", "--input", "lines.txt")
    for flag, limit, sign in [
        ("--min-accuracy", cosines.mean(), -1),
        ("--max-drop", 1 - cosines.mean(), 1),
        ("--max-error", error, 1),
    ]:
        nndyno(*run, flag, limit + sign * 1e-4)
        assert flag in nndyno.results(*run, flag, limit - sign * 1e-4, status=1)[1]["reason"]
    shown = nndyno(*run, "--html", "page.html").stdout
    assert f"{cosines.mean():.6f}" in shown and f"{cosines.mean():.6f}" in (tmp_path / "page.html").read_text()
    assert "second model" in nndyno.refusal("eval", models[0], *run[3:])
    _, same = nndyno.results("eval", models[0], *run[3:], "--on", "onnxruntime", "--on", "onnxruntime")
    assert same["evaluation"]["comparison"]["verdict"] == "inconclusive"


def test_agree_takes_the_worst_output_and_knows_probabilities(nndyno, tmp_path):
    def model(name, scale, power):
        nodes = [
            onnx.node("Mul", ["x", "scale"], ["logits"]),
            onnx.node("Softmax", ["logits"], ["shares"]),
            onnx.node("Pow", ["x", "power"], ["other"]),
        ]
        x, *outputs = (onnx.value(each, np.float32, ["n", 5]) for each in ("x", "shares", "other"))
        return onnx.build(
            tmp_path / name, nodes, [x], outputs, {"scale": np.float32(scale), "power": np.float32(power)}
        )

    x = np.random.default_rng(0).normal(size=(20, 5)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    run = ("eval", model("a.onnx", 1, 1), "--task", "agree", "--input", "x.npy")
    figures = nndyno.results(*run, model("b.onnx", 2, 3))[1]["metrics"]
    theirs, ours = special.softmax(x, 1), special.softmax(2 * x, 1)
    worst = np.minimum(likeness(theirs, ours)[0], likeness(x, x**3)[0])
    assert (figures["cosine"], figures["kl"]) == pytest.approx(
        (worst.mean(), stats.entropy(theirs, ours, axis=1).mean()), abs=1e-6
    )
    assert "NaN" in nndyno.results(*run, model("c.onnx", 1, 0.5), status=1)[1]["reason"]


@pytest.mark.parametrize("noise", [1e-3, 3])
def test_agree_on_wide_logits_of_which_some_are_masked(nndyno, tmp_path, noise):
    random = np.random.default_rng(0)
    x = np.float32(random.normal(0, 8, (3, 1, 4, 30522)))
    x[..., ::5] = -1e4
    shift = np.float32(random.normal(0, noise, 30522))
    given, logits = (onnx.value(name, np.float32, [1, 4, 30522]) for name in ("x", "logits"))
    models = [
        onnx.build(tmp_path / f"{i}.onnx", [onnx.node("Add", ["x", "b"], ["logits"])], [given], [logits], {"b": bias})
        for i, bias in enumerate([0 * shift, shift])
    ]
    np.save(tmp_path / "x.npy", x)
    theirs, ours = (special.log_softmax(each.astype(float), -1) for each in (x, x + shift))
    figures = nndyno.results("eval", *models, "--task", "agree", "--input", "x.npy")[1]["metrics"]
    assert figures["kl"] == pytest.approx((np.exp(theirs) * (theirs - ours)).sum(-1).mean(), rel=1e-4)
    assert figures["agreement"] == pytest.approx(np.mean(theirs.argmax(-1) == ours.argmax(-1)))


def test_embed(nndyno, tmp_path, outputs_of):
    theirs, ours = (
        [rows.mean(0) for rows in outputs_of(text.encoder(tmp_path / "m.onnx", noise))] for noise in (0, 0.3)
    )
    cosines, error = likeness(theirs, ours)
    search = neighbors.NearestNeighbors(n_neighbors=10, metric="cosine")
    found = [search.fit(vectors).kneighbors(return_distance=False) for vectors in (theirs, ours)]
    overlap = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*found, strict=True)])
    # The second pads to a fixed length, and its padding must not count.
    models = [text.encoder(tmp_path / "a.onnx"), text.encoder(tmp_path / "b.onnx", 0.3, length=16)]
    _, second = nndyno.results("eval", *models, "--task", "embed", "--input", "lines.txt")
    expected = {"cosine": cosines.mean(), "relative_error": error, "neighbour_overlap": overlap}
    assert second["metrics"] == pytest.approx(expected, abs=1e-6)
    assert second["evaluation"]["intervals"].keys() == expected.keys()


def test_pooling_by_one_position(nndyno, tmp_path, outputs_of):
    models = [text.encoder(tmp_path / "a.onnx"), text.encoder(tmp_path / "b.onnx", 0.3)]
    theirs, ours = map(outputs_of, models)
    text.encoder(models[1], 0.3, length=16)
    for pooling, at in [("first", 0), ("last", -1)]:
        _, second = nndyno.results("eval", *models, "--task", "embed", "--input", "lines.txt", "--pooling", pooling)
        cosines, _ = likeness([rows[at] for rows in theirs], [rows[at] for rows in ours])
        assert second["metrics"]["cosine"] == pytest.approx(cosines.mean(), abs=1e-6)


@pytest.mark.parametrize("form", ["csv", "jsonl", "truth", "folders"])
def test_classify_text(nndyno, tmp_path, outputs_of, form):
    model = text.classifier(tmp_path / "m.onnx", noise=0.5)
    logits = np.array(outputs_of(model))
    truth = np.argmax(outputs_of(text.classifier(tmp_path / "true.onnx")), 1)
    rows = [*zip(LINES, truth.tolist(), strict=True)]
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(name.upper() for name in NAMES))}))
    (tmp_path / "all.csv").write_text("sentence,label\n" + "".join(f"{line},{NAMES[i]}\n" for line, i in rows))
    (tmp_path / "all.jsonl").write_text("".join(json.dumps({"text": line, "label": i}) + "\n" for line, i in rows))
    (tmp_path / "truth.txt").write_text("\n".join(map(str, truth)))
    for place, (line, i) in enumerate(rows):
        (tmp_path / f"all.folders/{NAMES[i]}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"all.folders/{NAMES[i]}/{place}.txt").write_text(line)
    source = ["lines.txt", "--truth", "truth.txt"] if form == "truth" else [f"all.{form}"]
    (result,) = nndyno.results("eval", model, "--task", "classify", "--input", *source)

    answers = logits.argmax(1)
    figures = [result["metrics"][key] for key in ("top_1", "top_2", "macro_f1")]
    expected = [
        metrics.accuracy_score(truth, answers),
        metrics.top_k_accuracy_score(truth, logits, k=2),
        metrics.f1_score(truth, answers, average="macro"),
    ]
    assert figures == pytest.approx(expected, abs=1e-9) and figures[0] < 1
    matrix = metrics.confusion_matrix(truth, answers)
    confusions = {
        (each["truth"].lower(), each["answer"].lower()): each["count"] for each in result["evaluation"]["confusions"]
    }
    assert confusions == {(NAMES[a], NAMES[b]): matrix[a, b] for a, b in np.argwhere(matrix) if a != b}
    shares = special.softmax(logits, 1)[np.arange(len(truth)), truth]
    assert result["evaluation"]["worst"]["samples"][0]["value"] == pytest.approx(
        shares[answers != truth].min(), abs=1e-6
    )


def test_names_of_classes_are_never_guessed_from_a_column(nndyno, tmp_path, outputs_of):
    (tmp_path / "all.csv").write_text("text,label\ngood,low\nbad,high\nfilm,middle\nslow,\n")
    run = ("eval", text.classifier(tmp_path / "m.onnx"), "--task", "classify", "--input", "all.csv")
    assert "--labels" in nndyno.refusal(*run)
    (tmp_path / "labels.txt").write_text("\n".join(NAMES))
    document = nndyno.document(*run, "--labels", "labels.txt", "--min-accuracy", "0", status=1)
    assert "unlabelled_samples" in warning_codes(document) and "line 5" in document["results"][0]["reason"]


def test_classify_arrays_and_audio(nndyno, tmp_path):
    x = np.random.default_rng(0).uniform(-0.5, 0.5, (30, 4)).astype(np.float32)
    truth = np.where(np.arange(30) < 6, x.argmin(1), x.argmax(1))
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", truth)
    np.savez(tmp_path / "both.npz", x=x, labels=truth)
    for i, row in enumerate(x):
        (tmp_path / f"clips/{truth[i]}").mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / f"clips/{truth[i]}/{i}.wav", row, 16000)
    run = ("eval", onnx.identity(tmp_path / "m.onnx", np.float32, ["n", 4]), "--task", "classify", "--input")
    for source in (["x.npy", "--truth", "y.npy"], ["both.npz"], ["clips"]):
        assert nndyno.results(*run, *source)[0]["metrics"]["top_1"] == 0.8
    assert nndyno.results(*run, "clips", "--input-count", "7")[0]["evaluation"]["images"] == 7
    two = ("eval", onnx.add(tmp_path / "two.onnx"), "--task", "classify", "--input", "x.npy", "--truth", "y.npy")
    assert "no sample gives b" in nndyno.refusal(*two)
    assert nndyno.results(*two, "--fill", "b=0")[0]["metrics"]["top_1"] == 0.8


def test_the_cosine_of_a_single_score_decides_nothing(nndyno, tmp_path):
    x, y = (onnx.value(name, np.float32, [1, 1]) for name in "xy")
    models = [
        onnx.build(tmp_path / f"{op}.onnx", [onnx.node(op, ["x"], ["y"])], [x], [y]) for op in ("Abs", "Reciprocal")
    ]
    np.save(tmp_path / "x.npy", np.float32([[1], [2], [0.25]]))
    run = ("eval", *models, "--input", "x.npy", "--task")
    _, second = nndyno.results(*run, "agree", "--max-drop", "0.1%", status=1)
    assert "gate with --max-error" in second["reason"] and "single_number" in warning_codes(second)
    evaluation = second["evaluation"]
    assert [each["value"] for each in evaluation["worst"]["samples"]] == [15, 0.75]
    assert "verdict" not in evaluation["comparison"] and "pareto" not in evaluation
    assert "relative_error 525%" in nndyno(*run, "agree").stdout.splitlines()[0]  # the mean of 0, 0.75 and 15
    printed = nndyno(*run, "embed", status=2).stdout
    assert "no embedding" in printed and "read as:" not in map(str.strip, printed.splitlines())
    assert "gate with --max-error" in nndyno.refusal("tune", *models, "--input", "x.npy", "--min-accuracy", "99%")
    assert nndyno(*run, "agree", "--max-error", "600%").stdout.startswith("passed: no result breaks --max-error 600%")
    assert "passed" not in nndyno(*run, "agree", "--max-error", "500%", status=1).stdout
