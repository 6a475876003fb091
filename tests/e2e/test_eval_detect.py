"""Detectors' heads on graphs with known answers, and YOLO's truth."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.e2e.harness import warning_codes
from tests.e2e.test_eval import DETECT, lines
from tests.e2e.test_eval_segment import half_width
from tests.models import coco, onnx, vision

# Images of 200x100. Letterboxed to 64x64 they lie on rows 16 to 48.
BOXES = np.array([[50, 25, 100, 25], [10, 10, 40, 60], [120, 50, 60, 40.0]])
CLASSES, SCORES = [1, 0, 2], np.array([0.9, 0.6, 0.3])
IDS = [3, 5, 8]
CORNERS = np.hstack([BOXES[:, :2], BOXES[:, :2] + BOXES[:, 2:]]) * 0.32 + [0, 16, 0, 16]
CENTRES = np.hstack([(CORNERS[:, :2] + CORNERS[:, 2:]) / 2, CORNERS[:, 2:] - CORNERS[:, :2]])
SHARES = np.hstack([BOXES[:, :2] + BOXES[:, 2:] / 2, BOXES[:, 2:]]) / [200, 100, 200, 100]


def table(*columns, rows=30):
    filled = np.column_stack(columns)
    return np.pad(filled, ((0, rows - len(filled)), (0, 0)))[None]


def one_hot(values, classes=3):
    return np.eye(classes)[CLASSES] * np.reshape(values, (-1, 1))


def yolov5(classes=3, scale=1.0):
    """With a weaker twin of the first box, at an overlap of 2/3, and a sure class where there is no object."""
    head = table(CENTRES * scale, SCORES / 0.9, one_hot(0.9, classes))
    head[0, 3] = head[0, 0] * 1
    head[0, 3, [0, 4]] = (CENTRES[0, 0] + CENTRES[0, 2] / 5) * scale, 0.5
    head[0, 4, :6] = *(CENTRES[2] * scale), 0, 1
    return head


def rt_detr_pair():
    scores = np.clip(table(one_hot(SCORES)), 1e-9, 1)
    return [np.log(scores / (1 - scores)), table(SHARES)]


HEADS = {
    "yolov5": ("yolov5", [yolov5()], ()),
    "yolov5 in shares, transposed": ("yolov5", [yolov5(scale=1 / 64).transpose(0, 2, 1)], ()),
    "end to end": ("end_to_end", [table(CORNERS, SCORES, CLASSES)], ()),
    "end to end in shares, 4 rows": ("end_to_end", [table(CORNERS / 64, SCORES, CLASSES, rows=4)], ()),
    "yolov7": ("end_to_end", [np.column_stack([np.zeros(3), CORNERS, CLASSES, SCORES])], ()),
    "mmdeploy": ("end_to_end", [table(CORNERS, SCORES), table(CLASSES)[..., 0]], ()),
    "transposed yolov8": ("yolov8", [table(CENTRES, one_hot(SCORES))], ()),
    "ultralytics": ("rt_detr", [table(SHARES, one_hot(SCORES), rows=300)], ("--head", "rt_detr")),
    "ultralytics, listed": ("rt_detr", [table(SHARES, SCORES, CLASSES)], ("--head", "rt_detr")),
    "hugging face": ("rt_detr", rt_detr_pair(), ()),
}


@pytest.fixture
def truth(tmp_path):
    """The objects stray further from the boxes in each image."""
    random, annotations = np.random.default_rng(0), []
    for image in range(1, 7):
        vision.plain(tmp_path / f"images/{image}.jpg", vision.RED, (200, 100))
        for box, index in zip(BOXES, CLASSES, strict=True):
            moved = (box + random.uniform(-1.5, 1.5, 4) * image).tolist()
            entry = {"image_id": image, "category_id": IDS[index], "bbox": moved, "area": moved[2] * moved[3]}
            annotations.append({"id": len(annotations) + 1, "iscrowd": 0, **entry})
    content = {
        "images": [{"id": i, "file_name": f"{i}.jpg"} for i in range(1, 7)],
        "annotations": annotations,
        "categories": [{"id": id_, "name": name} for id_, name in zip(IDS, "abc", strict=True)],
    }
    coco.write(tmp_path / "truth.json", content)
    return content


def known_answers(ids=IDS):
    return [
        {"image_id": image, "category_id": ids[index], "bbox": box.tolist(), "score": score}
        for image in range(1, 7)
        for box, index, score in zip(BOXES, CLASSES, SCORES.tolist(), strict=True)
    ]


def assert_found(tmp_path, expected):
    found = json.loads((tmp_path / "found.json").read_text())
    assert found == [{key: pytest.approx(value, abs=1e-4) for key, value in each.items()} for each in expected]


def assert_pycocotools_figures(result, tmp_path):
    expected = coco.reference(tmp_path / "truth.json", coco.write(tmp_path / "known.json", known_answers())).stats
    assert 0.2 < expected[0] < 0.9
    assert [result["metrics"][key] for key in coco.FIGURES] == [None if x < 0 else pytest.approx(x) for x in expected]


@pytest.mark.parametrize("name", HEADS)
def test_each_head_gives_the_known_boxes_and_pycocotools_ap(nndyno, tmp_path, truth, name):
    head, outputs, flags = HEADS[name]
    net = vision.fixed(tmp_path / "net.onnx", outputs)
    [result] = nndyno.results("eval", net, *DETECT, *flags, "--predictions", "found.json")
    assert_found(tmp_path, known_answers())
    assert_pycocotools_figures(result, tmp_path)
    preprocess = result["evaluation"]["preprocess"]
    assert (result["evaluation"]["reading"], result["warnings"]) == (head, [])
    assert preprocess["framing"] == ("stretch" if head == "rt_detr" else "letterbox")
    values = ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375]) if name == "mmdeploy" else ([0] * 3, [255] * 3)
    assert (preprocess["mean"], preprocess["deviation"]) == values


def test_each_figure_has_the_jackknife_of_pycocotools_figures(nndyno, tmp_path, truth):
    [result] = nndyno.results("eval", vision.fixed(tmp_path / "net.onnx", [yolov5()]), *DETECT)
    without = []
    for image in range(1, 7):
        rest = truth | {"images": [each for each in truth["images"] if each["id"] != image]}
        found = [each for each in known_answers() if each["image_id"] != image]
        files = coco.write(tmp_path / "rest.json", rest), coco.write(tmp_path / "found.json", found)
        without.append(coco.reference(*files).stats)
    for key in ("AP", "AP75", "AR100"):
        value, reach = result["metrics"][key], half_width(np.array(without)[:, list(coco.FIGURES).index(key)])
        bounds = result["evaluation"]["intervals"][key]
        assert (bounds["low"], bounds["high"]) == pytest.approx((max(value - reach, 0), min(value + reach, 1)))


def part_of_coco(tmp_path, truth):
    names = {2: "bicycle", 3: "car", 18: "dog"}
    coco.write(tmp_path / "truth.json", truth | {"categories": [{"id": i, "name": names[i]} for i in names]})


@pytest.mark.parametrize(("output", "ids"), [(yolov5(80), [1, 2, 3]), (table(CORNERS, SCORES, [1, 0, 16]), [1, 2, 18])])
def test_cocos_classes_find_their_ids_in_a_part_of_it(nndyno, tmp_path, truth, output, ids):
    part_of_coco(tmp_path, truth)
    net = vision.fixed(tmp_path / "net.onnx", [output])
    [result] = nndyno.results("eval", net, *DETECT, "--predictions", "found.json")
    assert_found(tmp_path, known_answers(ids))
    assert warning_codes(result) == ["chance_level"]


def test_classes_that_may_be_cocos_or_the_truths_need_labels(nndyno, tmp_path, truth):
    part_of_coco(tmp_path, truth)
    run = ("eval", vision.fixed(tmp_path / "net.onnx", [table(CORNERS, SCORES, CLASSES)]), *DETECT)
    [result] = nndyno.results(*run, status=2)
    assert "--labels" in result["reason"] and not result.get("metrics")
    nndyno(*run, "--labels", lines(tmp_path / "labels.txt", ["bicycle", "car", "dog"]), "--predictions", "found.json")
    assert_found(tmp_path, known_answers([2, 3, 18]))


def yolox(decoded=False):
    """For 64x64 there are 8x8, 4x4 and 2x2 cells. One object lies in each grid."""
    head = np.zeros((1, 84, 8))
    head[0, :, :4] = np.abs(np.random.default_rng(0).normal(20, 5, (84, 4))) if decoded else (0.5, 0.5, -0.3, 0.2)
    for box, score, index, stride, first in zip(CENTRES, SCORES, CLASSES, (8, 16, 32), (0, 64, 80), strict=True):
        cell = box[:2] // stride
        place = box if decoded else [*(box[:2] / stride - cell), *np.log(box[2:] / stride)]
        head[0, int(first + cell[1] * 64 / stride + cell[0])] = *place, score / 0.9, *np.eye(3)[index] * 0.9
    return head


@pytest.mark.parametrize(
    ("output", "flags", "head"),
    [
        (yolox(), (), "yolox"),
        (yolox().transpose(0, 2, 1), (), "yolox"),
        (yolox(decoded=True), ("--head", "yolox"), "yolox"),
        (yolox(decoded=True), (), "yolov5"),
    ],
)
def test_yoloxs_offsets_are_decoded_and_it_gets_its_own_pixels(nndyno, tmp_path, truth, output, flags, head):
    net = vision.fixed(tmp_path / "net.onnx", [output])
    [result] = nndyno.results("eval", net, *DETECT, *flags, "--predictions", "found.json")
    assert_found(tmp_path, known_answers())
    assert_pycocotools_figures(result, tmp_path)
    preprocess = result["evaluation"]["preprocess"]
    assert (result["evaluation"]["reading"], result["warnings"]) == (head, [])
    assert (preprocess["channels"], preprocess["deviation"][0]) == (("bgr", 1) if head == "yolox" else ("rgb", 255))


@pytest.mark.parametrize(("rows", "flags"), [(83, ()), (84, ("--head", "yolov5"))])
def test_boxes_that_are_not_decoded_are_refused(nndyno, tmp_path, truth, rows, flags):
    net = vision.fixed(tmp_path / "net.onnx", [yolox()[:, :rows]])
    assert "not decoded" in nndyno.refusal("eval", net, *DETECT, *flags)


@pytest.mark.parametrize(
    ("classes", "output", "head", "rival"),
    [
        (4, yolov5(), "yolov8", None),
        (3, table(SHARES, one_hot(SCORES), rows=300), "yolov8", "rt_detr"),
        (2, table(CORNERS, SCORES, [0, 1, 0]), "yolov8", "end_to_end"),
        (1, table(CORNERS, SCORES, [0, 0, 0]), "end_to_end", None),
        (1, table(CENTRES, SCORES, [0.99] * 3), "yolov5", None),
    ],
)
def test_the_truths_count_of_classes_chooses_among_heads_of_one_shape(
    nndyno, tmp_path, truth, classes, output, head, rival
):
    coco.write(tmp_path / "truth.json", truth | {"categories": [{"id": 3 + i, "name": "x"} for i in range(classes)]})
    net = vision.fixed(tmp_path / "net.onnx", [output])
    if rival:
        assert f"--head {head} or --head {rival}" in nndyno.refusal("eval", net, *DETECT)
    for flags, reading in [(("--head", head), head), (("--head", rival), rival)] if rival else [((), head)]:
        assert nndyno.results("eval", net, *DETECT, *flags)[0]["evaluation"]["reading"] == reading


@pytest.mark.parametrize(
    ("head", "outputs", "cause"),
    [
        ("detr", [yolov5()], "not those of the head detr"),
        ("tflite", rt_detr_pair(), "not those of the head tflite"),
        ("end_to_end", [yolov5()], "1xNx6"),
        ("end_to_end", [table(SHARES, SCORES, CLASSES)], "two corners"),
        ("rt_detr", [table(CENTRES, one_hot(SCORES))], "not in shares"),
        ("yolov8", [yolov5()], "the model has 4 classes and the truth 3"),
        ("end_to_end", [table(CORNERS, SCORES, [0, 1, 7])], "a class 7"),
    ],
)
def test_a_head_that_the_outputs_cannot_be_is_refused(nndyno, tmp_path, truth, head, outputs, cause):
    assert cause in nndyno.refusal("eval", vision.fixed(tmp_path / "net.onnx", outputs), *DETECT, "--head", head)


def test_a_head_that_shows_only_at_run_time_never_gets_anothers_preprocessing(nndyno, tmp_path, truth):
    logits, boxes = (each.astype(np.float32) for each in rt_detr_pair())
    nodes = [
        onnx.node("ReduceMax", ["image"], ["most"], keepdims=0),
        onnx.node("Greater", ["most", "lowest"], ["yes"]),
        onnx.node("And", ["yes", "three"], ["kept"]),
        onnx.node("Compress", ["all", "kept"], ["logits"], axis=2),
        onnx.node("Identity", ["boxes"], ["pred_boxes"]),
    ]
    constants = {"all": logits, "boxes": boxes, "lowest": np.float32(-9), "three": np.ones(3, bool)}
    outputs = [onnx.value("logits", np.float32, [1, 30, None]), onnx.value("pred_boxes", np.float32, [1, 30, 4])]
    net = onnx.build(tmp_path / "net.onnx", nodes, [onnx.value("image", np.float32, [1, 3, 8, 8])], outputs, constants)
    assert "give --head rt_detr" in nndyno.refusal("eval", net, *DETECT)
    assert_pycocotools_figures(nndyno.results("eval", net, *DETECT, "--head", "rt_detr")[0], tmp_path)


def test_the_worst_images_are_those_with_the_lowest_f1(nndyno, tmp_path, truth):
    objects = [each | {"iscrowd": 0} for each in known_answers() if each["score"] > 0.5]
    objects[2]["bbox"] = [0, 0, 5, 5]  # in image 2, a box with no object and an object with no box
    objects.append(objects[8] | {"category_id": 8})  # in image 5, an object with no box
    coco.write(tmp_path / "truth.json", truth | {"annotations": objects})
    [result] = nndyno.results("eval", vision.fixed(tmp_path / "net.onnx", [yolov5()]), *DETECT)
    worst = [
        [each[key] for key in ("sample", "value", "truth", "answer")]
        for each in result["evaluation"]["worst"]["samples"]
    ]
    assert worst == [["2.jpg", 0.5, "a x1, b x1", "a x1, b x1"], ["5.jpg", 0.8, "a x1, b x1, c x1", "a x1, b x1"]]


@pytest.fixture
def yolo(tmp_path, truth):
    """The same truth in YOLO's form, with boxes and polygons. Images 5 and 6 have no object, and 1 is stored turned."""
    truth["annotations"] = truth["annotations"][:12]
    coco.write(tmp_path / "truth.json", truth)
    (tmp_path / "set/labels/val").mkdir(parents=True)
    (tmp_path / "set/images").mkdir()
    (tmp_path / "images").rename(tmp_path / "set/images/val")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 200)).save(tmp_path / "set/images/val/1.jpg", exif=exif.tobytes())
    for each in truth["annotations"]:
        x, y, width, height = np.array(each["bbox"]) / [200, 100, 200, 100]
        row = (x + width / 2, y + height / 2, width, height)
        if each["image_id"] % 2:
            row = (x, y + height / 2, x + width / 2, y, x + width, y + height)
        with (tmp_path / f"set/labels/val/{each['image_id']}.txt").open("a") as file:
            print(IDS.index(each["category_id"]), *row, file=file)
    (tmp_path / "set/labels/val/5.txt").touch()
    return ("eval", vision.fixed(tmp_path / "net.onnx", [yolov5()]), "--task", "detect")


FOLDERS = ("--images", "set/images/val", "--truth", "set/labels/val")


@pytest.mark.parametrize(
    ("yaml", "flags"),
    [
        ("", FOLDERS),
        ("names: [a, b, c]\nval: ../images/val\nnc: 3", ("--truth", "set/data.yaml")),
        ("path: set\nval: images/val # all\nnames:\n  2: c\n  0: a\n  1: 'b'", ("--truth", "set/data.yaml")),
        ("path: /moved\nval: [list.txt]\nnames:\n- a\n- b\n- c", ("--truth", "set/data.yaml")),
        ("names: [a, b, c]", ("--truth", "set/data.yaml", "--images", "set/images/val")),
    ],
)
def test_yolos_truth_gives_the_figures_of_cocos(nndyno, tmp_path, yolo, yaml, flags):
    (tmp_path / "set/data.yaml").write_text(yaml)
    lines(tmp_path / "set/list.txt", [f"./images/val/{i}.jpg" for i in range(1, 7)])
    lines(tmp_path / "set/labels/val/classes.txt", "abc")
    [result] = nndyno.results(*yolo, *flags, "--min-accuracy", "1%", "--predictions", "found.json")
    assert_pycocotools_figures(result, tmp_path)
    assert_found(tmp_path, known_answers([0, 1, 2]))
    assert sorted(each["name"] for each in result["evaluation"]["classes"]) == ["a", "b", "c"]


def test_yolos_labels_need_no_names_and_are_part_of_the_datas_hash(nndyno, tmp_path, yolo):
    [before] = nndyno.results(*yolo, *FOLDERS)
    assert_pycocotools_figures(before, tmp_path)
    lines(tmp_path / "set/labels/val/5.txt", ["0 0.5 0.5 0.1 0.1"] * 2)
    [after] = nndyno.results(*yolo, *FOLDERS)
    assert after["evaluation"]["data_hash"] != before["evaluation"]["data_hash"]
    assert sum(each["count"] for each in after["evaluation"]["classes"]) == 13


@pytest.mark.parametrize(
    ("name", "row", "code", "cause"),
    [
        ("9.txt", "0 0.5 0.5 0.1 0.1", "missing_images", "9.txt"),
        ("5.txt", "0 50 50 10 10", "broken_labels", "5.txt, line 1: 50 is not a share"),
        ("5.txt", "0 0.5 0.5 0.1 0.1 0.9", "broken_labels", "it has 6 numbers"),
        ("5.txt", "0 0,5 0,5 0,1 0,1", "broken_labels", "'0,5' is not a number"),
        ("5.txt", "3 0.5 0.5 0.1 0.1", "broken_labels", "from 0 to 2"),
        ("../../images/val/2.jpg", "text", "broken_images", "2.jpg"),
    ],
)
def test_what_yolos_truth_leaves_out_is_named_and_fails_a_gate(nndyno, tmp_path, yolo, name, row, code, cause):
    lines(tmp_path / "set/classes.txt", "abc").rename(tmp_path / "set/labels/classes.txt")
    lines(tmp_path / "set/labels/val" / name, [row])
    document = nndyno.document(*yolo, *FOLDERS, "--min-accuracy", "1%", status=1)
    assert cause in {each["code"]: each["message"] for each in document["warnings"]}[code]
    assert document["results"][0]["evaluation"]["left_out"] == 1


@pytest.mark.parametrize(
    ("yaml", "cause"),
    [
        ("names: [a, b", "not YAML"),
        ("val: images/val", "it needs 'names'"),
        ("names: {1: a}\nval: images/val", "from 0 to 0"),
        ("names: [a]\nnc: 2", "'nc' is 2"),
        ("nc: 100001", "more than 100000 classes"),
        ("names: [a]\nval: elsewhere", "which is not there"),
        ("names: [a]", "--images"),
        ("#" * (1 + 2**20), "1 MiB"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_data_yaml_is_refused(nndyno, tmp_path, yolo, yaml, cause):
    (tmp_path / "set/data.yaml").write_text(yaml)
    message = nndyno.refusal(*yolo, "--truth", "set/data.yaml")
    assert "data.yaml" in message
    assert cause in message


def test_a_detectors_own_names_find_the_categories(nndyno, tmp_path, truth):
    net = vision.fixed(tmp_path / "net.onnx", [yolov5()])
    (tmp_path / "metadata.yaml").write_text("task: detect\nimgsz: [64, 64]\nnames: [c, a, b]\n")
    nndyno("eval", net, *DETECT, "--predictions", "found.json")
    assert_found(tmp_path, known_answers([8, 3, 5]))
