"""Stand-ins for the zoo's models, with the same config files. Expected tensors are made with Pillow and NumPy."""

import json
import zipfile

import flatbuffers
import numpy as np
import onnx as onnx_package
import pytest
from PIL import Image

from tests.e2e.harness import ONCE, warning_codes
from tests.e2e.repository import Repository
from tests.models import onnx, text, tflite, vision

OPEN = ["batch_size", "num_channels", "height", "width"]
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
TIMM = {
    "input_size": [3, 224, 224],
    "test_input_size": [3, 288, 288],
    "interpolation": "bicubic",
    "crop_pct": 0.95,
    "crop_mode": "center",
    "mean": IMAGENET["image_mean"],
    "std": IMAGENET["image_std"],
}
VIT = {"do_normalize": True, "do_resize": True, "size": 224, **HALVES}
DETR = {"image_processor_type": "DetrImageProcessor", "do_pad": True, "format": "coco_detection", **IMAGENET}
PROCESSOR = "preprocessor_config.json"


def processor(kind, **settings):
    return PROCESSOR, {"image_processor_type": f"{kind}ImageProcessor", "resample": 3, **IMAGENET, **settings}


# For an image of 403x300: the file, the size that it is scaled to, the part that is kept, and Pillow's filter.
RECIPES = {
    "vit": (PROCESSOR, VIT, (224, 224), None, 2),
    "resnet": (*processor("ConvNext", size=224, crop_pct=0.875), (343, 256), (59, 16, 283, 240), 3),
    "convnext at 384": (*processor("ConvNext", size={"shortest_edge": 384}, crop_pct=0.875), (384, 384), None, 3),
    "dinov2": (*processor("Bit", size={"shortest_edge": 256}, crop_size=224), (343, 256), (59, 16, 283, 240), 3),
    "clip": (*processor("CLIP", size=224, crop_size=224), (300, 224), (38, 0, 262, 224), 3),
    "deit": (*processor("DeiT", size=256, crop_size=224), (256, 256), (16, 16, 240, 240), 3),
    "detr": (PROCESSOR, DETR | {"size": {"shortest_edge": 800, "longest_edge": 1333}}, (1074, 800), None, 2),
    "detr, capped": (PROCESSOR, DETR | {"size": 800, "max_size": 1000}, (1000, 744), None, 2),
    "timm": ("config.json", {"pretrained_cfg": TIMM}, (315, 235), (46, 6, 270, 230), 3),
    "timm by optimum, squashed": ("config.json", TIMM | {"crop_mode": "squash"}, (235, 235), (6, 6, 230, 230), 3),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def given(nndyno, model, *flags):
    """The result, and what a model that echoes its inputs was given."""
    (result,) = nndyno.results("bench", model, *ONCE, "--processes", 1, "--save-outputs", "saved", *flags)
    return result, [np.load(path) for path in sorted((nndyno.folder / "saved/0").glob("*.npy"))]


def with_metadata(path, **entries):
    model = onnx_package.load(path)
    onnx_package.helper.set_model_props(model, {key: str(value) for key, value in entries.items()})
    onnx_package.save(model, path)
    return path


@pytest.fixture
def photo(tmp_path):
    image = vision.noise(0, 403, 300)
    image.save(tmp_path / "a.png")
    return image


@pytest.fixture
def echo(tmp_path):
    return onnx.identity(tmp_path / "m.onnx", np.float32, OPEN)


@pytest.mark.parametrize("name", RECIPES)
def test_images_are_prepared_as_the_files_say(nndyno, tmp_path, photo, echo, name):
    file, config, scaled, kept, resample = RECIPES[name]
    write(tmp_path / file, config)
    result, (tensor,) = given(nndyno, echo, "--input", "a.png")
    values = HALVES if name == "vit" else IMAGENET
    pixels = np.asarray(vision.resized(photo, scaled, resample).crop(kept)) / 255
    expected = (pixels - values["image_mean"]) / values["image_std"]
    np.testing.assert_allclose(tensor[0].transpose(1, 2, 0), expected, atol=1e-6)
    assert result["samples"]["preprocess"]["preset"] == file
    assert "default_shape" not in warning_codes(result)


def test_a_flag_changes_one_step_and_a_preset_all(nndyno, tmp_path, photo, echo):
    write(tmp_path / PROCESSOR, VIT)
    _, (tensor,) = given(nndyno, echo, "--input", "a.png", "--resize", "bicubic", "--size", "32x32")
    expected = np.asarray(vision.resized(photo, (32, 32), Image.BICUBIC)) / 127.5 - 1
    np.testing.assert_allclose(tensor[0].transpose(1, 2, 0), expected, atol=1e-6)
    result, _ = given(nndyno, echo, "--input", "a.png", "--preprocess", "torchvision")
    assert result["samples"]["preprocess"]["framing"] == "cover"


@pytest.mark.parametrize(("key", "value"), [("keep_aspect_ratio", True), ("resample", 5), ("size", {"max_height": 9})])
def test_a_setting_that_cannot_be_honoured_is_refused(nndyno, tmp_path, photo, echo, key, value):
    write(tmp_path / PROCESSOR, VIT | {key: value})
    done = nndyno("bench", echo, "--input", "a.png", *ONCE, status=2)
    assert f"cannot honour '{key}'" in done.stdout + done.stderr
    nndyno("bench", echo, "--input", "a.png", *ONCE, "--preprocess", "inception")


@pytest.mark.parametrize("samples", [(), ("--input", "a.png")])
def test_only_a_size_from_the_files_can_hold_a_limit(nndyno, tmp_path, photo, echo, samples):
    run = ("bench", echo, *samples, *ONCE, "--max-latency", "100s")
    (result,) = nndyno.results(*run, status=1)
    assert result["inputs"][0]["shape"] == [1, 3, 224, 224] and "default_shape" in warning_codes(result)
    write(tmp_path / PROCESSOR, VIT | {"size": 96})
    answer = next(line for line in nndyno(*run).stdout.splitlines() if " takes " in line)
    assert f"96x96, as in {PROCESSOR}" in answer


def test_generated_text_has_a_usual_length(nndyno, tmp_path):
    write(tmp_path / "config.json", {"max_position_embeddings": 512})
    result, tensors = given(nndyno, text.echo(tmp_path / "m.onnx"))
    assert [each.shape for each in tensors] == [(1, 128)] * 3 and "default_shape" in warning_codes(result)


@pytest.mark.parametrize("inside", [True, False])
def test_ultralytics(nndyno, tmp_path, photo, echo, inside):
    if inside:
        with_metadata(echo, task="detect", imgsz=[96, 128], names={0: "a", 1: "lady's slipper"})
    else:
        (tmp_path / "metadata.yaml").write_text("task: detect\nimgsz:\n- 96\n- 128\nnames:\n  0: a\n")
    _, (tensor,) = given(nndyno, echo, "--input", "a.png")
    expected = np.full((96, 128, 3), 114.0)
    expected[:95] = vision.resized(photo, (128, 95))
    np.testing.assert_allclose(tensor[0].transpose(1, 2, 0), expected / 255, atol=1e-6)


def tflite_notes(mean, deviation, labels):
    """The fields' places are those in tflite-support's metadata_schema.fbs."""
    builder = flatbuffers.Builder()

    def table(offsets, numbers=None):
        builder.StartObject(8)
        for place, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(place, offset, 0)
        for place, number in (numbers or {}).items():
            builder.PrependUint8Slot(place, number, 0)
        return builder.EndObject()

    def only(offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    values = table({i: builder.CreateNumpyVector(np.float32(each)) for i, each in enumerate([mean, deviation])})
    image = table({4: only(table({1: values}, {0: 1}))})
    scores = table({6: only(table({0: builder.CreateString(labels)}, {2: 2}))})
    builder.Finish(table({3: only(table({2: only(image), 3: only(scores)}))}), b"M001")
    return np.frombuffer(builder.Output(), np.uint8)


def test_tflite_metadata(nndyno, tmp_path):
    model = tflite.Model()
    image, scores = model.tensor("image", (1, 1, 1, 3)), model.tensor("scores", (1, 3))
    model.operator("RESHAPE", [image, model.constant("shape", np.int32([1, 3]))], [scores])
    model.model.metadata = [tflite.table("Metadata", name="TFLITE_METADATA", buffer=len(model.model.buffers))]
    model.model.buffers.append(tflite.table("Buffer", data=tflite_notes([10, 20, 30], [2], "names.txt")))
    path = model.finish([image], [scores]).save(tmp_path / "m.tflite")
    with zipfile.ZipFile(path, "a") as packed:
        packed.writestr("names.txt", "red\ngreen\nblue\n")
    vision.plain(tmp_path / "set/red/a.png", vision.RED)
    vision.plain(tmp_path / "set/blue/b.png", vision.BLUE)
    assert given(nndyno, path, "--input", "set/red/a.png")[1][0].tolist() == [[122.5, -10, -15]]
    assert nndyno.results("eval", path, "--task", "classify", "--images", "set")[0]["metrics"]["top_1"] == 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "[CLS] the cat sat on [SEP]"),
        ({"tokenizer_config.json": {"do_lower_case": False}}, "[CLS] [UNK] cat sat on [SEP]"),
        ({"tokenizer_config.json": {"model_max_length": 4, "truncation_side": "left"}}, "[CLS] sat on [SEP]"),
        ({"sentence_bert_config.json": {"max_seq_length": 4}}, "[CLS] the cat [SEP]"),
        (
            {"config_sentence_transformers.json": {"prompts": {"query": "good "}, "default_prompt_name": "query"}},
            "[CLS] good the cat sat on [SEP]",
        ),
    ],
)
def test_text_is_prepared_as_the_files_say(nndyno, tmp_path, files, expected):
    text.tokenizer(tmp_path)
    (tmp_path / "a.txt").write_text("The cat sat on")
    for name, content in files.items():
        write(tmp_path / name, content)
    _, (ids, *_) = given(nndyno, text.echo(tmp_path / "m.onnx"), "--input", "a.txt")
    assert " ".join(text.VOCABULARY[i] for i in ids[0]) == expected


def test_a_decoders_special_tokens_and_padding(nndyno, tmp_path):
    text.tokenizer(tmp_path)
    (tmp_path / "a.txt").write_text("the")
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": False, "add_eos_token": True, "eos_token": "[SEP]"}
    write(tmp_path / "tokenizer_config.json", config | {"padding_side": "left"})
    _, (ids, mask, _) = given(nndyno, text.echo(tmp_path / "m.onnx", 4), "--input", "a.txt")
    assert (ids.tolist(), mask.tolist()) == ([[text.PAD, text.PAD, 4, 2]], [[0, 0, 1, 1]])


def test_pooling_is_that_of_sentence_transformers(nndyno, tmp_path):
    text.tokenizer(tmp_path)
    (tmp_path / "a.txt").write_text("\n".join(text.sentences(5)))
    models = text.encoder(tmp_path / "a.onnx"), text.encoder(tmp_path / "b.onnx", noise=0.3)
    run = ("eval", *models, "--task", "embed", "--input", "a.txt")
    steps = [{"path": "1_Pooling", "type": f"sentence_transformers.models.{kind}"} for kind in ("Pooling", "Normalize")]
    write(tmp_path / "modules.json", steps)
    write(tmp_path / "1_Pooling/config.json", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False})
    a, b = (np.tanh(text.table(8, noise)[1]) for noise in (0, 0.3))
    error = np.linalg.norm(a / np.linalg.norm(a) - b / np.linalg.norm(b))
    assert nndyno.results(*run)[1]["metrics"]["relative_error"] == pytest.approx(error, rel=1e-4)
    write(tmp_path / "1_Pooling/config.json", {"pooling_mode_max_tokens": True})
    done = nndyno(*run, status=2)
    assert "pooling_mode_max_tokens" in done.stdout + done.stderr


def classify(nndyno, scores, truth, *models, status=0):
    """On models that give their input back."""
    np.save(nndyno.folder / "x.npy", np.float32(scores))
    (nndyno.folder / "truth.txt").write_text("\n".join(map(str, truth)))
    for model in models:
        (nndyno.folder / model).parent.mkdir(exist_ok=True)
        onnx.identity(nndyno.folder / model, np.float32, [1, len(scores[0])])
    flags = ("--task", "classify", "--input", "x.npy", "--truth", "truth.txt")
    return nndyno.results("eval", *models, *flags, status=status)


@pytest.mark.parametrize(("truth", "top_1"), [(["no", "yes"], [1, 0]), ([0, 1], [1, 1])])
def test_each_model_goes_by_its_own_names(nndyno, tmp_path, truth, top_1):
    write(tmp_path / "a/config.json", {"id2label": {0: "no", 1: "yes"}})
    write(tmp_path / "b/config.json", {"id2label": {0: "yes", 1: "no"}})
    results = classify(nndyno, [[1, 0], [0, 1]] * 10, truth * 10, "a/m.onnx", "b/m.onnx")
    assert [each["metrics"]["top_1"] for each in results] == top_1
    assert [["well below" in each["message"] for each in result["warnings"]] for result in results] == [
        [True] * (1 - each) for each in top_1
    ]


@pytest.mark.parametrize(("score", "status"), [(np.nan, 1), (np.inf, 1), (-np.inf, 0)])
def test_one_score_that_is_no_number_fails(nndyno, score, status):
    (result,) = classify(nndyno, [[3, 1, 0], [0, 2, score], [0, 1, 2]], [0, 1, 2], "m.onnx", status=status)
    assert ("NaN or infinity on 1 of" in result.get("reason", "")) == bool(status)


@pytest.mark.parametrize(
    ("scores", "top_1"), [([0.3, 0.8, 0.1, 0.4], 0.75), ([0.3, 0.8, -2, 0.4], 0.75), ([0.3, 4, 0.1, 0.4], 0.5)]
)
def test_a_single_score(nndyno, scores, top_1):
    (result,) = classify(nndyno, [[each] for each in scores], [0, 1, 0, 1], "m.onnx")
    assert result["metrics"]["top_1"] == top_1


@pytest.mark.parametrize(("flags", "branch"), [((), True), (("--dim", "past=0"), False)])
def test_a_merged_decoder_uses_the_cache_that_it_is_given(nndyno, tmp_path, flags, branch):
    inputs = [
        onnx.value("past_key_values.0.key", np.float32, [1, 2, "past", 4]),
        onnx.value("use_cache_branch", bool, [1]),
    ]
    nodes = [onnx.node("Identity", ["use_cache_branch"], ["y"])]
    model = onnx.build(tmp_path / "m.onnx", nodes, inputs, [onnx.value("y", bool, [1])])
    result, (taken,) = given(nndyno, model, *flags)
    assert taken.tolist() == [branch] and "guessed_inputs" not in warning_codes(result)


@pytest.mark.parametrize(("dtype", "zero_point"), [(np.int16, 0), (np.int8, 20)])
def test_a_root_gets_positive_values(nndyno, tmp_path, dtype, zero_point):
    model = tflite.Model()
    x, y = (model.tensor(name, [1, 64], dtype, scale=0.01, zero_point=zero_point) for name in "xy")
    model.operator("RSQRT", [x], [y])
    nndyno("bench", model.finish([x], [y]).save(tmp_path / "m.tflite"), *ONCE)


def test_a_models_names_may_lack_the_first_ones_background(nndyno, tmp_path):
    names = [f"class_{i}" for i in range(1000)]
    vision.plain(tmp_path / "set/class_7/a.png", vision.RED)
    vision.plain(tmp_path / "set/class_9/b.png", vision.BLUE)
    for folder, own in {"a": ["background", *names], "b": names}.items():
        write(tmp_path / folder / "config.json", {"id2label": dict(enumerate(own))})
        vision.by_colour(tmp_path / folder / "m.onnx", (own.index("class_7"), 1, own.index("class_9")), len(own))
    results = nndyno.results("eval", "a/m.onnx", "b/m.onnx", "--task", "classify", "--images", "set")
    assert [each["metrics"]["top_1"] for each in results] == [1, 1]


def test_a_branch_that_swaps_the_names_fails(nndyno, tmp_path):
    write(tmp_path / "a/config.json", {"id2label": {0: "no", 1: "yes"}})
    classify(nndyno, [[1, 0], [0, 1]] * 10, ["no", "yes"] * 10, "a/m.onnx")
    Repository(nndyno).commit()
    write(tmp_path / "a/config.json", {"id2label": {0: "yes", 1: "no"}})
    flags = ("--task", "classify", "--input", "x.npy", "--truth", "truth.txt", "--against", "HEAD", "--max-drop", "1%")
    assert [each["metrics"]["top_1"] for each in nndyno.results("eval", "a/m.onnx", *flags, status=1)] == [1, 0]


def test_tune_ships_no_model_with_a_score_that_is_no_number(nndyno, tmp_path):
    classify(nndyno, [[3, 1, 0], [0, 2, 0], [0, 1, 2]], [0, 1, 2], "m.onnx")
    nodes = [onnx.node("Div", ["x", "x"], ["ones"]), onnx.node("Mul", ["x", "ones"], ["y"])]
    onnx.build(tmp_path / "nan.onnx", nodes, *([onnx.value(name, np.float32, [1, 3])] for name in "xy"))
    flags = (
        "--task",
        "classify",
        "--input",
        "x.npy",
        "--truth",
        "truth.txt",
        "--on",
        "onnxruntime",
        "--max-time",
        "60s",
    )
    done = nndyno("tune", "nan.onnx", *flags, status=None)
    assert done.returncode != 0 and "NaN or infinity on 3" in done.stdout + done.stderr and "Ship" not in done.stdout
