"""`eval --task segment`, against Pillow, ONNX Runtime's Python API and scikit-learn."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from scipy import stats
from sklearn.metrics import accuracy_score, jaccard_score

from tests.e2e.harness import warning_codes
from tests.models import onnx, vision

IMAGES = ("--task", "segment", "--images", "images")
SEGMENT = (*IMAGES, "--truth", "masks")
SIDES = (21, 13)  # of the input


def segmenter(path, form="first", bias=(0, 0, 0), step=1):
    """A pixel's scores are its red, green and blue, at every `step` of the input."""
    nodes = [
        onnx.node("Cast", ["image"], ["real"], to=1),
        onnx.node("Slice", ["real", "starts", "ends", "axes", "steps"], ["fewer"]),
        onnx.node("Add", ["fewer", "bias"], ["scores"]),
        {
            "first": onnx.node("Transpose", ["scores"], ["out"], perm=[0, 3, 1, 2]),
            "last": onnx.node("Identity", ["scores"], ["out"]),
            "indices": onnx.node("ArgMax", ["scores"], ["out"], axis=3, keepdims=0),
        }[form],
    ]
    constants = {"starts": [0, 0], "ends": SIDES[::-1], "axes": [1, 2], "steps": [step] * 2, "bias": np.float32(bias)}
    output = onnx.value("out", np.int64, [None] * 3) if form == "indices" else onnx.value("out", np.float32, [None] * 4)
    return onnx.build(path, nodes, [onnx.value("image", np.uint8, (1, *SIDES[::-1], 3))], [output], constants)


def save_mask(path, mask, mode="L"):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(np.asarray(mask, np.uint16 if mode == "I;16" else np.uint8))
    if mode == "P":
        image.putpalette(bytes(range(255, -1, -1)) * 3)
    (image if mode in ("P", "I;16") else image.convert(mode)).save(path)


@pytest.fixture
def dataset(tmp_path):
    """Images of several sizes, and masks in each kind of PNG that mostly name their strongest colour."""
    random, pairs = np.random.default_rng(0), []
    (tmp_path / "images").mkdir()
    for i in range(8):
        image = vision.noise(i, 5, 4).resize((31 + 6 * i, 47 - 4 * i), Image.BICUBIC)
        mask = np.asarray(image).argmax(2)
        mask[: i + 1], mask[random.random(mask.shape) < 0.1] = 1, 255
        image.save(tmp_path / f"images/{i}.bmp")
        save_mask(tmp_path / f"masks/{i}.png", mask, ("L", "P", "I;16", "LA")[i % 4])
        pairs.append((image, mask))
    return pairs


def answer(net, image):
    pixels = np.asarray(vision.resized(image, SIDES))[None]
    [[out]] = onnxruntime.InferenceSession(net).run(None, {"image": pixels})
    if out.ndim == 2:
        return np.asarray(Image.fromarray(out.astype(np.uint8)).resize(image.size, Image.NEAREST))
    planes = out if len(out) == 3 else out.transpose(2, 0, 1)
    return np.argmax([Image.fromarray(plane).resize(image.size, Image.BILINEAR) for plane in planes], 0)


def pixels_of(masks, answers):
    truth, given = (np.concatenate([each.ravel() for each in side]) for side in (masks, answers))
    return truth[truth != 255], given[truth != 255]


def mean_iou(masks, answers):
    return jaccard_score(*pixels_of(masks, answers), average="macro")


def jackknife(masks, answers):
    return np.array([mean_iou(masks[:i] + masks[i + 1 :], answers[:i] + answers[i + 1 :]) for i in range(len(masks))])


def half_width(without):
    return stats.t.ppf(0.975, len(without) - 1) * np.sqrt((len(without) - 1) * without.var())


BIAS = (0.0137, 0.0291, 0)  # breaks ties


@pytest.mark.parametrize(
    ("form", "step", "reading"),
    [("first", 1, "scores, classes first"), ("last", 3, "scores, classes last"), ("indices", 2, "class indices")],
)
def test_the_figures_are_scikit_learns(nndyno, tmp_path, dataset, form, step, reading):
    net = segmenter(tmp_path / "net.onnx", form, BIAS, step)
    masks, answers = [mask for _, mask in dataset], [answer(net, image) for image, _ in dataset]
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    [result] = nndyno.results("eval", net, *SEGMENT, "--labels", "labels.txt")
    evaluation, pixels, expected = result["evaluation"], pixels_of(masks, answers), mean_iou(masks, answers)
    assert result["metrics"] == pytest.approx({"mIoU": expected, "pixel_accuracy": accuracy_score(*pixels)}, abs=1e-9)
    assert (evaluation["reading"], evaluation["ranked_by"], result["warnings"]) == (reading, "mIoU", [])
    width = half_width(jackknife(masks, answers))
    assert evaluation["intervals"]["mIoU"] == pytest.approx({"low": expected - width, "high": expected + width})
    classes = sorted(
        zip(jaccard_score(*pixels, average=None), ("red", "green", "blue"), np.bincount(pixels[0]), strict=True)
    )
    assert evaluation["classes"] == [
        {"name": name, "count": n, "value": pytest.approx(iou)} for iou, name, n in classes
    ]
    worst = sorted((mean_iou([masks[i]], [answers[i]]), f"{i}.bmp") for i in range(8))
    assert [(pytest.approx(each["value"]), each["sample"]) for each in evaluation["worst"]["samples"]] == worst


def test_models_are_compared_in_pairs_and_gated(nndyno, tmp_path, dataset):
    nets = [segmenter(tmp_path / f"{i}.onnx", bias=bias) for i, bias in enumerate((BIAS, (90.0137, 0.0291, 0), BIAS))]
    masks, (ours, theirs) = [mask for _, mask in dataset], ([answer(net, i) for i, _ in dataset] for net in nets[:2])
    _, worse, same = nndyno.results("eval", *nets, *SEGMENT, "--max-drop", "1%", status=1)
    comparison, difference = worse["evaluation"]["comparison"], mean_iou(masks, theirs) - mean_iou(masks, ours)
    width = half_width(jackknife(masks, theirs) - jackknife(masks, ours))
    assert comparison["interval"] == pytest.approx({"low": difference - width, "high": difference + width})
    assert (comparison["verdict"], worse["status"], same["status"]) == ("worse", "failed", "ok")
    assert "mIoU is" in nndyno.results("eval", nets[0], *SEGMENT, "--min-accuracy", "99%", status=1)[0]["reason"]

    _, worse, same = nndyno.results("eval", *nets, *IMAGES)
    alike = np.concatenate([(a == b).ravel() for a, b in zip(ours, theirs, strict=True)]).mean()
    assert worse["metrics"] == {"agreement": 0, "pixel_agreement": pytest.approx(alike)}
    assert same["metrics"] == {"agreement": 1, "pixel_agreement": 1}


def halves(tmp_path, left=0, right=1, mode="L", count=1):
    """Images of 16x8, whose left and right halves are of two classes."""
    for i in range(count):
        vision.plain(tmp_path / f"images/{i}.jpg", vision.RED, (16, 8))
        save_mask(tmp_path / f"masks/{i}.png", np.tile(np.repeat([left, right], 8), (8, 1)), mode)


def fixed_map(tmp_path, rows):
    return vision.fixed(tmp_path / "net.onnx", [rows], shape=(1, 3, 8, 8))


RIGHT_HALF = np.tile([0, 0, 1, 1], (1, 4, 1))


def test_a_letterboxs_padding_is_left_behind_and_a_crops_loss_is_wrong(nndyno, tmp_path):
    halves(tmp_path)
    net = fixed_map(tmp_path, np.where(np.array([0, 1, 1, 0])[:, None], RIGHT_HALF, 7))
    assert nndyno.results("eval", net, *SEGMENT, "--framing", "letterbox")[0]["metrics"]["mIoU"] == 1
    for framing in ("square", "cover"):
        [result] = nndyno.results("eval", fixed_map(tmp_path, RIGHT_HALF), *SEGMENT, "--framing", framing)
        assert (result["metrics"], warning_codes(result)) == (
            {"mIoU": 0.5, "pixel_accuracy": 0.5},
            ["unanswered_pixels"],
        )


@pytest.mark.parametrize(
    ("output", "reading"),
    [(RIGHT_HALF[None] * 0.6 + 0.2, "foreground probabilities"), (RIGHT_HALF[..., None] * 6 - 3, "foreground logits")],
)
def test_one_channel_scores_the_foreground(nndyno, tmp_path, output, reading):
    halves(tmp_path)
    [result] = nndyno.results("eval", fixed_map(tmp_path, output), *SEGMENT)
    assert (result["metrics"]["mIoU"], result["evaluation"]["reading"]) == (1, reading)


def test_labels_may_be_large_shifted_or_ignored(nndyno, tmp_path):
    halves(tmp_path, 700, 701, "I;16")
    net = fixed_map(tmp_path, RIGHT_HALF)
    assert nndyno.results("eval", net, *SEGMENT, "--label-offset", -700)[0]["metrics"]["mIoU"] == 1
    halves(tmp_path, 0, 1)
    net = fixed_map(tmp_path, np.tile([1, 1, 0, 1], (1, 4, 1)))
    [result] = nndyno.results("eval", net, *SEGMENT, "--ignore-label", 0)
    assert (result["metrics"], warning_codes(result)) == ({"mIoU": 0.5, "pixel_accuracy": 0.5}, ["one_class"])


@pytest.mark.parametrize(("white", "mode"), [(255, "L"), (65535, "I;16")])
def test_white_is_the_foreground_of_masks_in_black_and_white(nndyno, tmp_path, white, mode):
    halves(tmp_path, 0, white, mode)
    for found, expected in [(RIGHT_HALF * 0.6 + 0.2, 1), (RIGHT_HALF * white, 1), (RIGHT_HALF * 0 + 0.2, 0.25)]:
        [result] = nndyno.results("eval", fixed_map(tmp_path, found), *SEGMENT)
        assert (result["metrics"]["mIoU"], result["warnings"]) == (expected, [])
    [result] = nndyno.results("eval", tmp_path / "net.onnx", *SEGMENT, "--ignore-label", white)
    assert (result["metrics"]["mIoU"], warning_codes(result)) == (1, ["one_class"])


@pytest.mark.parametrize(("value", "cause"), [(255, "give --ignore-label 255"), (128, "can match (128)")])
def test_masks_that_do_not_suit_the_models_classes_are_refused(nndyno, tmp_path, value, cause):
    halves(tmp_path, 0, value)
    assert cause in nndyno.refusal("eval", segmenter(tmp_path / "net.onnx"), *SEGMENT)


def test_images_beyond_the_budget_are_wrong(nndyno, tmp_path):
    halves(tmp_path, count=8)
    [result] = nndyno.results("eval", fixed_map(tmp_path, RIGHT_HALF), *SEGMENT, "--budget", "1ns")
    assert result["metrics"] == {"mIoU": 0.25, "pixel_accuracy": 0.25, "mIoU_reached": 1}


@pytest.mark.parametrize(
    ("damage", "code", "cause"),
    [
        (lambda mask: mask.unlink(), "unlabelled_images", "without a mask (1): 2.jpg"),
        (lambda mask: save_mask(mask.with_stem("9"), [[0]]), "missing_images", "without an image (1): 9.png"),
        (lambda mask: save_mask(mask, [[0]]), "broken_images", "2.png: the mask is 1x1, but its image is 16x8"),
        (lambda mask: save_mask(mask, np.zeros((8, 16)), "RGB"), "broken_images", "2.png: the mask is in RGB"),
        (lambda mask: mask.write_bytes(mask.read_bytes()[:50]), "broken_images", "2.png: the file is cut short"),
    ],
)
def test_what_is_left_out_is_named_and_fails_a_gate(nndyno, tmp_path, damage, code, cause):
    halves(tmp_path, count=3)
    damage(tmp_path / "masks/2.png")
    document = nndyno.document("eval", fixed_map(tmp_path, RIGHT_HALF), *SEGMENT, "--min-accuracy", "50%", status=1)
    [result], [warning] = document["results"], [each for each in document["warnings"] if each["code"] == code]
    assert cause in warning["message"]
    assert (result["metrics"]["mIoU"], result["evaluation"]["left_out"]) == (1, 1)


def test_masks_may_lie_among_the_images(nndyno, tmp_path):
    halves(tmp_path)
    (tmp_path / "masks/0.png").rename(tmp_path / "images/0.png")
    nndyno("eval", fixed_map(tmp_path, RIGHT_HALF), *IMAGES, "--truth", "images", "--min-accuracy", "100%")


def test_bad_input_is_refused(nndyno, tmp_path):
    halves(tmp_path)
    assert "not those of a segmenter" in nndyno.refusal("eval", vision.by_colour(tmp_path / "a.onnx"), *SEGMENT)
    net = fixed_map(tmp_path, RIGHT_HALF)
    assert "folder of PNG masks" in nndyno.refusal("eval", net, *IMAGES, "--truth", "masks/0.png")
    assert "--head needs --task detect" in nndyno.refusal("eval", net, *SEGMENT, "--head", "detr")
    halves(tmp_path, mode="RGB")
    assert "palette index" in nndyno.refusal("eval", net, *SEGMENT)
