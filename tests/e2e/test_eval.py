import json
import os
import signal

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageOps
from scipy.stats import binomtest

from tests.e2e.harness import ROOT, fake, wait_for_runs, warning_codes
from tests.models import coco, vision
from tests.models.vision import BLUE, GREEN, RED

CLASSIFY = ("--task", "classify", "--images", "images")
DETECT = ("--task", "detect", "--images", "images", "--truth", "truth.json")
NAMES = ["red", "green", "blue"]
COUNT = 30


def lines(path, rows):
    path.write_text("".join(f"{row}\n" for row in rows))
    return path


@pytest.fixture
def colours(tmp_path):
    """Red, green and blue images in turn. Returns the flags that name them and their truth."""
    for i in range(COUNT):
        vision.plain(tmp_path / f"images/image-{i}.png", (RED, GREEN, BLUE)[i % 3])
    return (*CLASSIFY, "--truth", lines(tmp_path / "truth.txt", [i % 3 for i in range(COUNT)]))


@pytest.fixture
def model(tmp_path):
    return vision.by_colour(tmp_path / "net.onnx")


def test_top_k_is_that_of_pillow_and_the_python_api_on_each_runtime(nndyno, tmp_path):
    random, shape = np.random.default_rng(0), (1, 3, 14, 14)
    weights = random.normal(size=(3 * 14 * 14, 12))
    models = (
        vision.linear(tmp_path / "a.onnx", weights, shape),
        vision.linear_tflite(tmp_path / "a.tflite", weights, shape),
    )
    session, ranks, truth = onnxruntime.InferenceSession(models[0]), [], random.integers(0, 12, 40)
    (tmp_path / "images").mkdir()
    for i, label in enumerate(truth):
        vision.noise(i, 48, 32).save(tmp_path / f"images/{i}.jpg")
        image = Image.open(tmp_path / f"images/{i}.jpg").resize((24, 16), Image.BILINEAR).crop((5, 1, 19, 15))
        values = (np.asarray(image) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        [[scores]] = session.run(None, {"image": values.transpose(2, 0, 1)[None].astype(np.float32)})
        ranks.append(list(np.argsort(-scores)).index(label))
    flags = (*CLASSIFY, "--truth", lines(tmp_path / "truth.txt", truth), "--preprocess", "torchvision")
    results = nndyno.results("eval", models[0], *flags, "--on", "onnxruntime", "--on", "openvino")
    for result in results + nndyno.results("eval", models[1], *flags, "--on", "litert"):
        for k in range(1, 6):
            expected = binomtest(sum(rank < k for rank in ranks), 40)
            assert result["metrics"][f"top_{k}"] == pytest.approx(expected.statistic)
            bounds = result["evaluation"]["intervals"][f"top_{k}"].values()
            assert tuple(bounds) == pytest.approx(tuple(expected.proportion_ci(method="wilson")))
        assert result["latency"]["count"] == 39


def test_executorch_classifies(nndyno, colours):
    [result] = nndyno.results("eval", ROOT / "tests/models/pte/channel_means.pte", *colours)
    assert result["metrics"]["top_1"] == 1


def pillow_pixels(image, framing, filter):
    """An image of 40x25 on an input of 10x10."""
    resample = Image.Resampling["BOX" if filter == "area" else filter.upper()]
    if framing == "letterbox":
        canvas = Image.new("RGB", (10, 10), (114, 114, 114))
        canvas.paste(image.resize((10, 6), resample), (0, 2))
        return np.asarray(canvas)
    box = {"inception": (9, 2, 30, 23), "ovic": (2, 2, 37, 23), "stretch": (0, 0, 40, 25)}[framing]
    return np.asarray(image.crop(box).resize((10, 10), resample))


def assert_input_is(nndyno, tmp_path, pixels, *flags):
    expected = np.stack(pixels).reshape(len(pixels), -1).astype(np.float32)
    net = vision.matcher(tmp_path / "match.onnx", expected, (1, *pixels[0].shape))
    truth = lines(tmp_path / "truth.txt", range(len(pixels)))
    [result] = nndyno.results("eval", net, *CLASSIFY, "--truth", truth, *flags)
    assert (result["evaluation"]["confusions"], result["evaluation"]["reached"]) == ([], len(pixels))


@pytest.mark.parametrize(
    ("preset", "filter"),
    [
        ("inception", "bilinear"),
        ("ovic", "bicubic"),
        ("stretch", "lanczos"),
        ("stretch", "nearest"),
        ("stretch", "area"),
        ("letterbox", "bilinear"),
    ],
)
def test_resizing_equals_pillows(nndyno, tmp_path, preset, filter):
    (tmp_path / "images").mkdir()
    image = vision.noise(0, 40, 25)
    image.save(tmp_path / "images/0.png")
    pixels = pillow_pixels(image, preset, filter)[..., ::-1]
    assert_input_is(nndyno, tmp_path, [pixels], "--preprocess", preset, "--resize", filter, "--channels", "bgr")


def test_each_kind_of_file_decodes_as_in_pillow(nndyno, tmp_path):
    kinds = [("jpg", mode, {}) for mode in ("RGB", "L", "CMYK")] + [("jpg", "RGB", {"progressive": True})]
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        kinds.append(("jpg", "RGB", {"exif": exif.tobytes()}))
    kinds += [("png", mode, {}) for mode in ("RGB", "RGBA", "P", "LA", "1", "I;16")]
    kinds += [("bmp", mode, {}) for mode in ("RGB", "RGBA", "P", "1")]
    (tmp_path / "images").mkdir()
    pixels = []
    for i, (suffix, mode, options) in enumerate(kinds):
        path, image = tmp_path / f"images/{i}.{suffix}", vision.noise(i, 9, 7)
        if mode == "I;16":
            image = image.convert("L")
            Image.fromarray(np.asarray(image).astype(np.uint16) * 257).save(path)
        else:
            image.convert(mode).save(path, **options)
            image = ImageOps.exif_transpose(Image.open(path))
        pixels.append(np.asarray(image.convert("RGB").resize((11, 11), Image.BILINEAR)))
    assert_input_is(nndyno, tmp_path, pixels, "--preprocess", "stretch")


@pytest.mark.parametrize(
    "rows",
    [
        [NAMES[i % 3] for i in range(COUNT)],
        [f"n0000000{i % 3}" for i in range(COUNT)],
        [
            "\ufeffMy photos\r",
            "file;class\r",
            ";\r",
            *(f'"image-{i}.png";{NAMES[i % 3].upper()}\r' for i in range(COUNT)),
        ],
        [f"val/image-{i} {i % 3}" for i in reversed(range(COUNT))],
        [f'"my, ""own"" note"  "image-{i}.png"   " {NAMES[i % 3]} "' for i in range(COUNT)],
    ],
    ids=["names", "wordnet ids", "spreadsheet", "stems", "quotes between spaces"],
)
def test_each_form_of_truth(nndyno, tmp_path, colours, model, rows):
    lines(tmp_path / "truth.txt", rows)
    labels = lines(tmp_path / "labels.txt", [f"n0000000{i} {name}, other {i}" for i, name in enumerate(NAMES)])
    document = nndyno.document("eval", model, *colours, "--labels", labels)
    assert (document["results"][0]["metrics"]["top_1"], document["results"][0]["evaluation"]["images"]) == (1, COUNT)
    assert "missing_images" not in warning_codes(document)


def test_a_folder_for_each_class_and_broken_images(nndyno, tmp_path):
    for name, colour in (("red", RED), ("green", GREEN), ("blue", BLUE), ("blue", RED)):
        vision.plain(tmp_path / f"images/{name}/{colour}.bmp", colour)
    for name in ("cut.jpg", "cut.png", "cut.bmp"):
        vision.noise(0, 64, 64).save(path := tmp_path / "images/red" / name)
        path.write_bytes(path.read_bytes()[:1500])
    sorted_model = vision.by_colour(tmp_path / "net.onnx", (2, 1, 0))
    [result] = nndyno.results("eval", sorted_model, *CLASSIFY)
    evaluation = result["evaluation"]
    assert (result["metrics"]["top_1"], len(evaluation["broken"])) == (0.75, 3)
    assert evaluation["classes"][0] == {"name": "blue", "count": 2, "value": 0.5}
    assert evaluation["confusions"] == [{"truth": "blue", "answer": "red", "count": 1}]
    assert "red/cut.jpg: Premature end" in nndyno("eval", sorted_model, *CLASSIFY).stdout


@pytest.mark.parametrize("by_name", [False, True])
def test_models_with_and_without_a_background_class_agree(nndyno, tmp_path, colours, by_name):
    without = vision.by_colour(tmp_path / "a.onnx", (0, 1, 2), 1000)
    with_one = vision.by_colour(tmp_path / "b.onnx", (1, 2, 3), 1001)
    labels = lines(tmp_path / "labels.txt", ["background", "crane", "crane", "blue", *range(997)])
    if by_name:
        lines(tmp_path / "truth.txt", [("crane", "crane", "blue")[i % 3] for i in range(COUNT)])
    first, second = nndyno.results("eval", without, with_one, *colours, *("--labels", labels) * by_name)
    assert (first["metrics"]["top_1"], second["metrics"]["top_1"], second["metrics"]["agreement"]) == (1, 1, 1)


@pytest.mark.parametrize(("dtype", "zero_point"), [(np.uint8, 128), (np.int8, 0)])
def test_a_quantised_input_is_clamped_and_not_wrapped(nndyno, tmp_path, colours, dtype, zero_point):
    net = vision.linear_tflite(
        tmp_path / "a.tflite", np.eye(3), (1, 1, 1, 3), dtype, scale=1 / 128, zero_point=zero_point
    )
    assert nndyno.results("eval", net, *colours)[0]["metrics"]["top_1"] == 1


def test_chance_gets_a_hint_and_the_check_finds_the_cause(nndyno, tmp_path, colours, model):
    shifted = vision.by_colour(tmp_path / "shifted.onnx", (1, 2, 3), 50)
    swapped = vision.by_colour(tmp_path / "swapped.onnx", (2, 1, 0))
    results = nndyno.results("eval", model, shifted, swapped, *colours, "--check-preprocess")
    assert "--label-offset 1 gives a top-1 of 100.0%" in results[1]["warnings"][0]["message"]
    assert "chance_level" not in warning_codes(results[0])
    checks = [result["evaluation"]["check"] for result in results]
    assert [check["clearly_better"] for check in checks] == [False, True, True]
    assert [check["trials"][0]["flags"] for check in checks[1:]] == ["--label-offset 1", "--channels bgr"]


def test_a_worse_slower_model_is_shown_up(nndyno, tmp_path, colours):
    good = vision.by_colour(tmp_path / "good.onnx", (0, 1, 2), 300)
    bad = vision.by_colour(tmp_path / "bad.onnx", (0, 1, 9), 300, delay=5)
    first, second = nndyno.results("eval", good, bad, *colours, "--max-drop", "5%", status=1)
    comparison = second["evaluation"]["comparison"]
    assert (comparison["verdict"], comparison["gained"], comparison["lost"]) == ("worse", 0, 10)
    assert comparison["p_value"] == pytest.approx(binomtest(0, 10).pvalue)
    assert [flip["image"] for flip in comparison["flips"]] == [f"image-{i}.png" for i in range(2, COUNT, 3)]
    assert (first["evaluation"]["pareto"], second["evaluation"]["pareto"]) == (True, False)
    assert (first["status"], second["status"]) == ("ok", "failed")
    limits = ("--max-drop", "34%", "--min-accuracy", "66%")
    assert "Pareto front" in nndyno("eval", good, bad, *colours, *limits, "--details").stdout
    nndyno("eval", bad, *colours, "--min-accuracy", "67%", status=1)
    assert nndyno.results("eval", good, bad, *CLASSIFY)[1]["metrics"] == {"agreement": pytest.approx(2 / 3)}


def test_images_beyond_the_budget_count_as_wrong(nndyno, colours, model):
    """The first image is free, and the second begins with the budget unspent."""
    [result] = nndyno.results("eval", model, *colours, "--budget", "1ns")
    assert (result["evaluation"]["reached"], result["evaluation"]["budget_ns"]) == (2, COUNT)
    assert (result["metrics"]["top_1"], result["metrics"]["top_1_reached"]) == (2 / COUNT, 1)
    assert nndyno.results("eval", model, *colours, "--budget", "10s")[0]["metrics"]["top_1"] == 1


def test_ovic_validates_each_model(nndyno, tmp_path, colours, model):
    valid = vision.by_colour(tmp_path / "valid.onnx", (1, 2, 3), 1001, dtype=np.uint8)
    narrow = vision.by_colour(tmp_path / "narrow.onnx", dtype=np.uint8)
    results = nndyno.results("eval", valid, model, narrow, *colours, "--ovic", status=1)
    assert (results[0]["metrics"]["top_1"], results[0]["evaluation"]["budget_ns"]) == (1, COUNT * 30e6)
    assert "one input of uint8" in results[1]["reason"]
    assert "one output of 1x1001" in results[2]["reason"]
    assert "one thread" in nndyno.refusal("eval", valid, *colours, "--ovic", "--on", "onnxruntime,threads=2")


@pytest.mark.parametrize(("ending", "status"), [("interrupted", 130), ("crashed", 3)])
def test_an_early_end_keeps_what_was_measured(nndyno, tmp_path, any_model, ending, status):
    classes = np.arange(COUNT) % 4
    np.savez(tmp_path / "rows.npz", x=np.eye(4, dtype="f4")[classes], label=classes)
    run = ("eval", any_model, "--task", "classify", "--input", "rows.npz", "--json", "-")
    with nndyno.start(*run, "--on", fake("log=runs", "fault=hang", "at=10")) as process:
        wait_for_runs(tmp_path / "runs", 10)
        worker = int((tmp_path / "runs").read_text().split()[0])
        os.kill(*((worker, signal.SIGKILL) if ending == "crashed" else (process.pid, signal.SIGINT)))
        document = json.loads(process.stdout.read())
    [result] = document["results"]
    assert (process.returncode, result["status"], result["metrics"]["top_1"]) == (status, ending, 1)
    assert 0 < result["evaluation"]["reached"] < COUNT


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        ([0, 1], (), "has 2 lines for 30 images"),
        (["red"] * COUNT, (), "with --labels"),
        ([3] * COUNT, (), "the model has 3 classes"),
        (["image-1.png,1", "image-1.png,2"], (), "line 2: image-1.png has the label '1' already"),
        ([0] * COUNT, ("--preprocess", "inceptoin"), "did you mean 'inception'"),
        ([0] * COUNT, ("--max-drop", "1%"), "a second model"),
        ([0] * COUNT, ("--size", "9"), "takes 4x4"),
    ],
)
def test_bad_input_is_refused(nndyno, tmp_path, colours, model, rows, flags, cause):
    lines(tmp_path / "truth.txt", rows)
    assert cause in nndyno.refusal("eval", model, *colours, *flags)


def yolo_head(scale):
    """The object, a weaker twin of it, and empty anchors. A 200x100 image lies on rows 16 to 48 of 64."""
    head = np.zeros((1, 84, 100))
    head[0, :4, :2] = np.array([[32, 32.1], [28, 28], [32, 32], [8, 8]]) * scale
    head[0, 4 + 16, :2] = 0.75, 0.5
    return head


BOXES, CLASSES, SCORES = [[[0.25, 0.25, 0.5, 0.75], [9, 9, 9, 9]]], [[17, 0.5]], [[0.75, 7]]
LOGITS = np.log([[[1e-9] * 18 + [0.75, 0.25]]])
HEADS = {
    "tensorflow 1": ([BOXES, CLASSES, SCORES, [1]], {}),
    "tensorflow 2": ([SCORES, BOXES, [1], CLASSES], {}),
    "another order": ([BOXES, SCORES, CLASSES, [1]], {}),
    "yolo in pixels": ([yolo_head(1)], {}),
    "yolo in shares, transposed": ([yolo_head(1 / 64).transpose(0, 2, 1)], {}),
    "detr": ([LOGITS, [[[0.5, 0.375, 0.5, 0.25]]]], {"mask": True, "shape": (None, 3, None, None)}),
}


@pytest.fixture
def dogs(tmp_path):
    """Six images with the same dog."""
    ids = range(10, 16)
    truth = {
        "images": [
            {"id": i, "file_name": vision.plain(tmp_path / f"images/{i}.jpg", RED, (200, 100)).name} for i in ids
        ],
        "annotations": [{"id": i, "image_id": i, "category_id": 18, "bbox": [50, 25, 100, 25]} for i in ids],
        "categories": [{"id": 1, "name": "person"}, {"id": 18, "name": "dog"}],
    }
    coco.write(tmp_path / "truth.json", truth)


@pytest.mark.parametrize("head", HEADS)
def test_each_head_gives_the_box_in_the_images_pixels(nndyno, tmp_path, dogs, head):
    net = vision.fixed(tmp_path / "net.onnx", HEADS[head][0], **HEADS[head][1])
    [result] = nndyno.results("eval", net, *DETECT, "--predictions", "found.json")
    box = {"category_id": 18, "bbox": pytest.approx([50, 25, 100, 25]), "score": pytest.approx(0.75)}
    assert json.loads((tmp_path / "found.json").read_text()) == [{"image_id": i, **box} for i in range(10, 16)]
    assert result["metrics"]["AP"] == 1
    assert nndyno.results("score", "--truth", "truth.json", "found.json")[0]["metrics"] == result["metrics"]


def test_detectors_are_compared_and_their_classes_mapped(nndyno, tmp_path, dogs):
    good = vision.fixed(tmp_path / "good.onnx", [BOXES, CLASSES, SCORES, [1]])
    bad = vision.fixed(tmp_path / "bad.onnx", [BOXES, [[0, 0]], SCORES, [1]])
    _, second = nndyno.results("eval", good, bad, *DETECT)
    comparison = second["evaluation"]["comparison"]
    assert (comparison["verdict"], comparison["difference"], warning_codes(second)) == ("worse", -1, ["chance_level"])
    assert comparison["flips"][0].pop("thumbnail")
    assert comparison["flips"][0] == {"image": "10.jpg", "baseline": "dog x1", "answer": "person x1"}
    for flags in (("--labels", lines(tmp_path / "labels.txt", ["dog"])), ("--label-offset", 18)):
        assert nndyno.results("eval", bad, *DETECT, *flags)[0]["metrics"]["AP"] == 1
    assert "something other than" in nndyno.refusal("eval", good, *DETECT, "--predictions", "truth.json")


def test_compare_pairs_two_runs_of_a_detector_as_eval_does(nndyno, tmp_path, dogs):
    truth = json.loads((tmp_path / "truth.json").read_text())
    for annotation in truth["annotations"][:2]:
        annotation["category_id"] = 1
    coco.write(tmp_path / "truth.json", truth)
    for side, classes in {"old": CLASSES, "new": [[0, 0]]}.items():
        (tmp_path / side).mkdir()
        net = vision.fixed(tmp_path / side / "net.onnx", [BOXES, classes, SCORES, [1]])
        nndyno("eval", net, *DETECT, "--json", f"{side}.json")
    together = nndyno.results("eval", "old/net.onnx", "new/net.onnx", *DETECT)[1]["evaluation"]["comparison"]
    apart = nndyno.results("compare", "old.json", "new.json")[0]["change"]["figures"][-1]
    assert (apart["of"], apart["paired"]) == ("accuracy", True)
    assert apart["interval"] == pytest.approx(together["interval"])


def test_a_class_with_no_mistake_is_not_among_the_worst(nndyno, tmp_path):
    model = vision.by_colour(tmp_path / "net.onnx")
    for name, colour in (("0/a", vision.RED), ("1/b", vision.GREEN), ("2/c", vision.BLUE)):
        vision.plain(tmp_path / f"images/{name}.png", colour)
    run = ("eval", model, "--task", "classify", "--images", "images", "--markdown", "-")
    assert "worst classes" not in nndyno(*run).stdout
    vision.plain(tmp_path / "images/1/d.png", vision.RED)
    worst = nndyno(*run).stdout.split("worst classes")[1].split("\n\n")[0]
    assert worst.splitlines()[2:] == ["| class 1 | 2 | 50.0% |"]
