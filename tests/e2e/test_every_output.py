"""Every output, and every part of one, counts in each command that compares outputs."""

import json

import numpy as np
import pytest

from tests.e2e.harness import ONCE
from tests.models import onnx, vision
from tests.models.onnx import node, value

RANDOM = np.random.default_rng(0)
SCORES = np.float32([[0.1, 0.7, 0.2]])


def giving(path, quantized=False, **outputs):
    """Gives these outputs for an input of ones, but not as constants."""
    rounding = [node("QuantizeLinear", ["x", "step"], ["q"]), node("DequantizeLinear", ["q", "step"], ["dq"])]
    one = f"one in {path.stem}"  # so that diff takes all of it for one layer
    nodes = [
        *(rounding if quantized else []),
        node("ReduceMax", ["dq" if quantized else "x"], [f"most in {path.stem}"], keepdims=0),
        node("Cast", [f"most in {path.stem}"], [one], to=7),
    ]
    constants, values = {"step": np.float32(1 / 128)}, []
    for name, array in outputs.items():
        constants[f"{name}_twice"] = np.stack([array, array])
        nodes.append(node("Gather", [f"{name}_twice", one], [name]))
        values.append(value(name, array.dtype, array.shape))
    return onnx.build(path, nodes, [value("x", np.float32, (1, 4))], values, constants)


@pytest.fixture
def verdicts(nndyno, tmp_path):
    """The exit status of each command for a candidate's outputs against a reference's, at a limit of 25%."""
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))

    def run(theirs, ours, *commands):
        models = giving(tmp_path / "a.onnx", **theirs), giving(tmp_path / "b.onnx", True, **ours)
        if "suite" in commands:
            np.save(tmp_path / "y.npy", theirs["y"])
            suite = {"name": "b", "modelFile": "b.onnx", "inputOutputs": [{"input": "x.npy", "output": "y.npy"}]}
            (tmp_path / "suite.json").write_text(json.dumps({"models": [suite]}))
        pair = (*models, "--input", "x.npy")
        lines = {
            "agree": ("eval", *pair, "--task", "agree", "--max-error", "25%"),
            "cosine": ("eval", *pair, "--task", "agree", "--max-drop", "3%"),
            "embed": ("eval", *pair, "--task", "embed", "--max-error", "25%"),
            "bench": ("bench", *pair, *ONCE, "--processes", 1, "--tolerance", "25%"),
            "diff": ("diff", *pair),
            "suite": ("suite", "suite.json", "--max-iterations", 1),
        }
        return {command: nndyno(*lines[command], status=None).returncode for command in commands}

    return run


PAIRED = ("agree", "cosine", "embed", "bench", "diff")
BY_PARTS = ("agree", "cosine", "bench", "diff", "suite")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (np.int64([999]), np.int64([998])),
        (np.array([True]), np.array([False])),
        (np.array(["a"], object), np.array(["b"], object)),
    ],
)
def test_a_wrong_label_beside_right_scores_fails(verdicts, right, wrong):
    theirs = {"label": right, "scores": SCORES}
    assert verdicts(theirs, {"scores": SCORES, "label": right}, *PAIRED) == dict.fromkeys(PAIRED, 0)
    assert verdicts(theirs, theirs | {"label": wrong}, *PAIRED) == dict.fromkeys(PAIRED, 1)


def test_the_error_of_labels_is_the_share_that_differ(nndyno, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    models = [giving(tmp_path / f"{last}.onnx", label=np.int64([[5, 6, 7, last]]), scores=SCORES) for last in (8, 9)]
    figures = nndyno.results("eval", *models, "--task", "agree", "--input", "x.npy")[1]["metrics"]
    assert (figures["relative_error"], figures["cosine"]) == (0.25, 0.75)


@pytest.mark.parametrize("other", [{}, {"more": SCORES[:, :2]}, {"more": -SCORES}, {"more": SCORES, "extra": SCORES}])
def test_a_second_output_that_is_missing_misshapen_wrong_or_new_never_passes(verdicts, other):
    assert 0 not in verdicts({"embeddings": SCORES, "more": SCORES}, {"embeddings": SCORES} | other, *PAIRED).values()


def head(pixels):
    """Four rows of boxes, and then scores, of which 20 are objects'."""
    output = np.full((1, 84, 2100), 1e-4, np.float32)
    output[0, :4], output[0, 4, :20] = RANDOM.uniform(0.02, 1, (4, 2100)) * pixels, 0.88
    return output


def rounded(array, step):
    return np.float32(np.round(array / step) * step)


def changed(array, where, to):
    array = array.copy()
    array[where] = to
    return array


PIXELS, SHARES = head(640), head(1)
HIDDEN = np.float32(RANDOM.normal(size=(1, 200, 64)) * np.r_[30, np.ones(55), np.full(8, 1e-5)])
BOX = np.float32([[320, 240, 50, 80, 0.9]])
SMALL = np.float32(RANDOM.normal(size=(50, 8)) * np.repeat([1, 1e-3], 4))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (PIXELS, rounded(PIXELS, 640 / 255)),
        (PIXELS.transpose(0, 2, 1), rounded(PIXELS, 640 / 255).transpose(0, 2, 1)),
        (BOX, rounded(BOX, 640 / 255)),
        (HIDDEN, changed(rounded(HIDDEN, 0.02), np.s_[0, 77], -HIDDEN[0, 77])),
        (HIDDEN, changed(HIDDEN, np.s_[0, 77], 1.4 * HIDDEN[0, 77])),
        (SHARES, changed(SHARES, np.s_[0, 4:], 0)),
        (SMALL, changed(SMALL, np.s_[:, 4:], 0)),
    ],
    ids=["scores", "scores last", "one box", "one row", "one larger row", "scores beside shares", "small columns"],
)
def test_a_ruined_part_fails(verdicts, theirs, ours):
    assert np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) < 0.2
    commands = [each for each in BY_PARTS if each != "cosine" or not np.all(abs(ours) >= abs(theirs))]  # blind to scale
    assert verdicts({"y": theirs}, {"y": ours}, *commands) == dict.fromkeys(commands, 1)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (PIXELS, np.float32(np.float16(PIXELS))),
        (PIXELS, np.hstack([rounded(PIXELS[:, :4], 640 / 255), rounded(PIXELS[:, 4:], 1 / 255)])),
        (SHARES, rounded(SHARES, 1 / 255)),
        (HIDDEN, rounded(HIDDEN, 0.2)),
        (HIDDEN, np.float32(HIDDEN + RANDOM.normal(0, 0.05, HIDDEN.shape))),
    ],
    ids=["float16", "two scales", "shares", "idle channels rounded", "idle channels noisy"],
)
def test_sound_rounding_passes(verdicts, theirs, ours):
    assert verdicts({"y": theirs}, {"y": ours}, *BY_PARTS) == dict.fromkeys(BY_PARTS, 0)


def test_a_few_boxes_that_a_flipped_step_moves_are_no_wrong_row(verdicts):
    theirs = changed(SHARES, np.s_[0, :4, 500], 0.5)
    ours = changed(rounded(theirs, 1 / 32), np.s_[0, 2, 500], 1.1)
    assert verdicts({"y": theirs}, {"y": ours}, "agree", "bench") == {"agree": 0, "bench": 0}


def test_the_figure_is_the_worst_parts_and_the_part_is_named(nndyno, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    ours = rounded(PIXELS, 0.3)
    models = giving(tmp_path / "a.onnx", y=PIXELS), giving(tmp_path / "b.onnx", y=ours)
    _, result = nndyno.results("eval", *models, "--task", "agree", "--input", "x.npy")
    expected = np.linalg.norm((ours - PIXELS)[0, 4]) / np.linalg.norm(PIXELS[0, 4])
    assert result["metrics"]["relative_error"] == pytest.approx(expected, rel=1e-5)
    assert result["evaluation"]["reading"].endswith("index 4 of axis 1 of y")


@pytest.mark.parametrize("blank", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    ("task", "shape"), [("classify", (1, 3)), ("segment", (1, 3, 4, 4)), ("detect", (1, 7, 30)), ("agree", (1, 3))]
)
def test_two_models_that_give_no_number_fail(nndyno, tmp_path, task, shape, blank):
    vision.plain(tmp_path / "images/a.png", vision.RED, (8, 8))
    (tmp_path / "truth.txt").write_text("0\n")
    truth = ("--truth", "truth.txt", "--max-drop", "1%") if task == "classify" else ()
    models = [vision.fixed(tmp_path / f"{i}.onnx", [np.full(shape, blank)]) for i in range(2)]
    done = nndyno("eval", *models, "--task", task, "--images", "images", *truth, "--json", "-", status=None)
    assert done.returncode in (1, 2)
    assert [result["status"] for result in json.loads(done.stdout)["results"]] == ["failed", "failed"]


def test_two_outputs_that_could_both_be_the_scores_are_refused(nndyno, tmp_path):
    np.savez(tmp_path / "set.npz", x=np.ones((2, 4), np.float32), labels=[1, 2])
    run = ("eval", giving(tmp_path / "m.onnx", a=-SCORES, b=SCORES), "--task", "classify", "--input", "set.npz")
    assert "--output-name" in nndyno.refusal(*run)
    assert nndyno.results(*run, "--output-name", "b")[0]["metrics"]["top_1"] == 0.5
