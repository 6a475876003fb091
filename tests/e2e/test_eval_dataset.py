"""What eval and score do with the parts of a dataset that they cannot use, and whether their advice works."""

import json
import os
import re
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.e2e.harness import PROGRAM, busy_cores, warning_codes
from tests.e2e.test_eval import BOXES, CLASSES, CLASSIFY, DETECT, NAMES, SCORES, assert_input_is, lines, yolo_head
from tests.models import coco, onnx, vision
from tests.models.vision import BLUE, GREEN, RED

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"
GATE = ("--min-accuracy", "95%")
COLOURS = (RED, GREEN, BLUE)


@pytest.fixture
def folders(tmp_path):
    """Twelve images in a folder for each class. Returns the command that scores them all right."""
    for i in range(12):
        vision.plain(tmp_path / f"images/{i % 3}-{NAMES[i % 3]}/{i}.png", COLOURS[i % 3])
    return ("eval", vision.by_colour(tmp_path / "net.onnx"), *CLASSIFY)


def messages(holder):
    return {warning["code"]: warning["message"] for warning in holder["warnings"]}


def tiff_of_16_bits(path, samples):
    """Pillow reads these, but does not write them."""
    height, width, _ = samples.shape
    data = samples.astype(">u2").tobytes()
    tags = {256: width, 257: height, 258: 16, 262: 2, 273: 8, 277: 3, 278: height, 279: len(data)}
    entries = b"".join(struct.pack(">HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    path.write_bytes(
        b"MM\0*" + struct.pack(">I", 8 + len(data)) + data + struct.pack(">H", len(tags)) + entries + bytes(4)
    )


def test_webp_and_tiff_decode_as_in_pillow(nndyno, tmp_path):
    more = {"save_all": True, "append_images": [vision.noise(99, 19, 17)]}
    kinds = [("webp", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)]
    kinds += [("webp", "RGB", more), ("TIFF", "RGB", more), ("tif", "RGB", {"big_tiff": True})]
    kinds += [("tif", mode, {}) for mode in ("RGB", "RGBA", "L", "LA", "P", "1", "CMYK")]
    kinds += [("tiff", "RGB", {"compression": each}) for each in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")]
    kinds += [("tif", "1", {"compression": "group4"}), ("tif", "YCbCr", {"compression": "jpeg"})]
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        kinds += [("webp", "RGB", {"exif": exif}), ("tif", "RGB", {"exif": exif, "compression": "tiff_lzw"})]
    (tmp_path / "images").mkdir()
    paths = [tmp_path / f"images/{i}.{kind[0]}" for i, kind in enumerate([*kinds, ["tif"]])]
    for i, (_, mode, options) in enumerate(kinds):
        image = vision.noise(i, 19, 17).convert(mode)
        if "A" in mode:
            image.putalpha(vision.noise(50 + i, 19, 17).convert("L"))
        if mode == "CMYK":
            image = Image.merge(mode, [*image.split()[:3], vision.noise(50, 19, 17).convert("L")])
        image.save(paths[i], **options)
    tiff_of_16_bits(paths[-1], np.random.default_rng(0).integers(0, 1 << 16, (17, 19, 3)))
    images = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths]
    pixels = [np.asarray(image.resize((21, 21), Image.BILINEAR)) for image in images]
    assert_input_is(nndyno, tmp_path, pixels, "--preprocess", "stretch")


@pytest.mark.parametrize("suffix", ["webp", "tif"])
def test_webp_and_tiff_as_input_and_in_a_suite(nndyno, tmp_path, suffix):
    for i, colour in enumerate(COLOURS):
        vision.plain(tmp_path / f"images/image-{i}.{suffix}", colour)
    model = vision.by_colour(tmp_path / "net.onnx")
    nndyno("dump", model, "--input", f"images/image-1.{suffix}", "-o", "out")
    assert np.load(next(tmp_path.glob("out/*/*/*scores.npy"))).argmax() == 1
    files = {"inputPath": "images", "groundTruth": "labels", "labels": lines(tmp_path / "labels", NAMES).name}
    test = {"name": "net.onnx", "dataset": files, "evaluator": {"className": "TopK"}}
    (tmp_path / "suite.json").write_text(json.dumps({"models": [test]}))
    assert nndyno.results("suite", "suite.json", "--complete-input-set")[0]["metrics"]["top_1"] == 1


def test_damaged_and_oversized_webp_and_tiff(nndyno, tmp_path, folders):
    folder = tmp_path / "images/0-red"
    for name in ("cut.webp", "cut.tif"):
        vision.noise(0, 64, 64).save(folder / name)
        (folder / name).write_bytes((folder / name).read_bytes()[:1000])
    Image.fromarray(np.ones((4, 4), np.float32)).save(folder / "floats.tif")
    Image.new("1", (1 << 14, 8193)).save(folder / "huge.tif", compression="group4")
    header = b"\x2f" + struct.pack("<I", 16383 | 16383 << 14) + bytes(11)
    (folder / "huge.webp").write_bytes(b"RIFF" + struct.pack("<I", 28) + b"WEBPVP8L" + struct.pack("<I", 16) + header)
    broken = nndyno.results(*folders)[0]["evaluation"]["broken"]
    causes = ["cut short", "cut short", "floats", "134217728 pixels", "134217728 pixels"]
    assert all(cause in each for cause, each in zip(causes, broken, strict=True)), broken


@pytest.mark.parametrize("name", ["0-red/a.heic", "0-red/a.avif", "0-red/a.gif", "0-red/a.strange", "stray.png"])
def test_what_may_be_an_image_is_named_and_fails_a_gate(nndyno, tmp_path, folders, name):
    (tmp_path / "images" / name).write_bytes(b"\0\0\0\x18ftyp")
    document = nndyno.document(*folders)
    [result] = document["results"]
    assert (result["evaluation"]["images"], result["evaluation"]["left_out"]) == (12, 1)
    assert name in document["warnings"][0]["message"]
    assert name in nndyno.results(*folders, *GATE, status=1)[0]["reason"]
    twice = ("--on", "onnxruntime", "--on", "onnxruntime,optimization=none")
    assert "cannot be held to --max-drop" in nndyno.results(*folders, *twice, "--max-drop", "1%", status=1)[1]["reason"]
    (tmp_path / "images" / name).unlink()
    nndyno(*folders, *GATE)


def test_notes_and_links_are_named_and_fail_nothing(nndyno, tmp_path, folders):
    images = tmp_path / "images"
    for name in ("README", "labels.txt", "0-red/notes.md", "0-red/.DS_Store", "0-red/._0.png", "1-green/Thumbs.db"):
        (images / name).write_bytes(b"text" if name == "README" else b"\0")
    vision.plain(images / ".thumbnails/0.png", BLUE)
    for name, target in {"0-red/up": "..", "top": "..", "loop": "loop", "0-red/alias.png": "0.png"}.items():
        (images / name).symlink_to(target)
    (images / "2-blue").rename(tmp_path / "elsewhere")
    (images / "2-blue").symlink_to("../elsewhere")
    document = nndyno.document(*folders, *GATE)
    assert document["results"][0]["evaluation"]["images"] == 12
    assert "(11): " in messages(document)["other_files"]


def test_a_link_that_leads_nowhere_fails_a_gate(nndyno, tmp_path, folders):
    (tmp_path / "images/0-red/gone.jpg").symlink_to("absent.jpg")
    (tmp_path / "images/3-unmounted").symlink_to("absent")
    [result] = nndyno.results(*folders, *GATE, status=1)
    assert "gone.jpg" in result["reason"] and "3-unmounted" in result["reason"]


def test_a_folder_that_cannot_be_read_fails_a_gate(nndyno, tmp_path, folders):
    (tmp_path / "images/0-red/closed").mkdir(mode=0)
    if os.geteuid() == 0:  # root reads any folder, unless it gives that right up
        nndyno.program = "setpriv"
        folders = ("--bounding-set=-dac_override,-dac_read_search", PROGRAM, *folders)
    assert "0-red/closed (cannot read" in nndyno.results(*folders, *GATE, status=1)[0]["reason"]


def test_git_lfs_pointers_are_named(nndyno, tmp_path, folders):
    for i in range(108):
        (tmp_path / f"images/0-red/{100 + i}.jpg").write_text(POINTER)
    for flags in (GATE, ()):
        [result] = nndyno.results(*folders, *flags, status=1)
        assert "(108)" in result["reason"] and "git lfs pull" in result["reason"]
    text = nndyno(*folders, status=1).stdout
    assert "12 images, with 108 left out" in text and max(map(len, text.splitlines())) < 500
    (tmp_path / "truth.json").write_text(POINTER)
    assert "Git LFS pointer" in nndyno.refusal("score", "--truth", "truth.json", "found.json")


def test_rows_with_no_image_and_images_with_no_row(nndyno, tmp_path, folders):
    rows = [f"{i}.png,{i % 3}" for i in range(12)]
    for truth, code, name in (
        (["file,label", "first.png,1", *rows], "missing_images", "(1): line 2 'first.png,1'"),
        (["first 1", *(row.replace(".png,", " ") for row in rows)], "missing_images", "(1): line 1 'first 1'"),
        (rows[1:], "unlabelled_images", "(1): 0-red/0.png"),
    ):
        document = nndyno.document(*folders, "--truth", lines(tmp_path / "truth.txt", truth), *GATE, status=1)
        assert name in messages(document)[code]


@pytest.mark.parametrize("lines_for_gif", [0, 1])
def test_a_label_a_line_keeps_its_place_beside_another_format(nndyno, tmp_path, folders, lines_for_gif):
    vision.plain(tmp_path / "images/0-red/1.gif", RED)
    truth = lines(tmp_path / "truth.txt", [0] * (4 + lines_for_gif) + [1] * 4 + [2] * 4)
    [result] = nndyno.results(*folders, "--truth", truth)
    assert (result["metrics"]["top_1"], result["evaluation"]["left_out"]) == (1, 1)


@pytest.fixture
def dog(tmp_path):
    vision.plain(tmp_path / "images/1.jpg", RED, (200, 100))
    vision.fixed(tmp_path / "net.onnx", [BOXES, CLASSES, SCORES, [1]])
    truth = {
        "images": [{"id": 1, "file_name": "./1.jpg"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 18, "bbox": [50, 25, 100, 25]}],
        "categories": [{"id": 18, "name": "dog"}],
    }
    coco.write(tmp_path / "truth.json", truth)
    return truth


@pytest.mark.parametrize("code", ["missing_images", "unlabelled_images", "broken_images"])
def test_a_detectors_gate_needs_every_image(nndyno, tmp_path, dog, code):
    nndyno("eval", "net.onnx", *DETECT, *GATE)
    if code != "unlabelled_images":
        coco.write(tmp_path / "truth.json", dog | {"images": [*dog["images"], {"id": 2, "file_name": "2.jpg"}]})
    if code != "missing_images":
        (tmp_path / "images/2.jpg").write_text(POINTER)
    assert "2.jpg" in messages(nndyno.document("eval", "net.onnx", *DETECT, *GATE, status=1))[code]


@pytest.mark.parametrize(("key", "code"), [("image_id", "unlisted_images"), ("category_id", "unlisted_categories")])
def test_score_names_the_annotations_that_do_not_count(nndyno, tmp_path, dog, key, code):
    nndyno("eval", "net.onnx", *DETECT, "--predictions", "found.json")
    score = ("score", "--truth", "truth.json", "found.json")
    nndyno(*score, *GATE)
    dog["annotations"].append(dog["annotations"][0] | {key: 77})
    coco.write(tmp_path / "truth.json", dog)
    assert messages(nndyno.document(*score))[code].endswith("(1): 77")
    nndyno(*score, *GATE, status=1)


def with_outputs(path, widths):
    """Only the output called `right` tells the colours apart."""
    nodes, constants = [onnx.node("Flatten", ["image"], ["flat"])], {}
    for name, width in widths.items():
        weights = np.zeros((16, 3, width), np.float32)
        weights[:, range(3), (0, 1, 2) if name == "right" else (1, 1, 1)] = 1
        constants[f"{name}_weights"] = weights.reshape(48, width)
        nodes.append(onnx.node("MatMul", ["flat", f"{name}_weights"], [name]))
    outputs = [onnx.value(name, np.float32, [1, width]) for name, width in widths.items()]
    return onnx.build(path, nodes, [onnx.value("image", np.float32, (1, 4, 4, 3))], outputs, constants)


@pytest.mark.parametrize("widths", [{"a": 64, "right": 3}, {"a": 512, "right": 1000}, {"features": 8, "right": 10}])
def test_the_scores_are_found_among_several_outputs(nndyno, tmp_path, folders, widths):
    truth = lines(tmp_path / "truth.txt", [f"{i}.png {i % 3}" for i in range(12)])
    command = ("eval", with_outputs(tmp_path / "two.onnx", widths), *CLASSIFY, "--truth", truth)
    [result] = nndyno.results(*command)
    assert (result["metrics"]["top_1"], result["evaluation"]["output"]) == (1, "right")
    assert "'right'" in messages(result)["chosen_output"]
    [other] = nndyno.results(*command, "--output-name", next(iter(widths)))
    assert other["metrics"]["top_1"] < 0.7 and "chosen_output" not in warning_codes(other)
    assert "did you mean 'right'" in nndyno.refusal(*command, "--output-name", "rihgt")


def test_output_name_picks_a_detectors_head(nndyno, tmp_path, dog):
    net = vision.fixed(tmp_path / "two.onnx", [np.zeros((1, 2, 8, 8)), yolo_head(1)])
    assert "--output-name" in nndyno.refusal("eval", net, *DETECT)
    assert nndyno.results("eval", net, *DETECT, "--output-name", "value_1_out")[0]["metrics"]["AP"] == 1


def test_a_part_of_the_classes_needs_the_models_labels(nndyno, tmp_path, folders):
    ids, classes = [f"n{i:08}" for i in range(1000)], (7, 400, 999)
    truth = lines(tmp_path / "truth.txt", [f"{i}.png {ids[classes[i % 3]]}" for i in range(12)])
    command = ("eval", vision.by_colour(tmp_path / "big.onnx", classes, 1000), *CLASSIFY, "--truth", truth)
    for flags in ((), ("--label-offset", 0)):
        advice = nndyno.refusal(*command, *flags)
        assert "give --labels" in advice and "--label-offset" not in advice
    names = lines(tmp_path / "labels.txt", [f"class {i}" for i in range(1000)])
    assert "with WordNet ids" in nndyno.refusal(*command, "--labels", names)
    nndyno(*command, "--labels", lines(tmp_path / "labels.txt", [f"{each} a name" for each in ids]), *GATE)


@pytest.mark.parametrize("form", ["{n}: {name}", "{n} {name}", "{name},{n}", None])
@pytest.mark.parametrize("heading", [[], ["id name"]])
def test_labels_and_truth_numbered_from_one(nndyno, tmp_path, folders, form, heading):
    listed = [form.format(n=n, name=name) for n, name in enumerate(NAMES, 1)] if form else NAMES
    labels = lines(tmp_path / "labels.txt", heading * bool(form) + listed)
    for spelt in (NAMES, (1, 2, 3)):
        truth = lines(tmp_path / "truth.txt", [f"{i}.png {spelt[i % 3]}" for i in range(12)])
        [result] = nndyno.results(*folders, "--truth", truth, "--labels", labels, *GATE)
        assert {each["name"] for each in result["evaluation"]["classes"]} == set(NAMES)
        assert ("labels_from_one" in warning_codes(result)) == (spelt != NAMES)


def test_an_offset_that_is_advised_works(nndyno, tmp_path, folders):
    net = vision.by_colour(tmp_path / "five.onnx", (2, 3, 4), 5)
    numbers = lines(tmp_path / "numbers.txt", [f"{i}.png {3 + i % 3}" for i in range(12)])
    names = lines(tmp_path / "names.txt", [f"{i}.png {NAMES[i % 3]}" for i in range(12)])
    labels = lines(tmp_path / "labels.txt", ["black", *NAMES])
    for flags in (("--truth", numbers), ("--truth", names, "--labels", labels)):
        advice = re.search(r"--label-offset -?\d+", nndyno.refusal("eval", net, *CLASSIFY, *flags))
        nndyno("eval", net, *CLASSIFY, *flags, *advice[0].split(), *GATE)


def test_no_flag_is_ignored(nndyno, tmp_path, folders):
    raw = vision.by_colour(tmp_path / "raw.onnx", dtype=np.uint8)
    grey = vision.linear(tmp_path / "grey.onnx", np.ones((16, 3)), (1, 4, 4, 1))
    flat = ("--images", "images/0-red", "--on", "onnxruntime", "--on", "onnxruntime,optimization=none")
    for command, flags in (
        (folders, ("--predictions", "found.json")),
        (("eval", raw, *CLASSIFY), ("--mean", 0)),
        (("eval", grey, *CLASSIFY), ("--channels", "bgr")),
        (("eval", raw, "--task", "classify", *flat), ("--label-offset", 1)),
        (("eval", raw, "--task", "detect", *flat), ("--labels", lines(tmp_path / "labels.txt", NAMES))),
    ):
        assert flags[0] in nndyno.refusal(*command, *flags)
    assert "raw_pixels" in warning_codes(nndyno.results(*folders[:2], raw, *CLASSIFY, "--mean", 100)[1])


def test_a_busy_machine_is_noticed(nndyno, tmp_path, folders):
    slow = vision.by_colour(tmp_path / "slow.onnx", count=1000, delay=10)
    truth = lines(tmp_path / "truth.txt", [f"{i}.png {i % 3}" for i in range(12)])
    with busy_cores():
        assert "busy_machine" in warning_codes(nndyno.document("eval", slow, *CLASSIFY, "--truth", truth))
